/* What the writer of a made stream does. */
#include "base/message.h"
#include "base/signals.h"
#include "pipeline/pipeline.h"

int write_encoded(void *opaque, AVPacket *packet)
{
    const Rendition *rendition = opaque;
    rendition->pipeline->summary.bytes_out += packet->size;
    return output_write_video(rendition->track, packet);
}

static int start_video(Rendition *rendition, const AVFrame *first, AVRational rate)
{
    const StreamFeed *feed = rendition->main_feed;
    const VideoSource source = {rendition->runner.context.matrix,
                                !feed || feed->decoder.matrix_was_guessed,
                                feed && feed->source->input.is_live};
    TRY(encoder_open(&rendition->encoder, first, rate, source));
    TRY(encoder_describe(&rendition->encoder, first, rendition->track->to));
    return output_describe_video(rendition->track);
}

static int write_video(Rendition *rendition, AVFrame *frame, int is_first)
{
    const Job *job = rendition->pipeline->job;
    Summary *summary = &rendition->pipeline->summary;
    const int is_main = rendition == rendition->pipeline->main_rendition;
    for (int i = 0; is_main && i < job->observer_count; i++)
        if (job->observers[i].frame)
            TRY(job->observers[i].frame(job->observers[i].opaque, frame));
    if (rendition->track) {
        if (is_first)
            TRY(start_video(rendition, frame, rendition->rate));
        TRY(encoder_send(&rendition->encoder, frame));
    }
    if (is_main)
        summary->frames_out =
            rendition->track ? rendition->encoder.frames : summary->frames_out + 1;
    return STATUS_OK;
}

static int write_sound(Rendition *rendition, AVFrame *frame, int is_first)
{
    if (is_first)
        TRY(output_describe_sound(rendition->track, frame));
    return output_write_sound(rendition->track, frame);
}

/* A stream with no frames is still in the file. */
static int describe_empty(Rendition *rendition, AVFrame *frame)
{
    const AVFrame *like = frame;
    AVRational rate = rendition->rate.num ? rendition->rate : (AVRational){25, 1};
    if (rendition->feed) {
        TRY(feed_describe(rendition->feed, frame));
        rate = feed_rate(rendition->feed);
    } else {
        like = mesh_output_like(rendition->pipeline->mesh, rendition->outlet);
    }
    return rendition->type == AVMEDIA_TYPE_VIDEO ? start_video(rendition, like, rate)
                                                 : output_describe_sound(rendition->track, like);
}

/* After a signal, what the encoder holds is worth half a second. */
static int is_out_of_time(void)
{
    return signals_age() > AV_TIME_BASE / 2;
}

static int end_video(Rendition *rendition)
{
    const OutputConfig *config = rendition->config;
    Encoder *encoder = &rendition->encoder;
    TRY(encoder_finish(encoder, is_out_of_time));
    if (is_out_of_time() && rendition == rendition->pipeline->main_rendition)
        rendition->pipeline->summary.frames_out -= encoder->clock.pending_count;
    const int is_cut = signals_caught() || (config->shortest && config->is_simple) ||
                       (encoder->frames + encoder->dropped >= config->max_frames &&
                        rendition->track->is_continuous);
    return output_end_made(rendition->track, is_cut ? encoder->end : INT64_MAX);
}

int write_rendition(void *part, AVFrame *frame, av_unused AVPacket *packet)
{
    Rendition *rendition = part;
    Pipeline *pipeline = rendition->pipeline;
    const int is_video = rendition->type == AVMEDIA_TYPE_VIDEO;
    int has_frames = 0;
    QueueEvent event;
    for (; (event = queue_pop(&rendition->filtered, frame)) == QUEUE_FRAME; has_frames = 1) {
        const int64_t end = frame_end_time(frame);
        TRY((is_video ? write_video : write_sound)(rendition, frame, !has_frames));
        av_frame_unref(frame);
        if (rendition == pipeline->main_rendition)
            pipeline->summary.time_out = end;
    }
    if (!rendition->track || (event != QUEUE_ENDED && !has_frames) || pipeline->status != STATUS_OK)
        return STATUS_OK;
    if (!has_frames)
        TRY(describe_empty(rendition, frame));
    TRY(is_video ? end_video(rendition) : output_end_made(rendition->track, INT64_MAX));
    pipeline_note_advance(pipeline);
    return STATUS_OK;
}
