/* The target's side of ipbench's cpu_target_lukem protocol, answered from the probes.
 *
 * ipbench's START to STOP takes in its warm-up. SETUP's arguments `warmup_ms=W,window_ms=N` put
 * the window where the harness wants it instead. */
#include <stdbool.h>
#include <string.h>

#include "client/connections.h"
#include "client/services.h"
#include "lib/clock.h"
#include "lib/text.h"
#include "probe/window.h"

#define UTILISATION_PORT 1237
#define LONGEST_MS 999999999

static const struct client_config *settings;
static struct window *window;

static struct session {
    struct tcp_pcb *pcb;
    char line[128];
    size_t length; /* the size of `line` once it has overflowed */
    uint64_t warmup_ms;
    uint64_t window_ms; /* 0: until STOP */
    bool started;
    bool stopping;
    bool never_opened;
    bool out_of_memory;
} session;

static void send(const char *bytes, size_t size) {
    session.out_of_memory |= !connection_write(session.pcb, bytes, size);
}

static void say(const char *text) { send(text, strlen(text)); }

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* Above LONGEST_MS if it is, however many digits it has. */
static uint64_t argument(const char *key) {
    const char *at = session.line;
    while (*at && !starts_with(at, key)) {
        at++;
    }
    uint64_t value = 0;
    for (at += *at ? strlen(key) : 0; *at >= '0' && *at <= '9' && value <= LONGEST_MS; at++) {
        value = 10 * value + (*at - '0');
    }
    return value;
}

static void tell_probes(void) {
    for (unsigned i = 0; i < settings->probe_count; i++) {
        microkit_notify(settings->probes[i].channel);
    }
}

static void start(void) {
    uint64_t open_ns = clock_ns() + session.warmup_ms * NS_PER_MS;
    window->open_ns = open_ns;
    window->close_ns = session.window_ms ? open_ns + session.window_ms * NS_PER_MS : NEVER;
    window->serial++;
    session.started = true;
    tell_probes();
}

static void stop(void) {
    uint64_t now = clock_ns();
    session.stopping = true;
    if (now < window->close_ns) {
        session.never_opened = now < window->open_ns;
        window->open_ns = 0;
        window->close_ns = now;
        tell_probes();
    }
}

static bool set_up(void) {
    uint64_t warmup_ms = argument("warmup_ms=");
    uint64_t window_ms = argument("window_ms=");
    if (warmup_ms > LONGEST_MS || window_ms > LONGEST_MS) {
        return false;
    }
    session.warmup_ms = warmup_ms;
    session.window_ms = window_ms;
    return true;
}

static void obey(const char *line) {
    if (starts_with(line, "HELLO")) {
        say("200 OK (Ready to go)\n");
    } else if (starts_with(line, "LOAD cpu_target_lukem") ||
               (starts_with(line, "SETUP") && set_up())) {
        say("200 OK\n");
    } else if (starts_with(line, "START")) {
        start(); /* with no reply, which the controller would take for an error */
    } else if (starts_with(line, "STOP") && session.started) {
        stop();
    } else if (starts_with(line, "QUIT") || starts_with(line, "ABORT")) {
        tcp_shutdown(session.pcb, 0, 1);
    } else {
        say("500 SYNTAX ERROR\n");
    }
}

static const struct report *report_of(unsigned probe) {
    return (const struct report *)settings->probes[probe].report;
}

static void send_reports(void) {
    uint64_t idle = 0;
    uint64_t total = 0;
    size_t length = 1; /* the NUL */
    for (unsigned i = 0; i < settings->probe_count; i++) {
        idle += report_of(i)->idle;
        total += report_of(i)->total;
        length += strlen(report_of(i)->fields);
    }
    struct text sums = {(char[48]){0}, 48, 0};
    text_add_number(&sums, ",", idle);
    text_add_number(&sums, ",", total);
    struct text header = {(char[96]){0}, 96, 0};
    text_add(&header, session.never_opened ? "221 INVALID" : "220 VALID");
    text_add_number(&header, " DATA (Data to follow)\nContent-length: ", length + sums.length);
    text_add(&header, "\n");
    say(header.bytes);
    say(sums.bytes);
    for (unsigned i = 0; i < settings->probe_count && !session.out_of_memory; i++) {
        say(report_of(i)->fields);
    }
    send("", 1);
}

void utilisation_poll(void) {
    if (!session.stopping) {
        return;
    }
    for (unsigned i = 0; i < settings->probe_count; i++) {
        if (report_of(i)->serial != window->serial) {
            return;
        }
    }
    session.stopping = session.started = false;
    send_reports();
    if (session.out_of_memory) {
        tcp_abort(session.pcb);
    } else {
        tcp_shutdown(session.pcb, 0, 1); /* the controller reads until the end of the stream */
    }
}

static void gone(void *unused, err_t error) {
    (void)unused;
    (void)error;
    session = (struct session){0};
}

static err_t received(void *unused, struct tcp_pcb *pcb, struct pbuf *bytes, err_t error) {
    if (!bytes) {
        tcp_err(pcb, NULL);
        tcp_setprio(pcb, TCP_PRIO_MIN); /* its last bytes may never be acknowledged */
        gone(unused, error);
        return tcp_close(pcb);
    }
    for (u16_t i = 0; i < bytes->tot_len; i++) {
        char next = (char)pbuf_get_at(bytes, i);
        if (next == '\n') {
            /* A line that was cut short could mean something else, so it means nothing. */
            session.line[session.length < sizeof session.line ? session.length : 0] = '\0';
            session.length = 0;
            obey(session.line);
        } else if (session.length < sizeof session.line) {
            session.line[session.length++] = next;
        }
    }
    tcp_recved(pcb, bytes->tot_len);
    pbuf_free(bytes);
    return ERR_OK;
}

/* The newest controller wins: one that was killed may never have said so. */
static err_t accepted(void *unused, struct tcp_pcb *pcb, err_t error) {
    (void)unused;
    if (error != ERR_OK) {
        return error;
    }
    if (session.pcb) {
        tcp_abort(session.pcb);
    }
    session = (struct session){.pcb = pcb};
    tcp_nagle_disable(pcb);
    tcp_recv(pcb, received);
    tcp_err(pcb, gone);
    say("100 IPBENCH V1.0\n");
    return ERR_OK;
}

void utilisation_start(const struct client_config *client) {
    settings = client;
    window = (struct window *)client->window;
    if (client->probe_count) {
        connections_listen_privileged(UTILISATION_PORT, accepted);
    }
}
