#include <transload/error.h>

static GMutex secrets_lock;
static GPtrArray *secrets;

/* G_DEFINE_QUARK would keep it in a variable that threads share without a lock. */
GQuark tl_error_quark(void) {
    return g_quark_from_static_string("transload");
}

const char *tl_error_class_name(TlErrorClass class) {
    static const char *const names[] = {"mapping",  "drift",     "data", "transient",
                                        "in-doubt", "cancelled", "fatal"};
    return names[class];
}

gboolean tl_fail(GError **error, TlErrorClass class, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(TL_ERROR, (gint) class, format, arguments));
    va_end(arguments);
    return FALSE;
}

static gint longest_first(gconstpointer a, gconstpointer b) {
    return (gint)strlen(*(char *const *)b) - (gint)strlen(*(char *const *)a);
}

void tl_secret_register(const char *secret) {
    if (!secret || !*secret)
        return;
    g_mutex_lock(&secrets_lock);
    if (!secrets)
        secrets = g_ptr_array_new();
    if (!g_ptr_array_find_with_equal_func(secrets, secret, g_str_equal, NULL)) {
        g_ptr_array_add(secrets, g_strdup(secret));
        /* A secret that is part of another must not break the longer one up. */
        g_ptr_array_sort(secrets, longest_first);
    }
    g_mutex_unlock(&secrets_lock);
}

gboolean tl_fail_foreign(GError **error, TlErrorClass class, const char *message) {
    g_autoptr(GString) text = g_string_new(message);
    g_mutex_lock(&secrets_lock);
    for (guint i = 0; secrets && i < secrets->len; i++)
        g_string_replace(text, secrets->pdata[i], "***", 0);
    g_mutex_unlock(&secrets_lock);
    g_autofree char *valid = g_utf8_make_valid(text->str, -1);
    return tl_fail(error, class, "%s", g_strstrip(valid));
}
