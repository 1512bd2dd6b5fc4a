/* What a job's callbacks would do, as a description. An executor on another device can follow it
 * there: frames then travel as their own small samples, and state does not travel at all. Any
 * executor may ignore it and use the callbacks, so long as it always does for a job with state. */
#pragma once

#include "base/ports.h"
#include "base/resident.h"

/* One channel of an input: a channel of a frame of the window, or, where `frame` is -1, the ramp
 * value + x * per_x + y * per_y. */
typedef struct ChannelFeed {
    int frame, channel;
    float value, per_x, per_y;
} ChannelFeed;

typedef struct DirectJob {
    /* See picture/tile_planes.h. NULL: inputs other than state are read by the callback. */
    const struct TilePlanes *planes;
    /* Takes the job's `opaque`. State that is not carried is a ramp of zeros. */
    ChannelFeed (*feed)(void *opaque, int input, int channel);

    /* Channel c of the result is channel first_channel + c * channel_step of this output. */
    int picture_output, first_channel, channel_step;

    Resident *state;              /* NULL if none is carried */
    bool starts_state;            /* from zeros */
    int state_outputs[MAX_PORTS]; /* for each input, the output that comes back to it, or -1 */
} DirectJob;
