/* A client's TCP services: echo, and ipbench's. */
#include <string.h>

#include "check.h"
#include "kernel.h"
#include "lib/clock.h"
#include "peer.h"
#include "probe/window.h"
#include "remote.h"

enum { ECHO_PORT = 1236, UTILISATION_PORT = 1237, TABLE = 16, NEWCOMER = 20 };

static struct window window;

static void start(void) {
    static struct report report;
    configure("echo", (struct serving_config){0});
    settings.window = (uintptr_t)&window;
    settings.probe_count = 1;
    settings.probes[0] = (struct probe_link_config){20, (uintptr_t)&report};
    boot();
    send_arp_reply();
}

static bool heard(unsigned index, const char *text) {
    struct connection *own = &connections[index];
    bool same = own->heard_size == strlen(text) && memcmp(own->heard, text, own->heard_size) == 0;
    own->heard_size = 0;
    return same;
}

TEST(twenty_connections_in_a_row_are_all_served) {
    start();
    for (unsigned i = 0; i < 20; i++) {
        connect_to(i, ECHO_PORT);
        say(i, "again");
        CHECK(heard(i, "again"));
        send_tcp(i, FIN | ACK, NULL, 0);
        exchange();
        send_tcp(i, ACK, NULL, 0);
        exchange();
    }
    check_all_free(&settings.rx, 0);
}

static void set_up(const char *line, const char *answer) {
    say(0, line);
    CHECK(heard(0, answer));
}

TEST(a_setup_that_overflows_its_line_or_its_number_is_refused_and_changes_nothing) {
    char cut_in_its_number[] = "SETUP ........................................................."
                               "...................................................."
                               "window_ms=12345\n";
    start();
    connect_to(0, UTILISATION_PORT);
    CHECK(heard(0, "100 IPBENCH V1.0\n"));
    set_up("SETUP args::\"warmup_ms=3,window_ms=999999999\"\n", "200 OK\n");
    set_up("SETUP args::\"warmup_ms=1,window_ms=18446744073709551617\"\n", "500 SYNTAX ERROR\n");
    set_up(cut_in_its_number, "500 SYNTAX ERROR\n");
    say(0, "START\n");
    CHECK_EQUAL(window.open_ns, 3 * NS_PER_MS);
    CHECK_EQUAL(window.close_ns - window.open_ns, 999999999 * NS_PER_MS);
}

static void wait_s(unsigned seconds) {
    for (unsigned i = 0; i < 4 * seconds; i++) {
        kernel_run_after(NS_PER_S / 4);
        exchange();
    }
}

static void half_open(unsigned index, uint16_t port) {
    connections[index] = (struct connection){.port = port, .window = UINT16_MAX};
    send_tcp(index, SYN, NULL, 0);
    exchange();
}

static void fill_table(void (*open)(unsigned index, uint16_t port), uint16_t port) {
    for (unsigned i = 0; i < TABLE; i++) {
        open(i, port);
    }
}

static void check_controller_is_served(unsigned index) {
    connect_to(index, UTILISATION_PORT);
    CHECK(heard(index, "100 IPBENCH V1.0\n"));
    say(index, "HELLO\n");
    CHECK(heard(index, "200 OK (Ready to go)\n"));
}

static void check_echoes(unsigned index) {
    say(index, "still here");
    CHECK(heard(index, "still here"));
}

TEST(silent_echo_connections_are_reset_and_one_that_talks_is_kept) {
    start();
    fill_table(connect_to, ECHO_PORT);
    for (int i = 0; i < 3; i++) {
        CHECK(!connections[1].was_reset);
        wait_s(25);
        check_echoes(0);
    }
    for (unsigned i = 1; i < TABLE; i++) { /* with few Tx buffers, not each was told at once */
        say(i, "late");
        CHECK(connections[i].was_reset && heard(i, ""));
    }
}

TEST(a_new_echo_connection_takes_the_place_of_a_silent_one_only) {
    start();
    fill_table(connect_to, ECHO_PORT);
    half_open(NEWCOMER, ECHO_PORT);
    CHECK_EQUAL(connections[NEWCOMER].received, 0);
    wait_s(3);
    check_echoes(0);
    connect_to(NEWCOMER, ECHO_PORT);
    check_echoes(NEWCOMER);
    check_echoes(0);
}

TEST(a_controller_is_served_at_once_however_the_table_was_filled) {
    start();
    for (int port = ECHO_PORT; port <= UTILISATION_PORT; port++) {
        for (int whole = 0; whole < 2; whole++) {
            fill_table(whole ? connect_to : half_open, port);
            check_controller_is_served(NEWCOMER);
            for (unsigned i = 0; i <= NEWCOMER; i++) {
                send_tcp(i, RST, NULL, 0);
                exchange();
            }
        }
    }
}

TEST(a_controller_outlasts_its_own_silence_and_any_crowd) {
    start();
    check_controller_is_served(NEWCOMER);
    wait_s(100);
    fill_table(connect_to, ECHO_PORT);
    fill_table(half_open, UTILISATION_PORT);
    say(NEWCOMER, "LOAD cpu_target_lukem\n");
    CHECK(heard(NEWCOMER, "200 OK\n"));
}

/* Each sends a window's worth and reads none of its echo, until the client refuses a frame. */
static void hoard_memory(void) {
    static const uint8_t body[LARGEST_BODY];
    for (unsigned i = 0; peer_count(&settings.rx.free) == settings.rx.pool.buffers; i++) {
        CHECK(i < TABLE);
        connect_to(i, ECHO_PORT);
        connections[i].window = 0;
        for (int segment = 0; segment < 44; segment++) {
            send_tcp(i, ACK, body, sizeof body);
            exchange();
        }
    }
}

TEST(a_controller_is_served_though_abandoned_connections_hold_all_the_memory) {
    start();
    hoard_memory();
    check_controller_is_served(NEWCOMER);
}

TEST(a_controller_is_answered_though_the_memory_ran_out_after_it_connected) {
    start();
    check_controller_is_served(NEWCOMER);
    send_tcp(NEWCOMER, ACK, NULL, 0);
    hoard_memory();
    say(NEWCOMER, "LOAD cpu_target_lukem\n");
    CHECK(heard(NEWCOMER, "200 OK\n"));
}

TEST(silent_connections_give_up_memory_that_has_run_out_within_seconds) {
    start();
    hoard_memory();
    wait_s(3);
    connect_to(NEWCOMER, ECHO_PORT);
    check_echoes(NEWCOMER);
    check_all_free(&settings.rx, 0);
}

static void wait_ms(unsigned ms) {
    for (unsigned i = 0; i < ms; i++) {
        kernel_run_after(NS_PER_MS);
        exchange();
    }
}

/* Sends the text as if it lay this far ahead in the stream. */
static void say_early(unsigned index, unsigned ahead, const char *text) {
    uint32_t sent = connections[index].sent;
    connections[index].sent += ahead;
    say(index, text);
    connections[index].sent = sent;
}

TEST(segments_that_come_early_are_echoed_in_order) {
    start();
    connect_to(0, ECHO_PORT);
    say_early(0, 8, "three");
    say_early(0, 4, "two ");
    CHECK(heard(0, ""));
    say(0, "one ");
    CHECK(heard(0, "one two three"));
    check_all_free(&settings.rx, 0);
}

TEST(early_segments_of_all_connections_hold_a_quarter_of_the_rx_buffers) {
    start();
    for (unsigned i = 0; i < 3; i++) {
        connect_to(i, ECHO_PORT);
        for (unsigned ahead = 1; ahead < 10; ahead++) {
            say_early(i, ahead, "x");
        }
    }
    CHECK_EQUAL(peer_count(&settings.rx.free), settings.rx.pool.buffers * 3 / 4);
    wait_s(30);
    check_all_free(&settings.rx, 0);
}

TEST(the_window_stays_still_while_a_segment_is_missing) {
    static const uint8_t body[536]; /* a full segment, as we offer no MSS */
    struct connection *own = &connections[0];
    start();
    connect_to(0, ECHO_PORT);
    uint32_t first = own->received;
    for (int i = 0; i < 3; i++) {
        own->received = first;
        send_tcp(0, ACK, body, sizeof body);
    }
    exchange();
    uint32_t missing = own->sent++;
    for (unsigned i = 1; i <= 3; i++) { /* each acknowledges one more echo */
        own->received = first + i * sizeof body;
        send_tcp(0, ACK, body, 1);
    }
    exchange();
    CHECK_EQUAL(own->duplicate_acks, 3);
    own->sent = missing;
    say(0, "x");
    CHECK(own->last_window > 44 * LARGEST_BODY - sizeof body);
}

TEST(a_gap_that_lasts_is_reported_again_a_few_times) {
    start();
    connect_to(0, ECHO_PORT);
    say_early(0, 4, "");
    wait_ms(8);
    CHECK_EQUAL(connections[0].duplicate_acks, 0);
    wait_ms(4);
    CHECK(connections[0].duplicate_acks >= 3);
    wait_ms(5000);
    CHECK(connections[0].duplicate_acks <= 24);
}

static void lose_echo_of(const char *text) {
    uint32_t received = connections[0].received;
    say(0, text);
    CHECK(heard(0, text));
    connections[0].received = received;
}

TEST(a_lost_echo_is_sent_again_once_its_ack_is_overdue) {
    start();
    connect_to(0, ECHO_PORT);
    lose_echo_of("lost");
    wait_ms(45);
    CHECK(heard(0, ""));
    wait_ms(55);
    CHECK(heard(0, "lost"));
}

TEST(new_bytes_are_not_added_to_an_echo_that_waits_to_be_sent_again) {
    start();
    connect_to(0, ECHO_PORT);
    uint32_t received = connections[0].received;
    const char *words[] = {"a", "b", "c", "d", "", "", "", "e"}; /* the empty ones are duplicates */
    for (unsigned i = 0; i < 8; i++) { /* the first four echoes take every Tx buffer */
        send_tcp(0, ACK, (const uint8_t *)words[i], strlen(words[i]));
        run_client();
    }
    while (peer_count(&settings.tx.active)) {
        peer_put(&settings.tx.free, peer_take(&settings.tx.active).offset, 0);
    }
    for (int i = 0; i < 10; i++) {
        wait_ms(100);
        say(0, "");
    }
    CHECK(heard(0, "abcde"));
    CHECK_EQUAL(connections[0].received - received, 5);
}

static uint64_t timer_calls_in_a_second(void) {
    uint64_t before = kernel.timer_calls;
    wait_ms(1000);
    return kernel.timer_calls - before;
}

TEST(a_connection_with_nothing_outstanding_needs_only_lwips_timers) {
    start();
    connect_to(0, ECHO_PORT);
    check_echoes(0);
    say(0, "");
    wait_ms(100);
    CHECK(timer_calls_in_a_second() <= 4 + 2 + 1); /* TCP's, DHCP's and ARP's */
}
