/*   fuzzer --list                    prints the targets
 *   fuzzer --TARGET FOLDER [-FLAG...]  adds the target's seeds to the folder, and fuzzes from there
 *   fuzzer --TARGET FILE             runs one input again */
#include <stdio.h>

#include "tests/fuzz/fuzz.h"

static GSList *targets;
static const FuzzTarget *chosen;
static const char *corpus;

void fuzz_register(const FuzzTarget *target) {
    targets = g_slist_append(targets, (gpointer)target);
}

void fuzz_seed_bytes(const GString *bytes) {
    g_autofree char *name =
        g_compute_checksum_for_string(G_CHECKSUM_SHA1, bytes->str, (gssize)bytes->len);
    g_autofree char *path = g_build_filename(corpus, name, NULL);
    g_autoptr(GError) error = NULL;
    g_file_set_contents_full(path, bytes->str, (gssize)bytes->len, G_FILE_SET_CONTENTS_NONE, 0666,
                             &error);
    g_assert_no_error(error);
}

void fuzz_seed(const char *format, ...) {
    g_autoptr(GString) bytes = g_string_new(NULL);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(bytes, format, arguments);
    va_end(arguments);
    fuzz_seed_bytes(bytes);
}

guint fuzz_choose(FuzzInput *input, guint count) {
    return input->at < input->end ? (guchar)*input->at++ % count : 0;
}

char *fuzz_text(FuzzInput *input) {
    const char *start = input->at;
    gsize length = strnlen(start, (gsize)(input->end - start));
    input->at = start + length + (start + length < input->end);
    return g_strndup(start, length);
}

char *fuzz_rest(FuzzInput *input, gsize *length) {
    *length = (gsize)(input->end - input->at);
    char *copy = memcpy(g_malloc(MAX(*length, 1)), input->at, *length);
    input->at = input->end;
    return copy;
}

const TlDialect *fuzz_dialect(guint choice) {
    static const char *const names[FUZZ_DIALECTS] = {"postgresql", "mariadb", "sqlite", "sqlserver",
                                                     "oracle"};
    return tl_dialect_named(names[choice]);
}

/* GLib leaves its own table of these behind each time that it outgrows it, which reads as a leak.
 */
const char *__wrap_g_intern_string(const char *text) {
    static GStringChunk *interned;
    if (!interned)
        interned = g_string_chunk_new(BUFSIZ);
    return text ? g_string_chunk_insert_const(interned, text) : NULL;
}

int LLVMFuzzerInitialize(const int *argc, char ***argv) {
    const char *option = *argc > 1 ? (*argv)[1] : "";
    gboolean list = g_str_equal(option, "--list");
    for (const GSList *link = targets; link; link = link->next) {
        const FuzzTarget *target = link->data;
        if (list)
            puts(target->name);
        if (g_str_has_prefix(option, "--") && g_str_equal(option + 2, target->name))
            chosen = target;
    }
    if (!chosen || *argc < 3) {
        if (!list)
            (void)fputs("usage: fuzzer --list | --TARGET FOLDER-OR-FILE [-FLAG...]\n", stderr);
        exit(list ? 0 : 2);
    }
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    corpus = (*argv)[2];
    if (g_file_test(corpus, G_FILE_TEST_IS_DIR))
        chosen->sow();
    return 0;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size) {
    chosen->run(&(FuzzInput){data, data + size});
    return 0;
}
