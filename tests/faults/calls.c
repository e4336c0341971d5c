/* For every N, the Nth database call of a run goes wrong; see inject.c. */
#include "tests/faults/faults.h"

#include <string.h>

/* The quick set takes every so many calls, from a random start. */
enum { QUICK_STRIDE = 11 };

static void sweep(Trial *trial, const char *kind, int stride, bool first) {
    int call = g_rand_int_range(trial->random, 1, stride + 1);
    for (bool injected = true; injected; call += stride) {
        if (first)
            trial_start_over(trial);
        g_autoptr(TestProcess) run = trial_start(trial, kind, call, "");
        test_process_wait(run);
        injected = strstr(run->err, "fault injected");
        if (!injected) {
            trial_expect_load(trial, run, trial->night);
            trial_next_night(trial);
        } else if (!trial_judge(trial, run, g_str_equal(kind, "kill") ? MAY_DIE : MAY_FAIL,
                                "TL_FAULT=%s:%d", kind, call)) {
            return;
        }
    }
}

static int stride_of(const Trial *trial) {
    return trial->thorough ? 1 : QUICK_STRIDE;
}

void fail_each_call(Trial *trial) {
    sweep(trial, "error", stride_of(trial), false);
}

void lose_each_commit(Trial *trial) {
    sweep(trial, "doubt", 1, false);
}

void kill_at_each_write(Trial *trial) {
    sweep(trial, "kill", stride_of(trial), false);
}

void spoil_first_runs(Trial *trial) {
    sweep(trial, "late-error", trial->thorough ? 1 : 3 * QUICK_STRIDE, true);
    sweep(trial, "kill", stride_of(trial), true);
    sweep(trial, "doubt", 1, true);
}
