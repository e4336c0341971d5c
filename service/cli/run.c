#include "service/cli/command.h"

/* The width of their columns in the ledger. */
#define LONGEST_LABEL 255

static gboolean check_label(const char *option, const char *text, GError **error) {
    return !text || (*text && strlen(text) <= LONGEST_LABEL && g_utf8_validate(text, -1, NULL)) ||
           tl_fail(error, TL_ERROR_MAPPING, "%s takes 1 to %d bytes of UTF-8", option,
                   LONGEST_LABEL);
}

static TlExit run(TlCall *call) {
    g_autofree char *started_by = NULL;
    g_autofree char *slot = NULL;
    const GOptionEntry own[] = {
        {"adopt", 0, 0, G_OPTION_ARG_NONE, &call->options.adopt,
         "Take over tables that another mapping, environment or tool has filled", NULL},
        {"full", 0, 0, G_OPTION_ARG_NONE, &call->options.full, "Ignore watermarks: read every row",
         NULL},
        {"started-by", 0, 0, G_OPTION_ARG_FILENAME, &started_by,
         "Who asked for this run, for the ledger (default: the user)", "NAME"},
        {"alone", 0, 0, G_OPTION_ARG_NONE, &call->options.alone,
         "Do not run beside another run of the job that has --alone or --slot", NULL},
        {"slot", 0, 0, G_OPTION_ARG_FILENAME, &slot,
         "Run alone, and only if the ledger has no batch for this occasion", "TEXT"},
        G_OPTION_ENTRY_NULL};
    guint takes = TL_TAKES_MAPPING | TL_TAKES_TABLES | TL_TAKES_ONLY | TL_TAKES_LOCK |
                  TL_TAKES_LANE | TL_TAKES_JOBS | TL_TAKES_MEMORY | TL_TAKES_RESUME |
                  TL_TAKES_EVENTS;
    g_autoptr(GError) error = NULL;
    if (!tl_call_parse(call, takes, own, &error) ||
        !check_label("--started-by", started_by, &error) || !check_label("--slot", slot, &error) ||
        !tl_call_load(call, tl_survey_needs, &error))
        return tl_call_finish(call, NULL, NULL, error);

    call->options.started_by = started_by;
    call->options.slot = slot;
    /* The service must not take a part of the job for the whole. */
    if (call->options.tables)
        call->options.command = "run --table";
    g_autoptr(TlSurvey) survey = tl_survey_new(call->mapping, &call->options, TRUE);
    g_auto(TlRunResult) result;
    tl_run(survey, &result);
    g_autoptr(json_t) report = tl_report_run(survey, &result);
    TlExit code = tl_call_finish(call, report, tl_render_run, result.error);
    return code == TL_EXIT_DONE && result.new_rejects ? TL_EXIT_FINDINGS : code;
}

const TlCommand tl_run_command = {"run", "MAPPING",
                                  "Check for schema drift, then load and prove every table", run};
