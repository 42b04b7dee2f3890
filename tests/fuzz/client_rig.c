#include "client_rig.h"

#include "lib/clock.h"

void let_time_pass(void) {
    kernel_run_after(NS_PER_MS << take_below(16));
    run_client();
}

/* Over good headers, so that a few bytes of input go a long way. */
void send_any_frame(void) {
    uint8_t frame[ETHERNET_MAX_FRAME] = {0};
    uint32_t length = take_bytes(frame, sizeof frame);
    const uint8_t *headers = take_below(2) ? arp_reply : ip_headers;
    for (int i = 0; i < BODY; i++) {
        frame[i] ^= headers[i];
    }
    send_frame(frame, length);
}

void disturb(unsigned index) {
    uint32_t how = take_below(4);
    if (how == 0) {
        connections[index].sent += take_below(9) - 4;
    } else if (how == 1) {
        connections[index].window = take(2);
    }
    send_tcp(index, how == 2 ? take(1) : how == 3 ? FIN | ACK : ACK, NULL, 0);
}

void finish(void) {
    exchange();
    for (unsigned i = 0; i < USED; i++) {
        send_tcp(i, RST, NULL, 0);
    }
    exchange();
    /* A connection that refused its reset keeps its early segments until it is abandoned. */
    for (int i = 0; i < 4 * 61 && peer_count(&settings.rx.free) < settings.rx.pool.buffers; i++) {
        kernel_run_after(NS_PER_S / 4);
        exchange();
    }
    check_all_free(&settings.rx, 0);
    peer_free_all();
}
