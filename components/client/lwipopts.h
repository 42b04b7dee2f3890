/* lwIP without an operating system: IPv4, ARP, ICMP, UDP, TCP and DHCP on one interface. */
#pragma once

#include "lib/config.h"

#define NO_SYS 1
#define LWIP_NOASSERT 1
#define SYS_LIGHTWEIGHT_PROT 0
#define LWIP_NETCONN 0
#define LWIP_SOCKET 0
#define LWIP_SINGLE_NETIF 1
#define IP_REASSEMBLY 0
#define IP_FRAG 0

/* One for the application, and one for recovery.c. */
#define MEMP_NUM_SYS_TIMEOUT (LWIP_NUM_SYS_TIMEOUT_INTERNAL + 2)

/* Conflict detection needs broadcasts, and those go to the ARP component. */
#define LWIP_DHCP 1
#define LWIP_DHCP_DOES_ACD_CHECK 0
#define LWIP_NETIF_STATUS_CALLBACK 1

#define TCP_MSS 1460
#define TCP_WND (44 * TCP_MSS)
#define TCP_SND_BUF TCP_WND
#define MEMP_NUM_TCP_PCB 16
#define MEMP_NUM_TCP_SEG 512
#define LWIP_TCP_PCB_NUM_EXT_ARGS 1 /* for a listener to be told of a SYN, and for recovery.c */

#define TCP_QUEUE_OOSEQ 1
#define LWIP_TCP_SACK_OUT 1
#define PBUF_POOL_FREE_OOSEQ 0
#define LWIP_HOOK_FILENAME "client/recovery.h"
#define TCP_OOSEQ_PBUFS_LIMIT(pcb) recovery_most_kept(pcb)
#define LWIP_HOOK_TCP_INPACKET_PCB(pcb, header, ...) recovery_inspect(pcb, header)

/* A region of its own: in the ELF it would be part of the image, which must end below the loader.
 * lwIP's own headers take a few bytes more than MEM_SIZE. */
extern void *lwip_heap;
#define LWIP_RAM_HEAP_POINTER lwip_heap
#define MEM_SIZE (HEAP_SIZE - 64)
#define MEM_ALIGNMENT 8
#define PBUF_POOL_SIZE 0
#define LWIP_SUPPORT_CUSTOM_PBUF 1

/* The pool runs out before the length limit, so a reply that can't wait for ARP fails, and is
 * counted, rather than silently pushing out an older one. */
#define ARP_QUEUEING 1
#define MEMP_NUM_ARP_QUEUE 32
#define ARP_QUEUE_LEN (MEMP_NUM_ARP_QUEUE + 1)

/* Whether the NIC does the checksums is known only at run time. */
#define LWIP_CHECKSUM_CTRL_PER_NETIF 1
#define LWIP_CHKSUM ones_complement_sum

/* Only the statistics that count dropped frames. */
#define LWIP_STATS_LARGE 1
#define LINK_STATS 0
#define MEM_STATS 0
#define MEMP_STATS 0
