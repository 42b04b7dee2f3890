/* What the generator and the echo server share. */
#pragma once

#include <netinet/in.h>
#include <stdint.h>
#include <time.h>

typedef int64_t time_ns;

#define MICROSECOND ((time_ns)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define NEVER INT64_MAX
#define HEAVIEST 1000000 /* weight in a mix */

static inline time_ns to_ns(struct timespec time) { return time.tv_sec * SECOND + time.tv_nsec; }

static inline struct timespec to_timespec(time_ns time) {
    return (struct timespec){.tv_sec = time / SECOND, .tv_nsec = time % SECOND};
}

time_ns read_clock(clockid_t clock);

static inline time_ns now(void) { return read_clock(CLOCK_MONOTONIC); }

/* These three exit with a message, and status 2, on bad input. */
double parse_real(const char *what, const char *text, double least, double most);
unsigned parse_whole(const char *what, const char *text, unsigned least, unsigned most);
struct sockaddr_in parse_address(const char *text, unsigned port);

void set_option(int socket, int level, int option, int value);

/* Without CAP_NET_ADMIN the socket gets no more than net.core.rmem_max. */
void ask_for_receive_buffer(int socket, int bytes);
