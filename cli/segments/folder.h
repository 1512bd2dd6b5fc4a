/* OUTPUT.vinfer/, and the locks on it. They are POSIX record locks, which end with the process and
 * hold across NFS. */
#pragma once

#include <limits.h>

#include "segments/manifest.h"

typedef struct Path {
    char text[PATH_MAX];
} Path;

typedef struct Folder {
    char path[PATH_MAX - 64]; /* leaves room for the name of any file in it */
    int lock;                 /* the lock file's descriptor, while `is_open` */
    int is_open;
} Folder;

typedef enum FolderAccess {
    FOLDER_SHARED = 0,
    FOLDER_ALONE = 1,
    FOLDER_CREATE = 2, /* without it, a folder that is absent is left closed */
    FOLDER_WAIT = 4,   /* for other processes, rather than fail */
} FolderAccess;

/* Takes the path of the output. Touches no file. */
int folder_name(Folder *folder, const char *output);

int folder_open(Folder *folder, int access);
void folder_close(Folder *folder);

/* Waits to be the only one at work on a segment, or with THE_PLAN, on the manifest. */
enum { THE_PLAN = -1 };
int folder_claim(const Folder *folder, int segment);

Path folder_file(const Folder *folder, const char *name);
Path folder_segment(const Folder *folder, int index);
int folder_has_segments(const Folder *folder);

/* Leaves the manifest empty if the folder has none. */
int folder_read_manifest(const Folder *folder, Manifest *manifest);
int folder_write_manifest(const Folder *folder, Manifest *manifest);

/* A receipt vouches for outputs that were joined, should a run die before the folder has gone. */
int folder_write_receipt(const Folder *folder, Digest receipt);
/* Empty if there is none. */
Digest folder_read_receipt(const Folder *folder);

/* See fingerprint.h. The first gives NULL for a file that is missing or is not JSON. */
json_t *folder_read_fingerprint(const Folder *folder);
int folder_write_fingerprint(const Folder *folder, const json_t *fingerprint);

/* These need FOLDER_ALONE. The first removes the files that killed runs left unfinished. */
void folder_sweep(const Folder *folder);
void folder_remove(Folder *folder);
