/* The ENET's registers and descriptors, as far as enet.c models them. */
#pragma once

#include <stdint.h>

#define ENET_REGISTERS(EACH)                                                                       \
    EACH(EIR, 0x004)                                                                               \
    EACH(EIMR, 0x008)                                                                              \
    EACH(RDAR, 0x010)                                                                              \
    EACH(TDAR, 0x014)                                                                              \
    EACH(ECR, 0x024)                                                                               \
    EACH(MMFR, 0x040)                                                                              \
    EACH(MSCR, 0x044)                                                                              \
    EACH(MIBC, 0x064)                                                                              \
    EACH(RCR, 0x084)                                                                               \
    EACH(TCR, 0x0c4)                                                                               \
    EACH(PALR, 0x0e4)                                                                              \
    EACH(PAUR, 0x0e8)                                                                              \
    EACH(OPD, 0x0ec)                                                                               \
    EACH(TXIC0, 0x0f0)                                                                             \
    EACH(TXIC1, 0x0f4)                                                                             \
    EACH(TXIC2, 0x0f8)                                                                             \
    EACH(RXIC0, 0x100)                                                                             \
    EACH(RXIC1, 0x104)                                                                             \
    EACH(RXIC2, 0x108)                                                                             \
    EACH(IAUR, 0x118)                                                                              \
    EACH(IALR, 0x11c)                                                                              \
    EACH(GAUR, 0x120)                                                                              \
    EACH(GALR, 0x124)                                                                              \
    EACH(TFWR, 0x144)                                                                              \
    EACH(RDSR1, 0x160)                                                                             \
    EACH(TDSR1, 0x164)                                                                             \
    EACH(MRBR1, 0x168)                                                                             \
    EACH(RDSR2, 0x16c)                                                                             \
    EACH(TDSR2, 0x170)                                                                             \
    EACH(MRBR2, 0x174)                                                                             \
    EACH(RDSR, 0x180)                                                                              \
    EACH(TDSR, 0x184)                                                                              \
    EACH(MRBR, 0x188)                                                                              \
    EACH(RSFL, 0x190)                                                                              \
    EACH(TIPG, 0x1ac)                                                                              \
    EACH(FTRL, 0x1b0)                                                                              \
    EACH(TACC, 0x1c0)                                                                              \
    EACH(RACC, 0x1c4)                                                                              \
    EACH(RCMR1, 0x1c8)                                                                             \
    EACH(RCMR2, 0x1cc)                                                                             \
    EACH(DMA1CFG, 0x1d8)                                                                           \
    EACH(DMA2CFG, 0x1dc)                                                                           \
    EACH(RDAR1, 0x1e0)                                                                             \
    EACH(TDAR1, 0x1e4)                                                                             \
    EACH(RDAR2, 0x1e8)                                                                             \
    EACH(TDAR2, 0x1ec)                                                                             \
    EACH(RMON_R_UNDERSIZE, 0x294)                                                                  \
    EACH(RMON_R_OVERSIZE, 0x298)                                                                   \
    EACH(RMON_R_FRAG, 0x29c)                                                                       \
    EACH(RMON_R_JAB, 0x2a0)                                                                        \
    EACH(IEEE_R_CRC, 0x2d0)                                                                        \
    EACH(IEEE_R_ALIGN, 0x2d4)                                                                      \
    EACH(IEEE_R_MACERR, 0x2d8)                                                                     \
    EACH(ATCR, 0x400)                                                                              \
    EACH(ATVR, 0x404)                                                                              \
    EACH(ATPER, 0x40c)                                                                             \
    EACH(ATINC, 0x414)

#define AS_OFFSET(name, offset) name = (offset),
enum enet_register { ENET_REGISTERS(AS_OFFSET) REGISTERS_END = ATINC + 4 };

/* All the MIB's counters, of which only those above count. */
#define MIB_START 0x200
#define MIB_END 0x2e4

#define EIR_RXF (1U << 25)
#define EIR_TXF (1U << 27)
#define EIR_GRA (1U << 28)
#define TCR_GTS (1U << 0)
#define DESCRIPTOR_ACTIVE (1U << 24)
#define ECR_RESET (1U << 0)
#define ECR_ETHEREN (1U << 1)
#define ECR_EN1588 (1U << 4)
#define ECR_DBSWP (1U << 8)
#define MMFR_START (0xfU << 28) /* with the operation: any of them starts a transfer to the PHY */
#define MIBC_IDLE (1U << 30)
#define MIBC_DISABLE (1U << 31)
#define RCR_LOOP (1U << 0)
#define RCR_PROM (1U << 3)
#define RCR_CRCFWD (1U << 14)
#define IC_SYSTEM_CLOCK (1U << 30)
#define IC_ENABLE (1U << 31)
#define TFWR_STRFWD (1U << 8)
#define TACC_SHIFT16 (1U << 0)
#define TACC_IPCHK (1U << 3)
#define TACC_PROCHK (1U << 4)
#define RACC_IPDIS (1U << 1)
#define RACC_PRODIS (1U << 2)
#define RACC_LINEDIS (1U << 6)
#define RACC_SHIFT16 (1U << 7)

#define BD_OWNED (1U << 15)
#define BD_WRAP (1U << 13)
#define BD_LAST (1U << 11)
#define BD_RX_LONG (1U << 5)
#define BD_RX_CRC (1U << 2)
#define BD_RX_OVERRUN (1U << 1)
#define BD_RX_TRUNCATED (1U << 0)

/* Of an enhanced descriptor's `control`. */
#define BD_TX_INTERRUPT (1U << 30)
#define BD_TX_PROTOCOL_CHECKSUM (1U << 28)
#define BD_TX_IP_CHECKSUM (1U << 27)
#define BD_RX_INTERRUPT (1U << 23)
#define BD_RX_IP_UNCHECKED (1U << 5) /* its checksum is wrong, or it has none that is known */
#define BD_RX_PROTOCOL_UNCHECKED (1U << 4)

struct descriptor {
    uint16_t length;
    uint16_t status;
    uint32_t address;
};

/* With ECR_EN1588. The model leaves the rest as it is: lengths of headers, and a timestamp. */
struct enhanced_descriptor {
    struct descriptor legacy;
    uint32_t control;
    uint32_t rest[5];
};
