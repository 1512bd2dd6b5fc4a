/* A queue of packets of any length, in bounded memory: what does not fit goes to a file that has no
 * name. One thread at a time. */
#pragma once

#include <libavcodec/packet.h>
#include <libavutil/fifo.h>
#include <stdio.h>

/* Zeroed, it is empty. */
typedef struct Backlog {
    AVFifo *first; /* of AVPacket *: the oldest packets */
    int64_t bytes; /* that those take */
    FILE *file;    /* the rest */
    int64_t read_at, write_at;
} Backlog;

/* Leaves the packet empty. A file, if one is needed, is made beside `neighbour`, or for NULL in the
 * system's folder for temporary files. */
int backlog_add(Backlog *backlog, AVPacket *packet, const char *neighbour);

/* Whether the next packet would go to the file. */
int backlog_is_full(const Backlog *backlog);

/* The oldest packet, or NULL. */
const AVPacket *backlog_peek(const Backlog *backlog);

/* Removes the oldest packet, which the caller frees even after a failure. */
int backlog_take(Backlog *backlog, AVPacket **packet);

void backlog_free(Backlog *backlog);
