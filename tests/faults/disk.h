/* A small file system that can be filled: a tmpfs that only this process and its children see. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *path;   /* in test_dir() */
    bool mounted; /* else it is a plain folder, since the user may not mount */
} Disk;

Disk disk_new(int megabytes);
/* Takes all the room but so many bytes, and gives it back. */
void disk_fill(const Disk *disk, int room);
void disk_relieve(const Disk *disk);
void disk_clear(Disk *disk);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Disk, disk_clear)
