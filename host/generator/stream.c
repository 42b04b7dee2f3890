#include "stream.h"

#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "payload.h"
#include "replies.h"
#include "wire.h"

#define SEND_BUFFER_BYTES (64 << 10) /* Linux doubles it, to that of the simulator's peer */
#define HANDSHAKE_S 5

struct connection {
    int socket; /* negative once it has broken */
    uint8_t request[LARGEST_PAYLOAD];
    size_t request_size;
    size_t written;
    uint64_t awaited; /* no earlier request of its own is unanswered */
    uint8_t reply[LARGEST_PAYLOAD];
    size_t reply_size; /* so far */
};

static void break_off(struct flow *flow, struct connection *connection, int error) {
    flow->broken = error;
    close(connection->socket);
    connection->socket = -1;
}

/* One handshake at a time, since a listener may have a backlog of one. */
void stream_open(struct flow *flow, const struct sockaddr_in *peer) {
    flow->socket = epoll_create1(0);
    flow->streams = calloc(flow->connections, sizeof *flow->streams);
    for (unsigned i = 0; i < flow->connections; i++) {
        int made = socket(AF_INET, SOCK_STREAM, 0);
        struct epoll_event event = {.events = EPOLLIN, .data.u32 = i};
        struct timeval patience = {.tv_sec = HANDSHAKE_S};
        if (made < 0 || !flow->streams || epoll_ctl(flow->socket, EPOLL_CTL_ADD, made, &event) ||
            setsockopt(made, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience)) {
            err(1, "can't make a TCP socket");
        }
        set_option(made, SOL_SOCKET, SO_SNDBUF, SEND_BUFFER_BYTES);
        set_option(made, IPPROTO_TCP, TCP_NODELAY, flow->no_delay);
        flow->streams[i].socket = made;
        flow->streams[i].awaited = i;
        if (flow->broken) {
            break_off(flow, &flow->streams[i], flow->broken);
        } else if (connect(made, (const struct sockaddr *)peer, sizeof *peer)) {
            break_off(flow, &flow->streams[i], errno == EINPROGRESS ? ETIMEDOUT : errno);
        }
    }
}

/* True if nothing of its latest request is left to write. */
static bool flush(struct flow *flow, struct connection *connection) {
    size_t left = connection->request_size - connection->written;
    if (left && connection->socket >= 0) {
        ssize_t count = send(connection->socket, connection->request + connection->written, left,
                             MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count >= 0) {
            connection->written += count;
        } else if (errno != EAGAIN) {
            break_off(flow, connection, errno);
        }
    }
    return connection->written == connection->request_size;
}

bool stream_send(struct flow *flow) {
    time_ns time = wire_time();
    for (unsigned i = 0; i < SEND_BATCH && flow_due(flow, flow->next) <= time; i++) {
        struct connection *connection = &flow->streams[flow->next % flow->connections];
        if (flush(flow, connection)) {
            connection->request_size = payload_write(flow, flow->next, connection->request);
            connection->written = 0;
            flush(flow, connection);
            flow_count_request(flow, wire_time());
        } else if (flow->users) {
            return false;
        } else {
            flow_miss_turn(flow, time);
        }
    }
    return true;
}

/* A wrong reply still takes its request's place in the stream. */
static bool take_bytes(struct flow *flow, struct connection *connection, const uint8_t *bytes,
                       size_t size, time_ns arrived) {
    bool good = false;
    while (size) {
        while (connection->awaited < flow->next && flow->replies_to[connection->awaited]) {
            connection->awaited += flow->connections; /* a turn that it missed */
        }
        if (connection->awaited >= flow->next) {
            flow->corrupt++;
            break;
        }
        size_t whole = schedule_size(&flow->schedule, connection->awaited);
        size_t part = MIN(size, whole - connection->reply_size);
        memcpy(connection->reply + connection->reply_size, bytes, part);
        connection->reply_size += part;
        bytes += part;
        size -= part;
        if (connection->reply_size == whole) {
            bool right = payload_request(flow, connection->reply) == connection->awaited &&
                         replies_take(flow, connection->reply, whole, arrived);
            flow->corrupt += !right;
            good |= right;
            connection->reply_size = 0;
            connection->awaited += flow->connections;
        }
    }
    return good;
}

bool stream_receive(struct flow *flow) {
    static uint8_t bytes[1 << 16];
    struct epoll_event events[MOST_CONNECTIONS];
    bool good = false;
    for (int i = epoll_wait(flow->socket, events, MOST_CONNECTIONS, 0); i-- > 0;) {
        struct connection *connection = &flow->streams[events[i].data.u32];
        ssize_t count = recv(connection->socket, bytes, sizeof bytes, MSG_DONTWAIT);
        if (count > 0) {
            good |= take_bytes(flow, connection, bytes, count, wire_time());
            flush(flow, connection);
        } else if (!count || errno != EAGAIN) {
            break_off(flow, connection, count ? errno : ECONNRESET);
        }
    }
    return good;
}
