/* The mappings in the service's folder, each sound or broken. */
#pragma once

#include "service/mapping/mapping.h"

typedef struct {
    char *name; /* the mapping's; or the file's, where that cannot be read */
    char *path;
    TlMapping *mapping; /* NULL if it is broken, */
    char *error;        /* and then this says why */
} TlRosterEntry;

void tl_roster_entry_free(TlRosterEntry *entry);

/* TlRosterEntry, no two with one name. `environment` is for the mappings that have environments. It
 * fails only if the folder cannot be read. The service gives all `needs`, so that a password that
 * is not set shows now and not in the night. */
GPtrArray *tl_roster_read(const char *folder, const char *environment, guint needs, GError **error);
