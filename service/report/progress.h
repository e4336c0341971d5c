/* Turns the engine's events into standard error: a live bar on a terminal, else plain lines. */
#pragma once

#include <transload/event.h>

typedef enum {
    TL_PROGRESS_QUIET,
    TL_PROGRESS_NORMAL,
    TL_PROGRESS_VERBOSE,
    TL_PROGRESS_EVENTS, /* a line of JSON for each event */
} TlProgressLevel;

typedef struct TlProgress TlProgress;

/* At the verbose level it also shows every statement, until it is freed. */
TlProgress *tl_progress_new(TlProgressLevel level);
void tl_progress_free(TlProgress *progress);

TlObserver tl_progress_observer(TlProgress *progress);

/* Takes the bar off the screen. */
void tl_progress_clear(TlProgress *progress);
