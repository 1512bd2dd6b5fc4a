/* Whether a decoder that was started in the middle of a file gives the frames that it would have
 * given anyway. A packet marked as a key frame may only start a gradual refresh, and FFmpeg 5.1
 * loses H.264 frames after an open GOP's key frame near the end. So every packet must come back as
 * a frame, in order. */
#pragma once

#include <libavcodec/packet.h>
#include <libavutil/frame.h>

typedef enum LandingState {
    LANDING_NONE,    /* decoding began at the start, and there is nothing to doubt */
    LANDING_AWAITED, /* the key frame has not come out yet */
    LANDING_SOUND,
    LANDING_FAILED,
} LandingState;

enum { MAX_FRAMES_IN_DECODER = 256 };

typedef struct Landing {
    LandingState state;
    int64_t key_time;
    int64_t due[MAX_FRAMES_IN_DECODER]; /* the timestamps that went in and have not come out */
    int due_count;
} Landing;

/* The next packet is the key frame's. */
void landing_begin(Landing *landing, int64_t key_time);

void landing_see_packet(Landing *landing, const AVPacket *packet);

/* Tells whether the frame can be used. */
int landing_see_frame(Landing *landing, const AVFrame *frame);

/* The decoder has given its last frame. */
void landing_see_end(Landing *landing);
