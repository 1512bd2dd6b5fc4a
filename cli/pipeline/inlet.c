/* The way from a decoded stream into the graph. */
#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>

#include "base/message.h"
#include "media/colours.h"
#include "media/hardware/frames.h"
#include "pipeline/pipeline.h"

static int index_of(const Inlet *inlet)
{
    return (int)(inlet - inlet->pipeline->inlets);
}

/* A ChainSink. */
static int enter(void *opaque, AVFrame *frame, AVRational rate, int *enough)
{
    const Inlet *inlet = opaque;
    Mesh *mesh = inlet->pipeline->mesh;
    int status;
    if (frame) {
        if (inlet->feed->decoder.matrix_was_guessed && inlet->pipeline->untagged_matrix &&
            is_yuv(software_format(frame)))
            frame->colorspace = inlet->pipeline->untagged_matrix;
        status = mesh_send(mesh, index_of(inlet), frame, rate);
    } else {
        AVFrame *like = av_frame_alloc();
        status = like ? feed_describe(inlet->feed, like) : OUT_OF_MEMORY();
        if (status == STATUS_OK)
            status = mesh_end(mesh, index_of(inlet), like, feed_rate(inlet->feed));
        av_frame_free(&like);
    }
    *enough = !inlet_is_wanted(inlet);
    return status;
}

int inlet_is_wanted(const Inlet *inlet)
{
    return mesh_wants(inlet->pipeline->mesh, index_of(inlet));
}

int inlet_create(Inlet *inlet, int counts_input)
{
    if (inlet->feed->type == AVMEDIA_TYPE_AUDIO)
        return STATUS_OK;
    const Job *job = inlet->pipeline->job;
    const ChainPlan plan = {
        &(Chain){0},
        .deinterlacing = {job->deinterlacing.is_on, 0, job->deinterlacing.keeps_fields},
        .turns_upright = !inlet->feed->source->input.config->keep_rotation,
        .counts_input = counts_input,
        .sink = enter,
        .opaque = inlet,
    };
    inlet->runner.context = inlet->pipeline->context;
    return runner_create(&inlet->runner, &plan);
}

int inlet_open(Inlet *inlet)
{
    TimeWindow window = inlet->feed->source->input.window;
    if (inlet->feed->type == AVMEDIA_TYPE_SUBTITLE) /* a cue may have begun before */
        window.start = INT64_MIN;
    return inlet->runner.first ? runner_open(&inlet->runner, window) : STATUS_OK;
}

static int open_trimmer(Inlet *inlet, const AVFrame *frame)
{
    if (!inlet->sound)
        TRY(frame_describe(&inlet->sound, frame));
    const AVFrame *first = inlet->sound;
    AVBPrint text;
    av_bprint_init(&text, 0, AV_BPRINT_SIZE_AUTOMATIC);
    print_sound_trim(&text, inlet->feed->source->input.window);
    av_bprintf(&text, "aformat=sample_fmts=%s:sample_rates=%d:channel_layouts=",
               av_get_sample_fmt_name(first->format), first->sample_rate);
    av_channel_layout_describe_bprint(&first->ch_layout, &text);
    return graph_open(&inlet->trimmer, &(GraphSettings){.text = text.str, .threads = 1}, frame);
}

static int send_sound(Inlet *inlet, AVFrame *frame)
{
    if (!graph_fits(&inlet->trimmer, frame))
        TRY(open_trimmer(inlet, frame));
    int enough = 0, result = av_buffersrc_add_frame(inlet->trimmer.source, frame);
    while (result >= 0 && !enough &&
           (result = av_buffersink_get_frame(inlet->trimmer.sink, frame)) >= 0) {
        frame->time_base = av_buffersink_get_time_base(inlet->trimmer.sink);
        TRY(enter(inlet, frame, feed_rate(inlet->feed), &enough));
    }
    if (result == AVERROR_EOF)
        return inlet_send(inlet, NULL);
    return result >= 0 || result == AVERROR(EAGAIN)
               ? STATUS_OK
               : FAIL("cannot pass on the sound of %s: %s", inlet->feed->source->input.name,
                      av_err2str(result));
}

int inlet_send(Inlet *inlet, AVFrame *frame)
{
    if (inlet->runner.first)
        return frame ? runner_send(&inlet->runner, frame, feed_rate(inlet->feed))
                     : runner_finish(&inlet->runner);
    if (!frame && inlet->sound) /* the decoder may still be at work, and is not asked */
        return mesh_end(inlet->pipeline->mesh, index_of(inlet), inlet->sound,
                        feed_rate(inlet->feed));
    return frame ? send_sound(inlet, frame) : enter(inlet, NULL, feed_rate(inlet->feed), &(int){0});
}

void inlet_close(Inlet *inlet)
{
    runner_close(&inlet->runner);
    graph_close(&inlet->trimmer);
    av_frame_free(&inlet->sound);
}
