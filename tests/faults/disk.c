#include "tests/faults/disk.h"

#include "tests/support/test.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

Disk disk_new(int megabytes) {
    Disk disk = {g_build_filename(test_dir(), "disk", NULL), false};
    g_autofree char *options = g_strdup_printf("size=%dm,mode=711", megabytes);
    /* Root's PostgreSQL runs as another user, who must get through. */
    CHECK(chmod(test_dir(), 0711) == 0 && mkdir(disk.path, 0711) == 0);
    disk.mounted = unshare(CLONE_NEWNS) == 0 &&
                   mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0 &&
                   mount("tmpfs", disk.path, "tmpfs", 0, options) == 0;
    return disk;
}

static char *ballast_of(const Disk *disk) {
    return g_build_filename(disk->path, "ballast", NULL);
}

void disk_fill(const Disk *disk, int room) {
    struct statvfs status = {0};
    REQUIRE(disk->mounted && statvfs(disk->path, &status) == 0);
    g_autofree char *path = ballast_of(disk);
    int ballast = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    CHECK_INT(posix_fallocate(ballast, 0, (off_t)(status.f_bavail * status.f_bsize) - room), 0);
    close(ballast);
}

void disk_relieve(const Disk *disk) {
    g_autofree char *path = ballast_of(disk);
    unlink(path);
}

void disk_clear(Disk *disk) {
    if (disk->mounted)
        CHECK(umount2(disk->path, MNT_DETACH) == 0);
    g_free(disk->path);
}
