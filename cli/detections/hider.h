/* Hides every detected object in a stream of frames, and its likely place in the frames where it
 * was missed: just before its track begins, in the track's gaps, and just after it ends.
 *
 * That takes a look ahead, so frames come out some time after they go in. */
#pragma once

#include <libavutil/frame.h>

typedef struct HidingRules {
    double margin; /* on each side, as a share of the box */
    int hold;      /* frames before and after a track; 0 hides only what each frame has */
    int every;     /* how often the detector runs */
    /* A box that scores less only shows where a known track is. It is hidden, and then removed. */
    float confidence;
} HidingRules;

/* How many frames are held back. As many before a frame can bear on it too. */
int64_t hiding_reach(const HidingRules *rules);

/* Set the rules, and zero the rest. */
typedef struct Hider {
    HidingRules rules;
    struct AVFifo *frames;
    int64_t added, taken; /* frames */
    struct Trail *trails; /* by track */
    int trail_count;
} Hider;

/* Takes what the frame holds. Its pixel format must be one that canvas_takes. */
int hider_add(Hider *hider, AVFrame *frame);

/* Sets *frame, for the caller to free, to the oldest frame with its objects hidden; or to NULL if
 * that must wait for later ones. With `is_end`, none will come. */
int hider_take(Hider *hider, int is_end, AVFrame **frame);

/* Drops all frames and tracks. The hider can be used again. */
void hider_clear(Hider *hider);
