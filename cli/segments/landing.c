#include "segments/landing.h"

static int is_watching(const Landing *landing)
{
    return landing->state == LANDING_AWAITED || landing->state == LANDING_SOUND;
}

void landing_begin(Landing *landing, int64_t key_time)
{
    *landing = (Landing){.state = LANDING_AWAITED, .key_time = key_time};
}

void landing_see_packet(Landing *landing, const AVPacket *packet)
{
    if (!is_watching(landing) || packet->pts < landing->key_time || !packet->size ||
        packet->flags & AV_PKT_FLAG_DISCARD)
        return;
    if (landing->due_count == MAX_FRAMES_IN_DECODER)
        landing->state = LANDING_FAILED;
    else
        landing->due[landing->due_count++] = packet->pts;
}

static int take_if_next(Landing *landing, int64_t time)
{
    int next = 0;
    for (int i = 1; i < landing->due_count; i++)
        if (landing->due[i] < landing->due[next])
            next = i;
    if (!landing->due_count || landing->due[next] != time)
        return 0;
    landing->due[next] = landing->due[--landing->due_count];
    return 1;
}

static int stands_alone(const AVFrame *frame)
{
    return (frame->pict_type == AV_PICTURE_TYPE_I || frame->pict_type == AV_PICTURE_TYPE_NONE) &&
           !frame->decode_error_flags && !(frame->flags & AV_FRAME_FLAG_CORRUPT);
}

int landing_see_frame(Landing *landing, const AVFrame *frame)
{
    const int is_first = landing->state == LANDING_AWAITED;
    if (!is_watching(landing))
        return landing->state == LANDING_NONE;
    if (is_first && frame->pts < landing->key_time)
        return 0; /* an open GOP's leading frames, which lack their references */
    const int is_sound = take_if_next(landing, frame->pts) && (!is_first || stands_alone(frame));
    landing->state = is_sound ? LANDING_SOUND : LANDING_FAILED;
    return is_sound;
}

void landing_see_end(Landing *landing)
{
    if (is_watching(landing) && landing->due_count)
        landing->state = LANDING_FAILED;
}
