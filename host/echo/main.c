/* The Linux baseline: a plain socket echo server, with a thread for each address and each TCP
 * connection. */
#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common.h"
#include "requests.h"
#include "service.h"

#define ECHO_PORT 1235
#define SERVICE_PORT 1237
#define LARGEST_DATAGRAM 65536

/* Linux doubles this, and it then holds about as many frames as our ring and Rx queue do. */
#define SOCKET_BYTES (1 << 20)

struct client {
    const char *host;
    int socket;
    unsigned replies;
    unsigned reply_size; /* 0 if that is its request's */
    struct work_mix work;
};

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
        for (uint64_t i = work_drawn(&client->work, packet, length); i > 0; i--) {
            copy_and_checksum(buffers[1], packet, length);
        }
        if (client->reply_size && length) {
            echo_stretch(packet, length, client->reply_size);
            length = client->reply_size;
        }
        for (unsigned i = 0; i < client->replies; i++) {
            sendto(client->socket, packet, length, 0, (struct sockaddr *)&peer, peer_length);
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

static void start_client(struct client *client, char *text) {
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
        text ? parse_whole("PORT", text + is_tcp * strlen(tcp), 1, UINT16_MAX) : ECHO_PORT;
    client->socket = bound_socket(is_tcp ? SOCK_STREAM : SOCK_DGRAM, client->host, port);
    if (!is_tcp) {
        ask_for_receive_buffer(client->socket, SOCKET_BYTES);
    }
    start_thread(is_tcp ? accept_streams : echo, client);
}

int main(int argc, char **argv) {
    if (argc < 2 || argv[1][0] == '-') {
        errx(2, "usage: coresweep-echo ADDRESS[:REPLIES[:WORK[:REPLY_PAYLOAD[:[tcp=]PORT]]]]...");
    }
    struct client *clients = calloc(argc - 1, sizeof *clients);
    if (!clients) {
        err(1, "no memory");
    }
    for (int i = 1; i < argc; i++) {
        start_client(&clients[i - 1], argv[i]);
    }
    int listener = bound_socket(SOCK_STREAM, clients[0].host, SERVICE_PORT);
    puts("coresweep: NIC up");
    fflush(stdout);
    serve_utilisation(listener);
}
