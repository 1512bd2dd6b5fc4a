/* Runs one stream's frames through all that lies between decoder and encoder. One thread at a time.
 */
#pragma once

#include "graph/stage.h"

/* Takes what the frame holds; NULL ends the stream. Sets *enough if it wants no more. */
typedef int (*ChainSink)(void *opaque, AVFrame *frame, AVRational rate, int *enough);

/* What a runner is to do. */
typedef struct ChainPlan {
    const Chain *chain;
    Deinterlacing deinterlacing;
    int turns_upright;
    int counts_input;     /* its frames are the summary's frames_in */
    OutputConfig *output; /* whose options and limits follow the chain; or NULL */
    ChainSink sink;
    void *opaque;
} ChainPlan;

/* Zero it and fill in `context` first. */
typedef struct ChainRunner {
    StageContext context;
    Stage *first;
    Stage **chain;   /* where the job's own filters begin */
    TimeWindow kept; /* the output's limits */
    int64_t max_frames;
    int started;
} ChainRunner;

/* Checks every filter's options, and reads no model. */
int runner_create(ChainRunner *runner, const ChainPlan *plan);

/* Loads the models. Frames outside `window` will be dropped before the chain. */
int runner_open(ChainRunner *runner, TimeWindow window);

int runner_send(ChainRunner *runner, AVFrame *frame, AVRational rate);

/* Passes on the frames that have become ready since context.ready was called. */
int runner_poll(ChainRunner *runner);

int runner_finish(ChainRunner *runner);

void runner_close(ChainRunner *runner);
