/* Starts the pipeline's threads, watches them and stops them. */
#include <string.h>
#include <unistd.h>

#include "base/message.h"
#include "base/signals.h"
#include "pipeline/pipeline.h"

enum {
    NUDGE_PERIOD = 20000,   /* microseconds */
    PIPE_PATIENCE = 1500000 /* after a signal, for a consumer that has stopped reading */
};

static void note_status(Pipeline *pipeline, int status)
{
    atomic_compare_exchange_strong(&pipeline->status, &(int){STATUS_OK}, status);
}

static void *thread_main(void *opaque)
{
    Thread *thread = opaque;
    message_set_subject(thread->subject);
    AVFrame *frame = av_frame_alloc();
    AVPacket *packet = av_packet_alloc();
    note_status(thread->pipeline,
                frame && packet ? thread->work(thread->part, frame, packet) : OUT_OF_MEMORY());
    av_frame_free(&frame);
    av_packet_free(&packet);
    thread->ended = 1;
    signals_wake();
    return NULL;
}

static void start(Pipeline *pipeline, Thread *thread, Work work, void *part)
{
    thread->part = part;
    thread->pipeline = pipeline;
    thread->work = work;
    thread->subject = message_subject();
    const int error = pthread_create(&thread->id, NULL, thread_main, thread);
    thread->started = !error;
    if (error) {
        thread->ended = 1;
        note_status(pipeline, FAIL("cannot start a thread: %s", strerror(error)));
    }
}

static void join(Thread *thread)
{
    if (thread->started)
        pthread_join(thread->id, NULL);
}

void pipeline_note_advance(Pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->lock);
    pthread_cond_broadcast(&pipeline->advanced);
    pthread_mutex_unlock(&pipeline->lock);
}

/* A reader that nobody needs may be waiting on a pipe, so its end is not waited for. */
static int is_complete(const Pipeline *pipeline)
{
    for (const Rendition *rendition = pipeline->renditions; rendition; rendition = rendition->next)
        if (!rendition->writer.ended)
            return 0;
    for (int i = 0; i < pipeline->source_count; i++)
        for (int j = 0; !pipeline->sources[i].reader.ended && j < pipeline->target_count; j++)
            if (pipeline->targets[j].output.muxer.started &&
                output_needs_packets(&pipeline->targets[j].output, &pipeline->sources[i].input))
                return 0;
    return 1;
}

/* A thread that writes to a pipe may wait for ever; a signal must still end the process. */
static void leave_if_stuck(Pipeline *pipeline)
{
    int has_pipe = 0;
    for (int i = 0; i < pipeline->target_count; i++) {
        const Muxer *muxer = &pipeline->targets[i].output.muxer;
        has_pipe |= !muxer->destination.unfinished && !muxer->open_file;
    }
    if (signals_age() <= PIPE_PATIENCE || !has_pipe)
        return;
    for (int i = 0; i < pipeline->target_count; i++)
        if (pipeline->targets[i].output.muxer.destination.unfinished)
            unlink(pipeline->targets[i].output.muxer.destination.unfinished);
    _exit(128 + signals_caught());
}

static void tell_to_stop(Pipeline *pipeline)
{
    pipeline->is_stopping = 1;
    for (Rendition *rendition = pipeline->renditions; rendition; rendition = rendition->next)
        queue_abandon(&rendition->filtered);
    for (int i = 0; i < pipeline->source_count; i++) {
        pipeline->sources[i].input.stop = 1;
        queue_abandon(&pipeline->sources[i].decoded);
    }
    pipeline_note_advance(pipeline);
}

static void stop_reader(Source *source)
{
    /* Repeated, since a nudge is lost if it comes just before the thread starts to wait. */
    while (!source->reader.ended) {
        if (source->input.is_live)
            signals_nudge(source->reader.id);
        signals_wait(NUDGE_PERIOD);
        leave_if_stuck(source->pipeline);
    }
    join(&source->reader);
}

static void stop_writer(Rendition *rendition)
{
    while (!rendition->writer.ended) {
        signals_wait(signals_caught() ? NUDGE_PERIOD : -1);
        leave_if_stuck(rendition->pipeline);
    }
    join(&rendition->writer);
}

int pipeline_run(Pipeline *pipeline, Work read, Work write)
{
    start(pipeline, &pipeline->filter, filter_frames, pipeline);
    for (int i = 0; i < pipeline->source_count; i++)
        start(pipeline, &pipeline->sources[i].reader, read, &pipeline->sources[i]);
    for (Rendition *rendition = pipeline->renditions; rendition; rendition = rendition->next)
        start(pipeline, &rendition->writer, write, rendition);

    while (!is_complete(pipeline) && pipeline->status == STATUS_OK && !signals_caught())
        signals_wait(progress_update(&pipeline->progress));
    tell_to_stop(pipeline);
    for (int i = 0; i < pipeline->source_count; i++)
        stop_reader(&pipeline->sources[i]);
    for (Rendition *rendition = pipeline->renditions; rendition; rendition = rendition->next)
        stop_writer(rendition);
    for (int i = 0; i < pipeline->source_count; i++)
        pipeline->sources[i].input.stop = 0;
    while (!pipeline->filter.ended && !signals_caught())
        signals_wait(-1);
    if (pipeline->filter.ended)
        join(&pipeline->filter);
    return pipeline->status;
}
