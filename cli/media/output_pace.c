/* How far the streams of an output have got, and which input should be read next. */
#include "media/output.h"

#define SECONDS(count) ((count) * (int64_t)AV_TIME_BASE)

static int64_t time_of(const Track *track)
{
    return track->is_retimed ? track->reached : track->read_until;
}

Inflow *output_inflow(const Output *output, const Input *input)
{
    for (int i = 0; i < output->inflow_count; i++)
        if (output->inflows[i].input == input)
            return &output->inflows[i];
    return NULL;
}

int output_needs_packets(const Output *output, const Input *input)
{
    const Inflow *inflow = output_inflow(output, input);
    for (int i = 0; i < output->track_count; i++) {
        const Track *track = &output->tracks[i];
        if (track->inflow != inflow || !track->has_packets || track->has_ended)
            continue;
        /* A stream that has ended early, or is silent, says nothing: the others tell the time. */
        const int64_t lag = SECONDS(track->from.type == AVMEDIA_TYPE_AUDIO ? 10 : 1);
        const int64_t end = FFMIN(inflow->window.end, track->is_retimed ? INT64_MAX : output->end);
        if (time_of(track) < output->end && track->read_until < end &&
            inflow->read_until < av_sat_add64(end, lag))
            return 1;
    }
    return 0;
}

/* Made video sets the pace. Without any, the stream from elsewhere that is furthest behind does. */
static int64_t pace_for(const Output *output, const Inflow *inflow)
{
    int has_video = 0;
    int64_t video = INT64_MIN, others = INT64_MAX;
    for (int i = 0; i < output->track_count; i++) {
        const Track *track = &output->tracks[i];
        if (track->has_ended || track->inflow == inflow || !track->is_continuous)
            continue;
        if (track->is_made && track->from.type == AVMEDIA_TYPE_VIDEO) {
            has_video = 1;
            video = FFMAX(video, track->reached);
        } else {
            others = FFMIN(others, track->is_made || track->is_retimed ? track->reached
                                                                       : track->inflow->read_until);
        }
        if (track->is_made && output->ends_at_shortest)
            video = FFMAX(video, track->reached);
    }
    return has_video ? video : FFMAX(others, video);
}

InputDemand output_demand(const Output *output, const Input *input)
{
    const Inflow *inflow = output_inflow(output, input);
    if (!inflow)
        return DEMAND_NEVER;
    int64_t pace = pace_for(output, inflow);
    /* A microphone cannot wait for the first frame. */
    if (input->is_live && !output->is_simple)
        pace = av_sat_add64(FFMAX(pace, 0), SECONDS(10));
    InputDemand demand = DEMAND_NEVER;
    for (int i = 0; i < output->track_count; i++) {
        const Track *track = &output->tracks[i];
        if (track->inflow != inflow || !track->has_packets || track->has_ended)
            continue;
        if ((track->is_retimed ? track->reached : inflow->read_until) <= pace)
            return DEMAND_NOW;
        demand = DEMAND_LATER;
    }
    return demand;
}

int64_t output_horizon(const Output *output, const Track *track)
{
    int64_t horizon = INT64_MAX;
    for (int i = 0; i < output->track_count; i++)
        if (&output->tracks[i] != track && output->tracks[i].is_continuous)
            horizon = FFMIN(horizon, output->tracks[i].reached);
    return horizon;
}

static void lower(atomic_llong *time, long long to)
{
    for (long long old = *time; to < old && !atomic_compare_exchange_weak(time, &old, to);)
        continue;
}

void output_cut(Output *output, int64_t time)
{
    lower(&output->end, time);
}

void output_note_end(Track *track)
{
    if (track->output->ends_at_shortest && track->is_continuous) {
        lower(&track->output->shortest_end, track->reached);
        output_cut(track->output, track->reached);
    }
}
