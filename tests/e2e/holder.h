/* An engine's own client, kept in an open transaction with whatever locks it took. */
#pragma once

#include "tests/support/database.h"

typedef struct Holder Holder;

/* Returns once the SQL has run. NULL, and the test has failed at `file` and `line`, if it failed.
 */
Holder *holder_start(const char *file, int line, const TestDb *db, const char *sql);
/* Commits and frees. Takes NULL too. */
void holder_release(Holder *holder);
