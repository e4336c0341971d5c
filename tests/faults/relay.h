/* Stands between a run and a test server on loopback, and breaks down once. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    RELAY_CUT,      /* closes one connection */
    RELAY_SILENCE,  /* keeps both its ends open, and carries nothing more on it */
    RELAY_BLACKOUT, /* does that to every connection, also to later ones */
} Breakdown;

typedef enum {
    AT_BYTES_READ,    /* once a connection has brought the client so many */
    AT_BYTES_WRITTEN, /* or taken so many from it */
    AT_COMMIT,        /* the server gets the Nth commit, and its answer is lost */
    AT_MESSAGE,       /* the Nth, in either direction and logins included, is lost */
} Moment;

typedef struct Relay Relay;

Relay *relay_start(guint16 server_port, Breakdown breakdown, Moment moment, int number);
guint16 relay_port(const Relay *relay);
bool relay_has_struck(Relay *relay);
/* Closes every connection. */
void relay_free(Relay *relay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Relay, relay_free)
