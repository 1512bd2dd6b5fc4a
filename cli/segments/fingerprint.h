/* Knows a job's input by its content, and notices if it changes while the job runs.
 *
 * A file is read through once. After that its size and times stand for its content, as long as they
 * stay the same. An input that is spread over many files, as numbered pictures are, has no such
 * times, so each of its packets is remembered by a checksum. The folder keeps what was learnt, so
 * that a process which computes one segment need not read all of the input. */
#pragma once

#include <sys/stat.h>

#include "pipeline/pipeline.h"
#include "segments/folder.h"
#include "segments/times.h"

/* Zeroed, it is empty. */
typedef struct Fingerprint {
    Digest whole, sample; /* of the content; see Extent */
    int is_saved;         /* the folder has it already */
    const char *path;
    struct stat facts; /* of the file, from before it was read */
    int has_many_files;
    Times packets; /* if so: a checksum of each packet of the video, in order */
    int next;      /* the place there of the packet to come, or -1 after a seek */
} Fingerprint;

/* Call it before the input is opened. */
void fingerprint_begin(Fingerprint *print, const char *path);

/* Reads the open input, and calls `rewind` to leave it at its start. With a `folder`, takes what is
 * saved there in place of reading all of it, unless the file has been touched. */
int fingerprint_take(Fingerprint *print, Pipeline *pipeline, const Folder *folder,
                     int (*rewind)(Pipeline *pipeline));

int fingerprint_save(Fingerprint *print, const Folder *folder);

/* Fails if an input of one file has changed. Call it after reading, and before keeping what was
 * made of that. Any thread may. */
int fingerprint_check_file(Fingerprint *print);

/* For an input of many files: fails unless this is the packet of the video that came next before.
 * NULL is the end of the input. */
int fingerprint_check_packet(Fingerprint *print, const AVPacket *packet);
void fingerprint_note_seek(Fingerprint *print);

/* Reads an input of many files again, from its start, and fails if it has changed. */
int fingerprint_check_many_files(Fingerprint *print, Pipeline *pipeline);

void fingerprint_free(Fingerprint *print);
