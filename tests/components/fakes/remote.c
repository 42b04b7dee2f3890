#include "remote.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "forbid.h"
#include "kernel.h"
#include "lib/ethernet.h"
#include "peer.h"

enum { RX_BUFFERS = 8, TX_BUFFERS = 4, MOST_ROUNDS = 16, FIRST_PORT = 40000 };
enum { IP = 14, TCP_HEADER = 20, UDP_HEADER = 8, ARP_SIZE = 42 };

extern const struct client_config *config;
struct client_config settings;
struct connection connections[CONNECTIONS];

const uint8_t ip_headers[] = "\x52\x54\x01\x00\x00\x00\x02\x11\x22\x33\x44\x55\x08\x00"
                             "\x45\x00\x00\x00\x00\x00\x00\x00\x40\x00\x00\x00"
                             "\x0a\x00\x02\x02\x0a\x00\x02\x0f";
const uint8_t arp_reply[] = "\x52\x54\x01\x00\x00\x00\x02\x11\x22\x33\x44\x55\x08\x06"
                            "\x00\x01\x08\x00\x06\x04\x00\x02"
                            "\x02\x11\x22\x33\x44\x55\x0a\x00\x02\x02"
                            "\x52\x54\x01\x00\x00\x00\x0a\x00\x02\x0f";

static void *heap;

/* Once: it is too large to clear for each input, and lwIP does not need that. */
__attribute__((constructor)) static void make_heap(void) { heap = malloc(HEAP_SIZE); }

void configure(const char *app, struct serving_config serving) {
    settings = (struct client_config){
        .heap = (uintptr_t)heap,
        .rx = new_link(RX_BUFFERS, 0, 0),
        .tx = new_link(TX_BUFFERS, 1, 0),
        .host = {0x525401000000, 0x0a00020f},
        .netmask = 0xffffff00,
        .timer_channel = TIMER_CHANNEL,
        .arp_channel = NO_CHANNEL,
        .replies = 1,
        .trusts_rx_checksums = true, /* so the peer need make none */
        .workload = {.ratio = 2, .peer_ip = 0x0a000202},
        .serving = serving,
    };
    snprintf(settings.app, NAME_SIZE, "%s", app);
}

void boot(void) {
    config = &settings;
    init();
    peer_stock(&settings.tx, 0);
}

static void hear_ack(struct connection *to, const uint8_t *tcp, bool is_empty) {
    uint32_t ack = read_big_endian(tcp + 8, 4);
    uint16_t window = read_big_endian(tcp + 14, 2);
    bool is_duplicate = is_empty && ack == to->last_ack && window == to->last_window;
    to->duplicate_acks = is_duplicate ? to->duplicate_acks + 1 : 0;
    to->last_ack = ack;
    to->last_window = window;
}

static void hear_tcp(const uint8_t *frame, uint32_t length) {
    const uint8_t *tcp = frame + BODY;
    uint32_t index = read_big_endian(tcp + 2, 2) - FIRST_PORT;
    uint32_t number = read_big_endian(tcp + 4, 4);
    if (index < CONNECTIONS && (tcp[13] & RST)) {
        connections[index].was_reset = true;
    }
    if (index >= CONNECTIONS || !((tcp[13] & SYN) || number == connections[index].received)) {
        return;
    }
    struct connection *to = &connections[index];
    const uint8_t *body = tcp + 4 * (tcp[12] >> 4);
    hear_ack(to, tcp, body == frame + length);
    to->received = number + (frame + length - body) + !!(tcp[13] & (SYN | FIN));
    while (body < frame + length && to->heard_size + 1 < sizeof to->heard) {
        to->heard[to->heard_size++] = (char)*body++;
    }
}

static void hear(struct buffer sent) {
    const uint8_t *frame = buffer_bytes(&settings.tx, sent.offset);
    CHECK(sent.length >= BODY && sent.length <= ETHERNET_MAX_FRAME);
    CHECK_EQUAL(read_mac(frame + MAC_SIZE), settings.host.mac);
    if (read_big_endian(frame + 12, 3) == 0x080045 && frame[23] == TCP) {
        CHECK_EQUAL(IP + read_big_endian(frame + IP + 2, 2), sent.length);
        hear_tcp(frame, sent.length);
    }
    peer_put(&settings.tx.free, sent.offset, 0);
}

void run_client(void) {
    kernel_run();
    const struct queue *free = shared(&settings.rx.free);
    for (uint32_t at = free->head; at != free->tail; at++) {
        forbid(buffer_bytes(&settings.rx, (uint32_t)free->slots[at % RX_BUFFERS]), BUFFER_SIZE);
    }
}

void exchange(void) {
    run_client();
    for (int round = 0; round < MOST_ROUNDS && peer_count(&settings.tx.active); round++) {
        while (peer_count(&settings.tx.active)) {
            hear(peer_take(&settings.tx.active));
        }
        run_client();
    }
}

void send_frame(const uint8_t *frame, uint32_t length) {
    if (peer_count(&settings.rx.free)) {
        uint32_t offset = peer_take(&settings.rx.free).offset;
        /* lwIP reads an IP or ARP header without checking first that there is a whole one. */
        uint32_t readable = length < ARP_SIZE ? ARP_SIZE : length;
        allow(buffer_bytes(&settings.rx, offset), readable);
        memcpy(buffer_bytes(&settings.rx, offset), frame, length);
        forbid(buffer_bytes(&settings.rx, offset) + readable, BUFFER_SIZE - readable);
        peer_put(&settings.rx.active, offset, length);
    }
}

void send_arp_reply(void) { send_frame(arp_reply, sizeof arp_reply - 1); }

void send_ip(uint8_t protocol, const uint8_t *body, size_t size) {
    uint8_t frame[ETHERNET_MAX_FRAME];
    memcpy(frame, ip_headers, BODY);
    write_big_endian(frame + IP + 2, 2, BODY - IP + size);
    frame[23] = protocol;
    memcpy(frame + BODY, body, size);
    send_frame(frame, BODY + size);
}

void send_udp(uint16_t port, const uint8_t *body, size_t size) {
    uint8_t datagram[ETHERNET_MAX_FRAME - BODY];
    write_big_endian(datagram, 4, (uint32_t)FIRST_PORT << 16 | port);
    write_big_endian(datagram + 4, 4, (UDP_HEADER + size) << 16);
    memcpy(datagram + UDP_HEADER, body, size);
    send_ip(UDP, datagram, UDP_HEADER + size);
}

void send_tcp(unsigned index, uint8_t flags, const uint8_t *body, size_t size) {
    struct connection *from = &connections[index];
    uint8_t segment[TCP_HEADER + LARGEST_BODY] = {[12] = TCP_HEADER << 2, [13] = flags};
    write_big_endian(segment, 4, (FIRST_PORT + index) << 16 | from->port);
    write_big_endian(segment + 4, 4, from->sent);
    write_big_endian(segment + 8, 4, from->received);
    write_big_endian(segment + 14, 2, from->window);
    if (size) {
        memcpy(segment + TCP_HEADER, body, size);
    }
    from->sent += size + !!(flags & (SYN | FIN));
    send_ip(TCP, segment, TCP_HEADER + size);
}

void connect_to(unsigned index, uint16_t port) {
    connections[index] = (struct connection){.port = port, .window = UINT16_MAX};
    send_tcp(index, SYN, NULL, 0);
    exchange();
    send_tcp(index, ACK, NULL, 0);
    exchange();
}

void say(unsigned index, const char *text) {
    send_tcp(index, ACK, (const uint8_t *)text, strlen(text));
    exchange();
}
