/* No room for the files that a run writes itself: a SQLite destination, spilled rows, the lock
 * file. Where no disk can be mounted, a limit on the size of files stands in. */
#include "tests/faults/disk.h"
#include "tests/faults/faults.h"

#include <sys/stat.h>

enum { DISK_MEGABYTES = 64, LEAST_ROOM = 8192, MOST_ROOM = 200000 };

/* `used` is the size that the file in question has now. */
static TestProcess *run_cramped(Trial *trial, const Disk *disk, int used, int room,
                                const char *arguments) {
    if (disk->mounted)
        disk_fill(disk, room);
    TestProcess *run =
        trial_start(trial, disk->mounted ? NULL : "file-size", used + room, arguments);
    test_process_wait(run);
    disk_relieve(disk);
    return run;
}

void fill_destination_file(Trial *trial) {
    g_auto(Disk) disk = disk_new(DISK_MEGABYTES);
    const TestDb *db = trial->rig->dbs[TARGET];
    g_autoptr(TestProcess) move = test_process_run(
        (const char *[]){"sh", "-c", "mv \"$0\" \"$1/db\" && ln -s \"$1/db\" \"$0\"", db->name,
                         disk.path, NULL},
        NULL, NULL);
    struct stat status;
    /* A limit stops the rollback too, so that nobody can look. */
    Leeway leeway = disk.mounted ? MAY_FAIL : MAY_DOUBT;
    for (int i = 0; i < (trial->thorough ? 4 : 1) && CHECK(stat(db->name, &status) == 0); i++) {
        int room = g_rand_int_range(trial->random, 0, i ? MOST_ROOM * i : LEAST_ROOM);
        /* A replace needs no more pages than it frees, so the limit starts lower. */
        g_autoptr(TestProcess) run = run_cramped(trial, &disk, (int)status.st_size / 2, room, "");
        if (!trial_judge(trial, run, i ? leeway : leeway | MUST_FAIL, "with %d bytes of room",
                         room))
            return;
    }
    trial_end(trial);
    trial_start_over(trial);
}

/* A sync spills the rows that wait for their match, and SQLite a large temporary table. */
void fill_spill_folder(Trial *trial) {
    g_auto(Disk) disk = disk_new(DISK_MEGABYTES);
    rig_setenv(trial->rig, "TMPDIR", disk.path);
    g_autoptr(TestProcess) run = run_cramped(trial, &disk, 0, LEAST_ROOM, "--memory 16K");
    rig_setenv(trial->rig, "TMPDIR", g_get_tmp_dir());
    if (disk.mounted)
        CHECK_CONTAINS(run->out, "TMPDIR");
    trial_judge(trial, run, MUST_FAIL, "with no room to spill");
}

/* The limit cuts the run's own output short too, so only its status is left to check. */
void fill_lock_folder(Trial *trial) {
    enum { ROOM = 100 };
    g_auto(Disk) disk = disk_new(1);
    trial_start_over(trial);
    g_autoptr(TestProcess) run = run_cramped(trial, &disk, 0, ROOM, "--lock disk/job.lock.xml");
    CHECK_INT(run->status, 1);
    if (disk.mounted)
        CHECK_CONTAINS(run->out, "the lock file cannot be written");
    g_autoptr(GDir) folder = g_dir_open(disk.path, 0, NULL);
    CHECK_STR(g_dir_read_name(folder), NULL);
    trial->faults++;
    trial->prevented++;
}
