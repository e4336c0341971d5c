/* The scheduler's state, as the API shows it. */
#pragma once

#include "service/daemon/scheduler.h"

/* Null for NULL. */
json_t *tl_view_schedule(const TlSchedule *schedule);

json_t *tl_view_job(const TlScheduler *scheduler, const TlServiceJob *job);

/* What the job is doing or waiting to do; null if nothing. */
json_t *tl_view_activity(const TlScheduler *scheduler, const TlServiceJob *job);
