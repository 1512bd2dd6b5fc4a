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
                frame && packet ? thread->work(thread->pipeline, frame, packet) : OUT_OF_MEMORY());
    av_frame_free(&frame);
    av_packet_free(&packet);
    thread->ended = 1;
    signals_wake();
    return NULL;
}

static void start(Pipeline *pipeline, Thread *thread, Work work)
{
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

/* Waits until a thread ends, a thread fails or a signal comes. */
static void watch(Pipeline *pipeline, const Thread *thread)
{
    while (!thread->ended && pipeline->status == STATUS_OK && !signals_caught())
        signals_wait(progress_update(&pipeline->progress));
}

/* A thread that writes to a pipe may wait for ever; a signal must still end the process. */
static void leave_if_stuck(const Pipeline *pipeline)
{
    const Muxer *muxer = &pipeline->output.muxer;
    if (signals_age() > PIPE_PATIENCE && !muxer->destination.unfinished && !muxer->open_file)
        _exit(128 + signals_caught());
}

static void stop_reader(Pipeline *pipeline)
{
    pipeline->input.stop = 1;
    queue_abandon(&pipeline->decoded);
    queue_abandon(&pipeline->video_written);
    /* Repeated, since a nudge is lost if it comes just before the thread starts to wait. */
    while (!pipeline->reader.ended) {
        if (pipeline->input.is_live)
            signals_nudge(pipeline->reader.id);
        signals_wait(NUDGE_PERIOD);
        leave_if_stuck(pipeline);
    }
    join(&pipeline->reader);
}

static void stop_writer(Pipeline *pipeline)
{
    queue_abandon(&pipeline->filtered);
    while (!pipeline->writer.ended) {
        signals_wait(signals_caught() ? NUDGE_PERIOD : -1);
        leave_if_stuck(pipeline);
    }
    join(&pipeline->writer);
}

int pipeline_run(Pipeline *pipeline, Work read, Work write)
{
    start(pipeline, &pipeline->filter, filter_frames);
    start(pipeline, &pipeline->reader, read);
    start(pipeline, &pipeline->writer, write);

    watch(pipeline, &pipeline->writer);
    if (pipeline->writer.ended && pipeline->status == STATUS_OK && pipeline->output.muxer.started &&
        output_wants_more(&pipeline->output)) {
        queue_end(&pipeline->video_written);
        watch(pipeline, &pipeline->reader);
    }
    queue_abandon(&pipeline->filtered);
    stop_reader(pipeline);
    stop_writer(pipeline);
    pipeline->input.stop = 0;
    while (!pipeline->filter.ended && !signals_caught())
        signals_wait(-1);
    if (pipeline->filter.ended)
        join(&pipeline->filter);
    return pipeline->status;
}
