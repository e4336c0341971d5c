/* Just enough of SQL's spelling to know what stands inside quotes or a comment. `backslashed` reads
 * it as engines do where a backslash escapes, and # starts a comment. */
#pragma once

#include <glib.h>

/* How far a growing text has been read, so that it is not read again. It starts as zeros. */
typedef struct {
    gsize offset;
    gboolean after_array;
    guint subscripts;
} TlSqlPlace;

/* Appends a parameter so that it cannot end the quotes or comment in which `sql` ends; outside
 * them it is SQL. FALSE: the quotes are of a kind that has no escape for this value. */
gboolean tl_sqltext_append(GString *sql, TlSqlPlace *settled, const char *value,
                           gboolean backslashed);

/* Removes closing semicolons, with the blanks and comments that follow them. */
void tl_sqltext_drop_semicolon(char *sql, gboolean backslashed);

gboolean tl_sqltext_has_line_comment(const char *sql);
