/* A client with lwIP at 10.0.2.15, as a host at 10.0.2.2 sees it through a copier and the Tx mux.
 * A buffer that the client has given back, and the part of one beyond its frame, are forbidden. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "lib/config.h"

enum { TCP = 6, UDP = 17 };
enum { FIN = 1, SYN = 2, RST = 4, ACK = 16 };
enum { CONNECTIONS = 24, BODY = 34, LARGEST_BODY = 1460 };

struct connection {
    uint16_t port; /* the client's */
    uint32_t sent;
    uint32_t received;
    uint16_t window;
    uint32_t last_ack;       /* of the client's latest segment */
    uint16_t last_window;    /* likewise */
    unsigned duplicate_acks; /* in a row, as RFC 5681 defines them */
    bool was_reset;
    char heard[256]; /* the start of what the client has sent since heard_size was 0 */
    size_t heard_size;
};

extern struct client_config settings;
extern struct connection connections[CONNECTIONS];
extern const uint8_t ip_headers[];
extern const uint8_t arp_reply[];

/* Change `settings` between these two. */
void configure(const char *app, struct serving_config serving);
void boot(void);

void run_client(void);

/* Let the client run, and take what it has sent. One that sends for ever is cut short. */
void exchange(void);

/* A frame for which the client has no buffer is lost. */
void send_frame(const uint8_t *frame, uint32_t length);
void send_arp_reply(void);
void send_ip(uint8_t protocol, const uint8_t *body, size_t size);
void send_udp(uint16_t port, const uint8_t *body, size_t size);
void send_tcp(unsigned index, uint8_t flags, const uint8_t *body, size_t size);
void connect_to(unsigned index, uint16_t port);

/* Send the text, and exchange. */
void say(unsigned index, const char *text);
