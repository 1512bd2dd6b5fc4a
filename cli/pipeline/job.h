/* One run: what the FFmpeg form and the verbs describe, and job_run (segments/run_job.h) carries
 * out. The layers below get only their own parts of it. Strings are borrowed, as a rule from argv.
 * Times are in AV_TIME_BASE units. */
#pragma once

#include <libavutil/frame.h>

#include "graph/chain.h"
#include "media/config.h"

enum { MAX_OUTPUTS = 64 };

/* Sees the frames that leave the chain, in order, on the encoder's thread. A frame's `pts` is in
 * its `time_base`, as the filters see it. Each call is optional. */
typedef struct Observer {
    void *opaque;
    /* Once the input has opened. */
    int (*open)(void *opaque);
    /* May change or replace what the frame holds, after av_frame_make_writable. */
    int (*frame)(void *opaque, AVFrame *frame);
    /* Follows a successful `open`. `keep` is 0 if the job failed: leave files as they were. */
    int (*close)(void *opaque, int keep);
} Observer;

enum { MAX_OBSERVERS = 4 };

/* How much of a job in segments to do. */
typedef enum JobStepKind { STEP_ALL, STEP_PLAN, STEP_SEGMENT, STEP_JOIN } JobStepKind;

typedef struct JobStep {
    JobStepKind kind;
    int segment;
} JobStep;

struct Job;

/* Ties the job for one file to the run over its folder; see verbs/folder.h. */
typedef struct FolderItem {
    const char *name; /* the file's, inside the folder */
    struct Shelf *shelf;
    int loans; /* how many filters the job has borrowed from it */
    struct Summary *totals;
    _Atomic double share; /* of the file that is done */
    void *opaque;
    /* Has the last word on the job, before it runs. */
    int (*admit)(void *opaque, struct Job *job, int *is_wanted);
    /* Called after a signal, in place of ending the process. Does not return. */
    void (*leave)(void *opaque);
} FolderItem;

typedef struct Job {
    InputConfig inputs[MAX_INPUTS];
    /* If the first has no name, only the observers get its frames. */
    OutputConfig outputs[MAX_OUTPUTS];
    int input_count, output_count; /* a verb has one of each */
    Chain chain;                   /* of the first output's video */
    Chain graph;                   /* -filter_complex, or empty */
    Observer observers[MAX_OBSERVERS];
    int observer_count;

    WriteRules rules;
    int threads;          /* the budget; 0 for every CPU that the process may use */
    int show_stats;       /* -1: only on a terminal */
    double report_period; /* of progress, in seconds */
    int fail_on_damage;   /* -xerror */
    int copy_timestamps;  /* filters see the input's own timestamps */
    int start_at_zero;
    int live;           /* -live */
    int64_t live_delay; /* how long a frame may wait before it is dropped */
    const char *summary, *progress, *detections, *csv, *mot; /* file names, or NULL */

    int resume;             /* work in segments, where observers have only a `frame` call */
    int64_t segment_length; /* or 0 */
    JobStep step;
    int finishes_old_folder; /* one of version 1: see graph/release_defaults.h */

    /* For verbs. */
    char recipe[64]; /* what the verb's taps and observers do, for a resumed job to compare */
    Deinterlacing deinterlacing;
    FolderItem *in_folder; /* NULL unless the input is one file of a folder */

    AVDictionary *scripts; /* owned: what job_read_script has read, by name */
    /* Owned, and made by job_settle. */
    struct PicturePlan *picture_plans;
    char *output_path; /* the first output's name, where that had to be spelt another way */
} Job;

/* The jobs that are made from now on are this step of a job in segments. */
void job_preset_step(JobStep step);

void job_init(Job *job);
void job_free(Job *job);

int job_add_observer(Job *job, Observer observer);

/* Reads a file of filters. The text lives as long as the job. */
int job_read_script(Job *job, const char *name, const char **text);

/* Whether it has one input, one output and one chain between them. Such a job keeps all of its
 * input's streams and their first timestamp, and can be done in segments. */
int job_is_simple(const Job *job);

/* Completes the inputs' and outputs' configurations from the rest of the job. */
int job_settle(Job *job);

/* The threads that the job may keep busy. */
int job_threads(const Job *job);
