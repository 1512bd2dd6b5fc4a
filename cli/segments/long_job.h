/* A job that is done in segments: plan it, compute the segments that are missing, join them.
 *
 * One run of the pipeline computes all that a process wants, so that a model is loaded once. Its
 * reader and the gates of its chain pass over the other segments, and its writer starts a new
 * encoder at each seam. The job's first frame always goes through, wanted or not: an unbroken run
 * takes the output's size, format and tags from that frame, and so must every segment. */
#pragma once

#include "pipeline/pipeline.h"
#include "segments/decisions.h"
#include "segments/fingerprint.h"
#include "segments/folder.h"

typedef struct LongJob {
    Pipeline pipeline; /* first, for its threads. Its encoder is never opened */
    Job *job;
    int64_t segment_length;
    int likely_lead; /* frames that the plan leaves between a key frame and its segment */
    Course course;
    Decisions decisions;
    Fingerprint fingerprint;
    json_t *identity;
    Folder folder;
    Manifest manifest;
    int matrix_was_guessed; /* the decoder's word on the first frame, which a rewind would lose */
    int is_new;             /* this run found no manifest */
} LongJob;

/* job_run, for a job with -resume or a step. */
int long_job_run(Job *job);

/* In outputs.c: the version of the folder that the job would go on from, or 0 if none can be read.
 * Takes no lock, and prints nothing. */
int long_job_folder_version(const Job *job);

/* In inputs.c. The first refuses what cannot be read twice, and takes the fingerprint of what can.
 * The second starts over. The third fails if the input is no longer what it was, and may read it to
 * its end. */
int long_job_open_input(LongJob *self);
int long_job_rewind(LongJob *self);
int long_job_check_input(LongJob *self);

/* In outputs.c: refuses what cannot be joined, and names the folder. */
int long_job_check_outputs(LongJob *self);
/* These try now what would otherwise fail at the end, days later: the other streams, and then a
 * stream of video in `trial`, a zeroed Muxer that the caller closes. */
int long_job_try_tracks(LongJob *self);
int long_job_try_video(const LongJob *self, Muxer *trial, const Encoder *encoder,
                       const AVFrame *first);

/* In plan.c: reads the input through, and fills in the manifest's cuts. */
int plan_cuts(LongJob *self);

/* In reader.c and writer.c: the pipeline's threads. */
int read_segments(void *source, AVFrame *frame, AVPacket *packet);
int write_segments(void *rendition, AVFrame *frame, AVPacket *packet);

/* In join.c. The first takes sound segments and a rewound input, and gives the outputs their
 * names. The second tells whether a run did that, and then died. */
int join_segments(LongJob *self);
int was_joined(const LongJob *self, int *is_done);
