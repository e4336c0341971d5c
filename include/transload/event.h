/* The engine never prints: it tells an observer, from any of its threads. */
#pragma once

#include <glib.h>

typedef enum {
    TL_EVENT_NOTE,     /* `text` is worth a line */
    TL_EVENT_PROGRESS, /* a load is at the step `text`, and has done `rows` of about `expected` */
    TL_EVENT_ENDED,    /* a load has ended, with the status `text` and `rows` read */
    TL_EVENT_BEGUN, /* the batch `rows`, or a rehearsal if that is 0, has `expected` loads to do */
} TlEventKind;

typedef struct {
    TlEventKind kind;
    const char *text;
    const char *hop, *table; /* NULL unless it is about a load */
    gint64 rows, expected;   /* `expected` is 0 if unknown */
} TlEvent;

typedef struct {
    void (*notify)(gpointer data, const TlEvent *event); /* may be NULL */
    gpointer data;
} TlObserver;

static inline void tl_observer_tell(const TlObserver *observer, const TlEvent *event) {
    if (observer->notify)
        observer->notify(observer->data, event);
}
