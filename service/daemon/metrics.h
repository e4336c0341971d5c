/* The service's state in Prometheus's text format. */
#pragma once

#include "service/daemon/scheduler.h"

#define TL_METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"

GBytes *tl_metrics(const TlScheduler *scheduler, gint64 started, guint connections);
