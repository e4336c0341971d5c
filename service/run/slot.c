#include "service/run/slot.h"

/* The server may take a moment to notice that the lock's last holder has gone. */
#define PATIENCE_SECONDS 2

static gboolean lock_job(TlSurvey *survey, TlSide side, gboolean *granted, GError **error) {
    const TlMapping *mapping = survey->mapping;
    TlLedger ledger;
    survey->job_link = tl_link_beside(&survey->links[side]);
    if (!tl_link_ledger(&survey->job_link, &ledger, error))
        return FALSE;
    g_autofree char *name =
        g_strjoin("\n", "job", ledger.schema, mapping->name, mapping->environment, NULL);
    return ledger.session->dialect->lock(ledger.session, name, PATIENCE_SECONDS, granted, error);
}

static gboolean find_slot(TlSurvey *survey, TlSide side, gboolean *found, GError **error) {
    const TlRunOptions *options = survey->options;
    TlLedger ledger;
    if (!options->slot || options->resume || !survey->has_ledger[side])
        return TRUE;
    if (!tl_link_ledger(&survey->links[side], &ledger, error))
        return FALSE;
    g_autofree char *condition =
        tl_sql_format(ledger.session->dialect, "job_name = %S AND slot = %S", survey->mapping->name,
                      options->slot);
    g_autoptr(json_t) batches = tl_records_select(&ledger, TL_BATCHES, condition, error);
    for (size_t i = 0; i < json_array_size(batches); i++)
        *found |= g_strcmp0(tl_record_text(json_array_get(batches, i), "environment"),
                            survey->mapping->environment) == 0;
    return batches != NULL;
}

gboolean tl_slot_claim(TlSurvey *survey, TlSlotClaim *claim, GError **error) {
    TlSide side = tl_survey_writes_ledger(survey, TL_STAGING) ? TL_STAGING : TL_TARGET;
    gboolean granted = !survey->options->alone && !survey->options->slot;
    gboolean found = FALSE;
    if (!(granted || lock_job(survey, side, &granted, error)) ||
        !tl_survey_open_destinations(survey, error) || !find_slot(survey, side, &found, error))
        return FALSE;
    if (found) {
        *claim = TL_SLOT_TAKEN;
    } else if (!granted) {
        *claim = TL_SLOT_BUSY;
        tl_fail(error, TL_ERROR_TRANSIENT, "%s is running already; try again when it has ended",
                survey->mapping->name);
    }
    return granted && !found;
}
