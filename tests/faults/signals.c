/* A signal at random moments of a run's usual length. The seed gives the moments; what the run is
 * doing then is up to the machine. */
#include "tests/faults/faults.h"

#include <signal.h>

enum { QUICK_SIGNALS = 3 };

static void signal_at_random(Trial *trial, int signal, int count) {
    for (int sent = 0; sent < (trial->thorough ? count : QUICK_SIGNALS);) {
        gulong moment = (gulong)(g_rand_double(trial->random) * (double)trial->run_time);
        g_autoptr(TestProcess) run = trial_start(trial, NULL, 0, "");
        g_usleep(moment);
        if (test_process_has_ended(run)) {
            trial->run_time = (gint64)moment;
            REQUIRE(trial_expect_load(trial, run, trial->night));
            trial_next_night(trial);
            continue;
        }
        kill(run->pid, signal);
        sent++;
        test_process_wait(run);
        trial_await_quiet(trial);
        /* SIGTERM kills only before the program has started, and so before any batch. */
        int batch = trial->batch;
        if (!trial_judge(trial, run, MAY_DIE, "signal %d after %lu us", signal, moment))
            return;
        CHECK(run->status < 128 ||
              (run->status == 128 + signal && (signal == SIGKILL || trial->batch == batch)));
    }
}

/* $TL_TEST_KILLS sets how many. */
void kill_at_random(Trial *trial) {
    const char *given = g_getenv("TL_TEST_KILLS");
    signal_at_random(trial, SIGKILL, (int)g_ascii_strtoll(given ? given : "30", NULL, 10));
}

void terminate_at_random(Trial *trial) {
    enum { SIGNALS = 4 };
    signal_at_random(trial, SIGTERM, SIGNALS);
}
