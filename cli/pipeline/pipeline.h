/* A running job: three threads joined by queues, and the main thread, which watches them.
 *
 *   reader: demux, decode -> filter: the chain -> writer: observers, encode, mux
 *        `-------------- the other streams ----------------------------------^ */
#pragma once

#include "graph/runner.h"
#include "media/decoder.h"
#include "media/encoder.h"
#include "media/output.h"
#include "pipeline/job.h"
#include "pipeline/progress.h"
#include "pipeline/queue.h"
#include "pipeline/reports.h"

typedef struct Pipeline Pipeline;

/* What a thread does, with a frame and a packet of its own. */
typedef int (*Work)(Pipeline *pipeline, AVFrame *frame, AVPacket *packet);

typedef struct Thread {
    pthread_t id;
    Pipeline *pipeline;
    Work work;
    const char *subject; /* of its messages */
    int started;
    atomic_int ended;
} Thread;

struct Pipeline {
    Job *job;
    Course *course; /* NULL unless the job is done in segments */
    Input input;
    Selection selection;
    Decoder decoder;
    ChainRunner runner;
    Encoder encoder; /* these two only if the job has an output */
    Output output;

    Thread reader, filter, writer;
    FrameQueue decoded, filtered;
    FrameQueue video_written; /* carries no frames: it ends when the writer has */
    AVRational rate;          /* of the filtered frames; set before the first is queued */
    int video_is_wanted;      /* the reader's own */
    atomic_int status;        /* of the first failure */

    Summary summary;
    Destination summary_file;
    Progress progress;
    DetectionReports reports;
    int open_observers;
};

/* job_run, for a job that is not done in segments. */
int pipeline_run_unbroken(Job *job);

/* In setup.c. Takes a zeroed pipeline; pipeline_end must follow, even if it fails. */
int pipeline_init(Pipeline *pipeline, Job *job);
/* Finds all that can be found wrong without opening a file. */
int pipeline_prepare(Pipeline *pipeline);
int pipeline_open_input(Pipeline *pipeline);
/* Leaves input and decoder as pipeline_open_input did. The reader's thread may call it. */
int pipeline_rewind(Pipeline *pipeline);
/* After a signal, ends the process instead. */
void pipeline_end(Pipeline *pipeline);

/* Fails if the input has shown damage and -xerror was given. */
int check_damage(const Pipeline *pipeline);
/* The closing words on a job that did not fail. */
void pipeline_report(const Pipeline *pipeline);

/* The work of the three threads. */
int read_input(Pipeline *pipeline, AVFrame *frame, AVPacket *packet);
int filter_frames(Pipeline *pipeline, AVFrame *frame, AVPacket *packet);
int write_frames(Pipeline *pipeline, AVFrame *frame, AVPacket *packet);

/* The two ways out of the chain: a ChainSink, and StageContext.ready. */
int take_filtered(void *opaque, AVFrame *frame, AVRational rate, int *enough);
void wake_filter(void *pipeline);

/* Runs the threads to the end, a failure or a signal. After a signal the filter's thread may
 * still be running, though it touches only the runner, the queues and the summary. */
int pipeline_run(Pipeline *pipeline, Work read, Work write);
