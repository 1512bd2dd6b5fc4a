/* What the reader, filter and writer threads do. */
#include "base/message.h"
#include "base/signals.h"
#include "media/compat.h"
#include "media/hardware/frames.h"
#include "pipeline/pipeline.h"

static int has_output(const Pipeline *pipeline)
{
    return pipeline->job->outputs[0].file.name != NULL;
}

static int take_decoded(void *opaque, AVFrame *frame)
{
    Pipeline *pipeline = opaque;
    pipeline->video_is_wanted = queue_push(&pipeline->decoded, frame);
    return STATUS_OK;
}

int check_damage(const Pipeline *pipeline)
{
    if (pipeline->job->fail_on_damage && pipeline->input.damage && !signals_caught())
        return FAIL("%s is damaged or truncated; without -xerror, the damage is skipped",
                    pipeline->input.name);
    return STATUS_OK;
}

static int read_packet(Pipeline *pipeline, AVPacket *packet)
{
    Input *input = &pipeline->input;
    TRY(input_read(input, packet));
    if (pipeline->video_is_wanted &&
        (input->ended || packet->stream_index == pipeline->decoder.stream->index))
        TRY(decoder_send(&pipeline->decoder, input->ended ? NULL : packet, take_decoded, pipeline));
    if (!input->ended && has_output(pipeline))
        TRY(output_route(&pipeline->output, packet));
    av_packet_unref(packet);
    return check_damage(pipeline);
}

int read_input(Pipeline *pipeline, AVFrame *frame, AVPacket *packet)
{
    const Input *input = &pipeline->input;
    pipeline->video_is_wanted = 1;
    while (pipeline->video_is_wanted && !input->ended)
        TRY(read_packet(pipeline, packet));
    if (!pipeline->decoder.frames && (input->damage || input->watchdog.has_given_up) &&
        !input->stop && !signals_caught())
        return input_fail_to_decode(input, pipeline->decoder.stream);
    queue_end(&pipeline->decoded);

    /* How much more of the other streams is needed depends on where the video ended. */
    if (!has_output(pipeline) || queue_pop(&pipeline->video_written, frame) != QUEUE_ENDED)
        return STATUS_OK;
    while (!input->ended && output_wants_more(&pipeline->output))
        TRY(read_packet(pipeline, packet));
    return STATUS_OK;
}

void wake_filter(void *pipeline)
{
    queue_wake(&((Pipeline *)pipeline)->decoded);
}

int take_filtered(void *opaque, AVFrame *frame, AVRational rate, int *enough)
{
    Pipeline *pipeline = opaque;
    const AVRational slowdown = {pipeline->job->outputs[0].slowdown, 1};
    if (!pipeline->rate.num)
        pipeline->rate = rate.num ? av_div_q(rate, slowdown) : rate;
    if (frame && slowdown.num > 1)
        frame->time_base = av_mul_q(frame->time_base, slowdown);
    if (frame && pipeline->job->observer_count)
        TRY(hardware_download(frame));
    if (frame)
        *enough = !queue_push(&pipeline->filtered, frame);
    else
        queue_end(&pipeline->filtered);
    return STATUS_OK;
}

int filter_frames(Pipeline *pipeline, AVFrame *frame, av_unused AVPacket *packet)
{
    ChainRunner *runner = &pipeline->runner;
    TRY(runner_open(runner, pipeline->input.window));
    while (!runner_is_done(runner)) {
        const QueueEvent event = queue_pop(&pipeline->decoded, frame);
        if (event == QUEUE_ABANDONED)
            break;
        if (event == QUEUE_FRAME)
            TRY(runner_send(runner, frame, pipeline->decoder.rate));
        TRY(event == QUEUE_ENDED ? runner_finish(runner) : runner_poll(runner));
    }
    queue_abandon(&pipeline->decoded);
    return STATUS_OK;
}

static int start_output(Pipeline *pipeline, const AVFrame *first, AVRational rate)
{
    const VideoSource source = {pipeline->runner.context.matrix,
                                pipeline->decoder.matrix_was_guessed, pipeline->input.is_live};
    TRY(encoder_open(&pipeline->encoder, first, rate, source));
    TRY(encoder_describe(&pipeline->encoder, first, pipeline->output.video));
    return output_start(&pipeline->output);
}

static int write_frame(Pipeline *pipeline, AVFrame *frame)
{
    const Job *job = pipeline->job;
    Summary *summary = &pipeline->summary;
    const int64_t end =
        ticks_to_time(av_sat_add64(frame->pts, frame_duration(frame)), frame->time_base);
    for (int i = 0; i < job->observer_count; i++)
        if (job->observers[i].frame)
            TRY(job->observers[i].frame(job->observers[i].opaque, frame));
    if (has_output(pipeline)) {
        if (!summary->frames_out)
            TRY(start_output(pipeline, frame, pipeline->rate));
        TRY(encoder_send(&pipeline->encoder, frame));
    }
    av_frame_unref(frame);
    summary->frames_out = has_output(pipeline) ? pipeline->encoder.frames : summary->frames_out + 1;
    summary->bytes_out = pipeline->encoder.bytes;
    summary->time_out = end;
    return STATUS_OK;
}

/* After a signal, what the encoder holds is worth half a second. */
static int is_out_of_time(void)
{
    return signals_age() > AV_TIME_BASE / 2;
}

static int end_video(Pipeline *pipeline, AVFrame *frame)
{
    const Job *job = pipeline->job;
    Encoder *encoder = &pipeline->encoder;
    if (!encoder->frames) {
        decoder_describe(&pipeline->decoder, frame);
        TRY(start_output(pipeline, frame, pipeline->decoder.rate));
    }
    TRY(encoder_finish(encoder, is_out_of_time));
    pipeline->summary.bytes_out = encoder->bytes;
    if (is_out_of_time())
        pipeline->summary.frames_out -= encoder->clock.pending_count;
    const int is_cut = signals_caught() || job->outputs[0].shortest ||
                       encoder->frames + encoder->dropped >= job->outputs[0].max_frames;
    return output_end_video(&pipeline->output, is_cut ? encoder->end : INT64_MAX);
}

int write_frames(Pipeline *pipeline, AVFrame *frame, av_unused AVPacket *packet)
{
    QueueEvent event;
    while ((event = queue_pop(&pipeline->filtered, frame)) == QUEUE_FRAME)
        TRY(write_frame(pipeline, frame));
    const int has_video = event == QUEUE_ENDED || pipeline->summary.frames_out;
    if (has_output(pipeline) && has_video && pipeline->status == STATUS_OK)
        TRY(end_video(pipeline, frame));
    return STATUS_OK;
}
