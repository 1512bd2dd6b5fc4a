/* Packets on their way from a thread that must not wait to one that may be held up. Thread-safe. */
#pragma once

#include <libavcodec/packet.h>
#include <libavutil/fifo.h>
#include <pthread.h>

/* Zeroed, it is closed. */
typedef struct Inbox {
    pthread_mutex_t lock;
    AVFifo *packets; /* of AVPacket *, oldest first */
} Inbox;

int inbox_open(Inbox *inbox);

/* Takes what the packet holds. */
int inbox_add(Inbox *inbox, AVPacket *packet);

/* The oldest packet, for the caller to free; NULL if there is none, or the inbox is closed. */
AVPacket *inbox_take(Inbox *inbox);

void inbox_close(Inbox *inbox);
