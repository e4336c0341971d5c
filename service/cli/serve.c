#include "service/cli/command.h"
#include "service/daemon/daemon.h"

#define DEFAULT_ADDRESS "127.0.0.1:8650"

enum { DEFAULT_RUNS = 4, MOST_RUNS = 128 };

static gboolean check(const TlCall *call, const TlDaemonOptions *options, GError **error) {
    const char *mistake = NULL;
    if (!call->arguments || call->arguments[1])
        mistake = "serve takes one folder of mappings; see transload serve --help";
    else if (!options->certificate != !options->key)
        mistake = "--tls-cert and --tls-key go together";
    else if (options->most_runs < 1 || options->most_runs > MOST_RUNS)
        mistake = "--max-runs takes a number from 1 to 128";
    return !mistake || tl_fail(error, TL_ERROR_MAPPING, "%s", mistake);
}

static TlExit serve(TlCall *call) {
    g_autofree char *listen = NULL;
    g_autofree char *tokens = NULL;
    g_autofree char *read_tokens = NULL;
    g_autofree char *certificate = NULL;
    g_autofree char *key = NULL;
    g_autofree char *notify = NULL;
    gint runs = DEFAULT_RUNS;
    const GOptionEntry own[] = {
        {"listen", 0, 0, G_OPTION_ARG_FILENAME, &listen,
         "The address of the API and console (default: " DEFAULT_ADDRESS ")", "HOST:PORT"},
        {"token-file", 0, 0, G_OPTION_ARG_FILENAME, &tokens, "The tokens of operators", "FILE"},
        {"read-token-file", 0, 0, G_OPTION_ARG_FILENAME, &read_tokens, "Tokens that may only read",
         "FILE"},
        {"tls-cert", 0, 0, G_OPTION_ARG_FILENAME, &certificate,
         "The certificate chain; needed on any address but loopback", "FILE"},
        {"tls-key", 0, 0, G_OPTION_ARG_FILENAME, &key, "The certificate's key", "FILE"},
        {"env", 0, 0, G_OPTION_ARG_FILENAME, &call->environment,
         "The <environment> of each mapping that has environments", "NAME"},
        {"notify", 0, 0, G_OPTION_ARG_FILENAME, &notify,
         "Run on failure, drift or new rejects, with JSON on its standard input", "COMMAND"},
        {"max-runs", 0, 0, G_OPTION_ARG_INT, &runs, "Run up to N jobs at a time (default: 4)", "N"},
        G_OPTION_ENTRY_NULL};
    g_autoptr(GError) error = NULL;
    if (!tl_call_parse(call, 0, own, &error))
        return tl_call_finish(call, NULL, NULL, error);
    TlDaemonOptions options = {
        .folder = call->arguments ? call->arguments[0] : NULL,
        .environment = call->environment,
        .listen = listen ? listen : DEFAULT_ADDRESS,
        .token_files = {[TL_ROLE_READER] = read_tokens, [TL_ROLE_OPERATOR] = tokens},
        .certificate = certificate,
        .key = key,
        .notify = notify,
        .most_runs = (guint)runs};
    if (check(call, &options, &error) && tl_daemon_run(&options, &error))
        return TL_EXIT_DONE;
    return tl_call_finish(call, NULL, NULL, error);
}

const TlCommand tl_serve_command = {
    "serve", "DIR", "Run a folder's mappings on their schedules, with an API and a web console",
    serve};
