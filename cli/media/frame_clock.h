/* Translates between a stream's timestamps and an encoder's. Encoders write their clock into their
 * headers as the frame rate, and spend bits by it, so theirs has one tick for each frame. Packets
 * then get back the exact times of their frames, and the durations, which most encoders lose. */
#pragma once

#include <libavcodec/packet.h>

typedef struct FrameTime {
    int64_t tick;          /* the encoder's */
    int64_t pts, duration; /* the stream's */
    int is_pending;        /* its packet has not come back */
} FrameTime;

/* Zero it, and fill in the first two. */
typedef struct FrameClock {
    AVRational stream_base, encoder_base;
    FrameTime *frames; /* in order: those that a packet may yet refer to, and always the latest */
    int count, pending_count;
} FrameClock;

/* INT64_MIN if there is none. */
int64_t frame_clock_last_pts(const FrameClock *clock);
/* INT64_MAX if there is none. */
int64_t frame_clock_first_pending_pts(const FrameClock *clock);

/* Takes a frame that is later than the last, and gives its time for the encoder. */
int frame_clock_add(FrameClock *clock, int64_t pts, int64_t duration, int64_t *tick);

/* Moves a packet from the encoder's times to the stream's. */
void frame_clock_restore(FrameClock *clock, AVPacket *packet);

void frame_clock_free(FrameClock *clock);
