/* Chooses the cuts, and the key frame to decode each segment from. Any cuts give the right frames,
 * so the packets' word is enough, and only -frames needs the decoder. */
#include <libavutil/avstring.h>
#include <math.h>

#include "base/message.h"
#include "base/signals.h"
#include "segments/long_job.h"
#include "segments/times.h"

enum { MAX_REORDERING = 32 }; /* packets */

typedef struct Scan {
    Input *input;
    Decoder *decoder;
    AVRational time_base;
    TimeWindow window; /* what is kept, in the time base */
    Times packets;     /* in the order stored */
    Times key_times, key_sizes;
    int64_t latest;
    int is_regular; /* each packet has its frame's timestamp, wherever reading starts */
    int is_reordered, has_passed_end;

    int64_t frames_left; /* of -frames */
    Times frames;        /* as decoded, with no step back */
} Scan;

static int has_honest_key_frames(enum AVCodecID id)
{
    const AVCodecDescriptor *kind = avcodec_descriptor_get(id);
    return kind && (kind->props & AV_CODEC_PROP_INTRA_ONLY ||
                    av_match_name(kind->name, "h264,hevc,vvc,av1,vp8,vp9,mpeg1video,mpeg2video,"
                                              "mpeg4,vc1,wmv3,theora,ffv1,png"));
}

static int64_t likely_time(const Scan *scan, const AVPacket *packet)
{
    const int64_t stated = packet->pts != AV_NOPTS_VALUE ? packet->pts : packet->dts;
    if (stated != AV_NOPTS_VALUE && !scan->decoder->retimes)
        return stated;
    return av_rescale_q(scan->packets.count, av_inv_q(scan->decoder->rate), scan->time_base) -
           time_to_ticks(scan->input->origin, scan->time_base);
}

static int see_packet(Scan *scan, const AVPacket *packet)
{
    if (packet->flags & AV_PKT_FLAG_DISCARD || !packet->size)
        return STATUS_OK;
    const int64_t time = likely_time(scan, packet);
    const int earlier = scan->packets.count - MAX_REORDERING;
    if (packet->pts == AV_NOPTS_VALUE || scan->input->jumps ||
        (earlier >= 0 && time <= scan->packets.items[earlier]))
        scan->is_regular = 0;
    scan->is_reordered |= time < scan->latest;
    if (packet->flags & AV_PKT_FLAG_KEY && time > scan->latest && scan->packets.count) {
        TRY(times_add(&scan->key_times, time));
        TRY(times_add(&scan->key_sizes, packet->size));
    }
    scan->latest = FFMAX(scan->latest, time);
    scan->has_passed_end |= earlier >= 0 && scan->packets.items[earlier] >= scan->window.end;
    return times_add(&scan->packets, time);
}

/* A FrameSink, which counts as the chain's gates will. */
static int see_frame(void *opaque, AVFrame *frame)
{
    Scan *scan = opaque;
    const Times *frames = &scan->frames;
    const int64_t time = frame->pts, last = frames->count ? frames->items[frames->count - 1] : time;
    av_frame_unref(frame);
    if (time >= scan->window.end)
        scan->frames_left = 0;
    if (!scan->frames_left || (time < scan->window.start && last >= scan->window.start))
        return STATUS_OK;
    scan->frames_left -= time >= scan->window.start;
    return times_add(&scan->frames, FFMAX(time, last));
}

static int read_through(Scan *scan, AVPacket *packet, int decodes)
{
    Input *input = scan->input;
    if (!scan->decoder->retimes)
        input_seek(input);
    while (!input->ended && (decodes ? scan->frames_left : !scan->has_passed_end)) {
        TRY(input_read(input, packet));
        const int is_video = !input->ended && packet->stream_index == scan->decoder->stream->index;
        if (is_video)
            TRY(see_packet(scan, packet));
        if (decodes && (is_video || input->ended))
            TRY(decoder_send(scan->decoder, is_video ? packet : NULL, see_frame, scan));
        av_packet_unref(packet);
    }
    times_sort(&scan->packets);
    for (int i = 1; i < scan->packets.count; i++)
        scan->is_regular &= scan->packets.items[i] != scan->packets.items[i - 1];
    /* Decoding times that pose as timestamps: the decoder finds that out only as it goes. */
    if (scan->decoder->stream->codecpar->video_delay && !scan->is_reordered)
        scan->is_regular = 0;
    return signals_caught() ? STATUS_FAILED : STATUS_OK;
}

static int add_segment(Cuts *cuts, const Scan *scan, int64_t start, int64_t first_needed)
{
    if (cuts->count == MAX_SEGMENTS)
        return FAIL("%s would have more than %d segments; raise -segment_seconds",
                    scan->input->name, MAX_SEGMENTS);
    Segment segment = {.start = start};
    const int key = times_before(&scan->key_times, av_sat_add64(first_needed, 1)) - 1;
    if (scan->is_regular && key >= 0) {
        segment.key_time = scan->key_times.items[key];
        segment.key_size = scan->key_sizes.items[key];
        segment.key_lead =
            times_before(&scan->packets, start) - times_before(&scan->packets, segment.key_time);
    }
    return av_dynarray2_add((void **)&cuts->segments, &cuts->count, sizeof segment,
                            (const uint8_t *)&segment)
               ? STATUS_OK
               : OUT_OF_MEMORY();
}

/* Whether every packet is within a tenth of a frame of its place at the stream's frame rate. */
static int is_evenly_spaced(const Scan *scan)
{
    const Times *packets = &scan->packets;
    const double period = av_q2d(av_inv_q(av_mul_q(scan->decoder->rate, scan->time_base)));
    for (int i = 1; i < packets->count; i++)
        if (!(fabs((double)av_sat_sub64(packets->items[i], packets->items[0]) / period - i) < 0.1))
            return 0;
    return scan->is_regular && !scan->input->damage;
}

static int cut(LongJob *self, const Scan *scan, const Times *times)
{
    Cuts *cuts = &self->manifest.cuts;
    const int64_t length = FFMAX(time_to_ticks(self->segment_length, scan->time_base), 1);
    const int first = times_before(times, scan->window.start);
    const int end = times_before(times, scan->window.end);
    if (first >= end)
        return FAIL("there are no frames to work on; check %s, -ss, -t and -frames",
                    scan->input->name);
    for (int i = first; i < end; i++) {
        const int64_t time = times->items[i];
        if (i == first || av_sat_sub64(time, cuts->segments[cuts->count - 1].start) >= length)
            TRY(add_segment(cuts, scan, time, times->items[FFMAX(i - self->likely_lead, 0)]));
        cuts->segments[cuts->count - 1].frames++;
    }
    return STATUS_OK;
}

int plan_cuts(LongJob *self)
{
    Input *input = &self->pipeline.sources->input;
    Decoder *decoder = &self->pipeline.feeds->decoder;
    Cuts *cuts = &self->manifest.cuts;
    const TimeWindow kept = kept_of_input(self->job->outputs);
    cuts->time_base = decoder->retimes ? av_inv_q(decoder->rate) : decoder->stream->time_base;
    cuts->last_is_counted = self->job->outputs[0].max_frames != INT64_MAX;
    Scan scan = {
        .input = input,
        .decoder = decoder,
        .time_base = cuts->time_base,
        .window = {time_to_ticks(FFMAX(kept.start, input->window.start), cuts->time_base),
                   time_to_ticks(FFMIN(kept.end, input->window.end), cuts->time_base)},
        .latest = INT64_MIN,
        .is_regular = !decoder->retimes && !(input->file->iformat->flags & AVFMT_NOTIMESTAMPS) &&
                      has_honest_key_frames(decoder->codec->codec_id),
        .frames_left = self->job->outputs[0].max_frames,
    };
    AVPacket *packet = av_packet_alloc();
    int status = packet ? read_through(&scan, packet, cuts->last_is_counted) : OUT_OF_MEMORY();
    if (status == STATUS_OK)
        status = cut(self, &scan, cuts->last_is_counted ? &scan.frames : &scan.packets);
    cuts->is_even = is_evenly_spaced(&scan);
    av_packet_free(&packet);
    av_free(scan.packets.items);
    av_free(scan.key_times.items);
    av_free(scan.key_sizes.items);
    av_free(scan.frames.items);
    return status;
}
