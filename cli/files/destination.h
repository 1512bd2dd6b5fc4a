/* Writes a file so that a failure leaves the old one as it was: the data goes to a hidden file
 * beside it, which takes its name at the end. A symbolic link is followed, not replaced. Devices,
 * FIFOs, standard output and other protocols are written directly. */
#pragma once

#include <libavformat/avio.h>

/* Zeroed, it is closed. */
typedef struct Destination {
    /* May be set first. The file is then synced before it takes its name, and is made in this
     * folder if it is to end up in or beside it: a kill then strands nothing elsewhere. */
    const char *workshop;
    /* May be set first. After SIGINT or SIGTERM the file is incomplete, and then does not replace
     * an old one, but gets ".partial" added to its name. */
    int spares_old_file;
    char *name;
    char *url;                 /* for FFmpeg to write to */
    char *target, *unfinished; /* paths; NULL when writing directly */
    char *old;                 /* during destinations_commit, the hidden name of what was there */
    AVIOContext *io;           /* after destination_open */
    int is_borrowed;           /* `io` is that of a report on a whole folder... */
    int is_continued; /* ...and an earlier file's job has had it, so any heading is there */
} Destination;

/* Settles `url`, and creates the hidden file. "-" is standard output. */
int destination_reserve(Destination *destination, const char *name);

/* destination_reserve, then opens `io`. */
int destination_open(Destination *destination, const char *name);

/* destination_open, for lines that tell of the input's frames. Between the two calls below, each
 * such file is opened once and goes on from one job to the next; only one job may run at a time. */
int destination_open_report(Destination *destination, const char *name);
void reports_begin(void);
int reports_end(int keep);

/* Closes `io` if it is open, and gives the file its name. */
int destination_commit(Destination *destination);

/* Zeroed, it is empty. */
typedef struct DestinationList {
    Destination **items;
    int count;
} DestinationList;

int destinations_add(DestinationList *list, Destination *destination);

/* Commits all of them, or leaves every name as it was. Does nothing but empty the list unless
 * `status`, which it then gives back, is STATUS_OK. */
int destinations_commit(DestinationList *list, int status);

/* Removes a file that was not committed. */
void destination_close(Destination *destination);

/* Makes the entries of the folder that holds `path` outlast a power cut, where that can be done. */
void sync_folder_of(const char *path);

/* Whether a path stands for an open file, as /dev/stdout does. That may lead to a regular file, but
 * its opener holds on to that very file. */
int names_descriptor(const char *path);

/* Reports an AVERROR from writing to `name`, with what to do about it. */
int fail_to_write(const char *name, int error);
