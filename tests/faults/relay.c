#include "tests/faults/relay.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { CLIENT, SERVER, ENDS };
enum { CHUNK_BYTES = 16384 };

typedef struct Line Line;

typedef struct {
    Line *line;
    int socket;
    GThread *reader;
} End;

struct Line {
    Relay *relay;
    End ends[ENDS];
    gint dead; /* atomic */
};

struct Relay {
    struct sockaddr_in server, own;
    Breakdown breakdown;
    Moment moment;
    int number;
    gint seen, struck; /* atomic */
    int listener;
    GThread *acceptor;
    GPtrArray *lines;
};

static bool is_commit(const char *bytes, size_t length) {
    /* With its NUL, so as not to take READ COMMITTED for one. */
    return memmem(bytes, length, "COMMIT", sizeof "COMMIT") ||
           memmem(bytes, length, "XA COMMIT", strlen("XA COMMIT"));
}

static bool is_due(Relay *relay, int from, const char *bytes, size_t length, size_t carried) {
    if (relay->moment == AT_BYTES_READ || relay->moment == AT_BYTES_WRITTEN)
        return from == (relay->moment == AT_BYTES_READ ? SERVER : CLIENT) &&
               carried >= (size_t)relay->number;
    if (relay->moment == AT_COMMIT && !(from == CLIENT && is_commit(bytes, length)))
        return false;
    return g_atomic_int_add(&relay->seen, 1) + 1 == relay->number;
}

static bool is_dead(Line *line) {
    return g_atomic_int_get(&line->dead) ||
           (line->relay->breakdown == RELAY_BLACKOUT && relay_has_struck(line->relay));
}

static void hang_up(const Line *line) {
    for (int end = 0; end < ENDS; end++)
        shutdown(line->ends[end].socket, SHUT_RDWR);
}

static gpointer carry(gpointer data) {
    const End *end = data;
    Line *line = end->line;
    Relay *relay = line->relay;
    int from = (int)(end - line->ends);
    char bytes[CHUNK_BYTES];
    size_t carried = 0;
    for (ssize_t length = 0; (length = recv(end->socket, bytes, sizeof bytes, 0)) > 0;) {
        carried += (size_t)length;
        if (is_dead(line))
            break;
        bool strikes = is_due(relay, from, bytes, (size_t)length, carried) &&
                       g_atomic_int_compare_and_exchange(&relay->struck, FALSE, TRUE);
        if (strikes)
            g_atomic_int_set(&line->dead, TRUE);
        if (!strikes || relay->moment == AT_COMMIT)
            send(line->ends[!from].socket, bytes, (size_t)length, MSG_NOSIGNAL);
        if (strikes)
            break;
    }
    if (!is_dead(line) || relay->breakdown == RELAY_CUT)
        hang_up(line);
    return NULL;
}

static gpointer accept_all(gpointer data) {
    Relay *relay = data;
    for (int client = 0; (client = accept4(relay->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        Line *line = g_new(Line, 1);
        int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        *line = (Line){relay, {{line, client, NULL}, {line, server, NULL}}, FALSE};
        if (connect(server, (struct sockaddr *)&relay->server, sizeof relay->server) != 0)
            hang_up(line);
        for (End *end = line->ends; end < line->ends + ENDS; end++) {
            setsockopt(end->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
            end->reader = g_thread_new("relay", carry, end);
        }
        g_ptr_array_add(relay->lines, line);
    }
    return NULL;
}

static void line_free(gpointer data) {
    Line *line = data;
    hang_up(line);
    for (int end = 0; end < ENDS; end++)
        g_thread_join(line->ends[end].reader);
    for (int end = 0; end < ENDS; end++)
        close(line->ends[end].socket);
    g_free(line);
}

Relay *relay_start(guint16 server_port, Breakdown breakdown, Moment moment, int number) {
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    Relay *relay = g_new(Relay, 1);
    *relay = (Relay){loopback,
                     loopback,
                     breakdown,
                     moment,
                     number,
                     .listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0),
                     .lines = g_ptr_array_new_with_free_func(line_free)};
    relay->server.sin_port = htons(server_port);
    struct sockaddr *own = (struct sockaddr *)&relay->own;
    if (bind(relay->listener, own, sizeof loopback) != 0 ||
        listen(relay->listener, SOMAXCONN) != 0 ||
        getsockname(relay->listener, own, &(socklen_t){sizeof loopback}) != 0)
        g_error("the relay cannot listen on loopback");
    relay->acceptor = g_thread_new("accept", accept_all, relay);
    return relay;
}

guint16 relay_port(const Relay *relay) {
    return ntohs(relay->own.sin_port);
}

bool relay_has_struck(Relay *relay) {
    return g_atomic_int_get(&relay->struck);
}

void relay_free(Relay *relay) {
    shutdown(relay->listener, SHUT_RDWR);
    g_thread_join(relay->acceptor);
    close(relay->listener);
    g_ptr_array_unref(relay->lines);
    g_free(relay);
}
