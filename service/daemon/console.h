/* The web console: one page that holds its style and script, and no data. */
#pragma once

#include <glib.h>

typedef struct {
    GBytes *page;
    char *policy; /* a Content-Security-Policy that allows just that style and script */
} TlConsole;

TlConsole tl_console_build(void);
void tl_console_clear(TlConsole *console);
