/* What the ledger shows that a job has missed. `runs` are briefs, the latest first. A job that had
 * never run by then has missed nothing: it may have been put in the folder only now. */
#pragma once

#include "service/daemon/job.h"

/* The latest slot, if it has no run; else 0. */
gint64 tl_missed_slot(const TlSchedule *schedule, const json_t *runs, gint64 now);

/* The leader's last run, if a service started it, it loaded, and no run has followed; else NULL. */
const json_t *tl_missed_lead(const json_t *leader_runs, const json_t *runs);
