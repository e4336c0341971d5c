/* The scheduler's host in real life: its clocks, and `transload` as a child process. */
#pragma once

#include "service/daemon/child.h"
#include "service/daemon/inquiry.h"
#include "service/daemon/scheduler.h"

typedef struct {
    const char *program;
    const char *notify; /* a shell command; or NULL */
    TlChildren *children;
    TlInquiries *ledger_reads;
    TlScheduler *scheduler;
} TlLauncher;

TlSchedulerHost tl_launcher_host(TlLauncher *launcher);

/* The command line of `transload COMMAND` on a sound job's mapping. More may be added to it. */
GStrvBuilder *tl_launcher_command(const TlLauncher *launcher, const TlServiceJob *job,
                                  const char *command);
