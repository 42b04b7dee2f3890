/* The Linux baseline: a socket echo server, with a thread for each address and each TCP
 * connection. */
#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common.h"
#include "requests.h"
#include "service.h"

#define ECHO_PORT 1235
#define SERVICE_PORT 1237
#define LARGEST_DATAGRAM 65536
#define LARGEST_BATCH 1024 /* Linux's UIO_MAXIOV */
#define TASK_NAME_SIZE 16

/* Linux doubles this, and it then holds about as many frames as our ring and Rx queue do. */
#define SOCKET_BYTES (1 << 20)

struct client {
    const char *host;
    int socket;
    unsigned replies;
    unsigned reply_size; /* 0 if that is its request's */
    struct work_mix work;
};

/* One datagram of a batch. Its size is no multiple of a page, or all would share the same sets of a
 * cache. */
struct slot {
    _Alignas(64) uint8_t packet[LARGEST_DATAGRAM];
    struct sockaddr_in peer;
    struct iovec bytes;
};

static unsigned batch = 1;

static void copy_and_checksum(uint8_t *copy, const uint8_t *packet, size_t length) {
    memcpy(copy, packet, length);
    copy[length] = 0;
    /* The compiler must take it that these read and change memory, so every pass is done. */
    __asm__ volatile("" : : "r"(copy), "r"(packet) : "memory");
    uint32_t sum = 0;
    for (size_t i = 0; i < length; i += 2) {
        uint16_t word;
        memcpy(&word, copy + i, sizeof word);
        sum += word;
    }
    __asm__ volatile("" : : "r"(sum) : "memory");
}

/* Turns a request into its reply, and returns that one's length. */
static size_t answer(const struct client *client, uint8_t *packet, size_t length,
                     uint8_t *scratch) {
    for (uint64_t i = work_drawn(&client->work, packet, length); i > 0; i--) {
        copy_and_checksum(scratch, packet, length);
    }
    if (!client->reply_size || !length) {
        return length;
    }
    echo_stretch(packet, length, client->reply_size);
    return client->reply_size;
}

static void *echo(void *argument) {
    const struct client *client = argument;
    uint8_t buffers[2][LARGEST_DATAGRAM];
    uint8_t *packet = buffers[0];
    for (;;) {
        struct sockaddr_in peer;
        socklen_t peer_length = sizeof peer;
        ssize_t length = recvfrom(client->socket, packet, LARGEST_DATAGRAM - 1, 0,
                                  (struct sockaddr *)&peer, &peer_length);
        if (length < 0) {
            continue;
        }
        size_t reply_length = answer(client, packet, length, buffers[1]);
        for (unsigned i = 0; i < client->replies; i++) {
            sendto(client->socket, packet, reply_length, 0, (struct sockaddr *)&peer, peer_length);
        }
    }
}

static void *allocated(void *memory) {
    if (!memory) {
        err(1, "no memory");
    }
    return memory;
}

/* A reply that can't be sent is lost, as in echo(). musl's sendmmsg() makes a system call for each
 * message, so it is not used. */
static void send_all(int socket, struct mmsghdr *messages, int count) {
    for (int done = 0, sent = 0; done < count; done += sent > 0 ? sent : 1) {
        sent = (int)syscall(SYS_sendmmsg, socket, messages + done, count - done, 0);
    }
}

/* It takes what is waiting, and never waits for a batch to fill. */
static void *echo_batches(void *argument) {
    const struct client *client = argument;
    uint8_t scratch[LARGEST_DATAGRAM];
    struct slot *slots = allocated(aligned_alloc(_Alignof(struct slot), batch * sizeof *slots));
    struct mmsghdr messages[LARGEST_BATCH];
    for (int count = (int)batch;;) {
        for (int i = 0; i < count; i++) {
            slots[i].bytes = (struct iovec){slots[i].packet, LARGEST_DATAGRAM - 1};
            messages[i].msg_hdr = (struct msghdr){.msg_name = &slots[i].peer,
                                                  .msg_namelen = sizeof slots[i].peer,
                                                  .msg_iov = &slots[i].bytes,
                                                  .msg_iovlen = 1};
        }
        count = recvmmsg(client->socket, messages, batch, MSG_WAITFORONE, NULL);
        for (int i = 0; i < count; i++) {
            slots[i].bytes.iov_len = answer(client, slots[i].packet, messages[i].msg_len, scratch);
        }
        for (unsigned i = 0; i < client->replies; i++) {
            send_all(client->socket, messages, count);
        }
    }
}

static void start_thread(void *(*run)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 1 << 20); /* musl's default can't hold the buffers */
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    errno = pthread_create(&thread, &attributes, run, argument);
    if (errno) {
        err(1, "can't start a thread");
    }
}

static void *echo_stream(void *argument) {
    int socket = (int)(intptr_t)argument;
    uint8_t bytes[LARGEST_DATAGRAM];
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1); /* as our client does */
    ssize_t count;
    do {
        count = recv(socket, bytes, sizeof bytes, 0);
    } while (count > 0 && send(socket, bytes, count, MSG_NOSIGNAL) == count);
    close(socket);
    return NULL;
}

static void *accept_streams(void *argument) {
    const struct client *client = argument;
    for (;;) {
        intptr_t socket = accept(client->socket, NULL, NULL);
        if (socket >= 0) {
            start_thread(echo_stream, (void *)socket);
        }
    }
}

static int bound_socket(int type, const char *host, unsigned port) {
    struct sockaddr_in address = parse_address(host, port);
    int bound = socket(AF_INET, type, 0);
    if (bound < 0) {
        err(1, "can't make a socket");
    }
    /* Not for UDP, where it would let a second server take this one's packets. */
    set_option(bound, SOL_SOCKET, SO_REUSEADDR, type == SOCK_STREAM);
    if (bind(bound, (struct sockaddr *)&address, sizeof address) ||
        (type == SOCK_STREAM && listen(bound, SOMAXCONN))) {
        err(1, "can't listen on %s:%u", host, port);
    }
    return bound;
}

/* From "PASSES" or "PASSES=WEIGHT,...". */
static void read_work(struct work_mix *mix, char *text) {
    uint64_t total = 0;
    for (char *pair; (pair = strsep(&text, ","));) {
        if (mix->count == MAX_WORK_CHOICES) {
            errx(2, "WORK may have up to %d amounts", MAX_WORK_CHOICES);
        }
        mix->passes[mix->count] = parse_whole("WORK", strsep(&pair, "="), 0, UINT32_MAX);
        total += pair ? parse_whole("a weight", pair, 1, HEAVIEST) : 1;
        mix->weights_up_to[mix->count++] = total;
    }
}

/* A thread inherits its name and its cores, so this one wears them while it starts the other. */
static void start_server(void *(*run)(void *), struct client *client, int index, const char *core) {
    char own_name[TASK_NAME_SIZE];
    char name[TASK_NAME_SIZE];
    cpu_set_t own_cores;
    prctl(PR_GET_NAME, own_name);
    sched_getaffinity(0, sizeof own_cores, &own_cores);
    if (core) {
        cpu_set_t one = {0};
        unsigned number = parse_whole("CORE", core, 0, CPU_SETSIZE - 1);
        CPU_SET(number, &one);
        if (sched_setaffinity(0, sizeof one, &one)) {
            err(1, "can't run on core %s", core);
        }
    }
    snprintf(name, sizeof name, "echo/%d/", index);
    prctl(PR_SET_NAME, name);
    start_thread(run, client);
    prctl(PR_SET_NAME, own_name);
    sched_setaffinity(0, sizeof own_cores, &own_cores);
}

static void start_client(struct client *client, int index, char *text) {
    static const char tcp[] = "tcp=";
    client->host = strsep(&text, ":");
    client->replies = text ? parse_whole("REPLIES", strsep(&text, ":"), 1, UINT16_MAX) : 1;
    read_work(&client->work, text ? strsep(&text, ":") : (char[]){"0"});
    client->reply_size =
        text ? parse_whole("REPLY_PAYLOAD", strsep(&text, ":"), 0, LARGEST_PAYLOAD) : 0;
    if (client->reply_size && client->reply_size < REQUEST_HEADER_SIZE) {
        errx(2, "REPLY_PAYLOAD must be 0, or at least %d", REQUEST_HEADER_SIZE);
    }
    bool is_tcp = text && strncmp(text, tcp, strlen(tcp)) == 0;
    unsigned port =
        text ? parse_whole("PORT", strsep(&text, ":") + is_tcp * strlen(tcp), 1, UINT16_MAX)
             : ECHO_PORT;
    client->socket = bound_socket(is_tcp ? SOCK_STREAM : SOCK_DGRAM, client->host, port);
    if (!is_tcp) {
        ask_for_receive_buffer(client->socket, SOCKET_BYTES);
    }
    start_server(is_tcp ? accept_streams : batch > 1 ? echo_batches : echo, client, index, text);
}

int main(int argc, char **argv) {
    static const char option[] = "--batch=";
    int first = 1;
    if (argc > first && strncmp(argv[first], option, strlen(option)) == 0) {
        batch = parse_whole("--batch", argv[first++] + strlen(option), 1, LARGEST_BATCH);
    }
    if (argc <= first || argv[first][0] == '-') {
        errx(2, "usage: coresweep-echo [--batch=N] "
                "ADDRESS[:REPLIES[:WORK[:REPLY_PAYLOAD[:[tcp=]PORT[:CORE]]]]]...");
    }
    struct client *clients = allocated(calloc(argc - first, sizeof *clients));
    for (int i = 0; first + i < argc; i++) {
        start_client(&clients[i], i, argv[first + i]);
    }
    int listener = bound_socket(SOCK_STREAM, clients[0].host, SERVICE_PORT);
    puts("coresweep: NIC up");
    fflush(stdout);
    serve_utilisation(listener);
}
