/* The service's log, on standard error. */
#pragma once

#include <glib.h>

void tl_log(const char *format, ...) G_GNUC_PRINTF(1, 2);
