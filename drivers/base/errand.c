#include "drivers/base/errand.h"

#define CANCEL_POLL_MICROSECONDS 50000

typedef struct {
    void (*work)(gpointer data);
    gpointer data;
    GAsyncQueue *done; /* discards what nobody takes from it */
} Errand;

static gpointer run(gpointer data) {
    g_autofree Errand *errand = data;
    errand->work(errand->data);
    g_async_queue_push(errand->done, errand->data);
    g_async_queue_unref(errand->done);
    return NULL;
}

gboolean tl_errand_run(void (*work)(gpointer data), gpointer data, GDestroyNotify discard,
                       GCancellable *cancel, guint milliseconds) {
    g_autoptr(GAsyncQueue) done = g_async_queue_new_full(discard);
    Errand *errand = g_new(Errand, 1);
    *errand = (Errand){work, data, g_async_queue_ref(done)};
    GThread *thread = g_thread_new("errand", run, errand);
    gint64 deadline = !milliseconds
                          ? G_MAXINT64
                          : g_get_monotonic_time() + milliseconds * G_TIME_SPAN_MILLISECOND;
    while (!g_cancellable_is_cancelled(cancel) && g_get_monotonic_time() < deadline) {
        if (g_async_queue_timeout_pop(done, CANCEL_POLL_MICROSECONDS)) {
            g_thread_join(thread);
            return TRUE;
        }
    }
    g_thread_unref(thread);
    return FALSE;
}
