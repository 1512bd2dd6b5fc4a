/* Writes a file so that a failure leaves the old one as it was: the data goes to a hidden file
 * beside it, which takes its name at the end. A symbolic link is followed, not replaced. Devices,
 * FIFOs, standard output and other protocols are written directly. */
#pragma once

#include <libavformat/avio.h>

/* Zeroed, it is closed. */
typedef struct Destination {
    char *name;
    char *url;                 /* for FFmpeg to write to */
    char *target, *unfinished; /* paths; NULL when writing directly */
    AVIOContext *io;           /* after destination_open */
} Destination;

/* Settles `url`, and creates the hidden file. "-" is standard output. */
int destination_reserve(Destination *destination, const char *name);

/* destination_reserve, then opens `io`. */
int destination_open(Destination *destination, const char *name);

/* Closes `io` if it is open, and gives the file its name. */
int destination_commit(Destination *destination);

/* Removes a file that was not committed. */
void destination_close(Destination *destination);

/* Reports an AVERROR from writing to `name`, with what to do about it. */
int fail_to_write(const char *name, int error);
