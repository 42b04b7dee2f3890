/* The i.MX ENET's registers and their bits. docs/reference/hardware.md names the sources. */
#pragma once

enum enet_register {
    EIR = 0x004,
    EIMR = 0x008,
    RDAR = 0x010,
    TDAR = 0x014,
    ECR = 0x024,
    MIBC = 0x064,
    RCR = 0x084,
    TCR = 0x0c4,
    TXIC0 = 0x0f0,
    RXIC0 = 0x100,
    IAUR = 0x118,
    IALR = 0x11c,
    GAUR = 0x120,
    GALR = 0x124,
    TFWR = 0x144,
    RDSR = 0x180,
    TDSR = 0x184,
    MRBR = 0x188,
    RSFL = 0x190,
    TACC = 0x1c0,
    RACC = 0x1c4,
    RMON_R_UNDERSIZE = 0x294,
    RMON_R_OVERSIZE = 0x298,
    RMON_R_FRAG = 0x29c, /* a runt with a wrong FCS */
    RMON_R_JAB = 0x2a0,  /* oversize, with a wrong FCS */
    IEEE_R_CRC = 0x2d0,
    IEEE_R_ALIGN = 0x2d4,
    IEEE_R_MACERR = 0x2d8, /* the Rx FIFO overflowed */
};

#define EIR_EBERR (1U << 22)
#define EIR_RXF (1U << 25)
#define EIR_TXF (1U << 27)
#define EIR_GRA (1U << 28)
#define DESCRIPTOR_ACTIVE (1U << 24)
#define ECR_RESET (1U << 0)
#define ECR_ETHEREN (1U << 1)
#define ECR_SPEED (1U << 5)
#define ECR_DBSWP (1U << 8)
#define ECR_CLOCK_DELAYS (3U << 16)
#define RCR_MII_MODE (1U << 2)
#define RCR_PROM (1U << 3)
#define RCR_RGMII_EN (1U << 6)
#define RCR_RMII_10T (1U << 9) /* 10 Mb/s, on RGMII too */
#define RCR_MAX_FL(bytes) ((bytes) << 16)
#define TCR_GTS (1U << 0)
#define TCR_FDEN (1U << 2)
#define IC_ENABLE (1U << 31)
#define IC_TICK_NS 512 /* 64 cycles of the 125 MHz transmit clock */
#define TFWR_STRFWD (1U << 8)
#define TACC_IPCHK (1U << 3)
#define TACC_PROCHK (1U << 4)
#define RACC_IPDIS (1U << 1)
#define RACC_PRODIS (1U << 2)
#define RACC_LINEDIS (1U << 6)
