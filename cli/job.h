/* One run over one input: what the FFmpeg form and the verbs describe, and job_run carries out.
 * Strings are borrowed, as a rule from argv. Times are in AV_TIME_BASE units. */
#pragma once

#include <libavutil/avutil.h>
#include <libavutil/frame.h>

#include "chain/chain.h"

/* An option that is settled once the streams are known, such as -crf 18 or -c:a:1 flac. */
typedef struct Setting {
    char name[48];
    const char *streams; /* the specifier after the name; "" for all */
    const char *value;
    int used;
} Setting;

typedef struct Settings {
    Setting *items; /* in the order given */
    int count;
} Settings;

typedef struct JobFile {
    const char *name;
    const char *format;           /* -f, or NULL */
    int64_t start, duration, end; /* -ss, -t and -to, or AV_NOPTS_VALUE */
    AVRational rate;              /* -r, or 0 */
    int width, height;            /* -s, or 0 */
    enum AVPixelFormat pixel_format;
    int drop_audio, drop_subtitles, drop_data;
    Settings settings;
} JobFile;

typedef enum FpsMode { FPS_AUTO, FPS_PASSTHROUGH, FPS_CONSTANT, FPS_VARIABLE } FpsMode;
typedef enum Overwrite { OVERWRITE_ASK, OVERWRITE_ALWAYS, OVERWRITE_NEVER } Overwrite;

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
    JobFile input, output; /* with no output name, only the observers get the frames */
    Chain chain;
    Observer observers[MAX_OBSERVERS];
    int observer_count;

    int64_t max_frames;
    FpsMode fps_mode;
    Overwrite overwrite;
    int threads;          /* the budget; 0 for every CPU that the process may use */
    int show_stats;       /* -1: only on a terminal */
    double report_period; /* of progress, in seconds */
    int no_stdin;         /* never ask a question */
    int fail_on_damage;   /* -xerror */
    int keep_rotation;    /* -noautorotate */
    int copy_timestamps;  /* filters see the input's own timestamps */
    int start_at_zero;
    int shortest;
    int drop_metadata, drop_chapters;
    const char *summary, *progress, *detections, *csv, *mot; /* file names, or NULL */

    int resume;             /* work in segments, where observers have only a `frame` call */
    int64_t segment_length; /* or 0 */
    JobStep step;
    int finishes_old_folder; /* one of version 1: see chain/release_defaults.h */

    struct PicturePlan *pictures; /* while the job runs */

    /* For verbs. */
    char recipe[64];       /* what the verb's taps and observers do, for a resumed job to compare */
    int deinterlace;       /* frames that are marked as interlaced... */
    int deinterlace_at;    /* ...after this many entries of the chain */
    int keeps_fields;      /* ...to a frame for each field, not for each frame */
    int slowdown;          /* the output's times are this many times the chain's and the input's */
    int needs_alpha;       /* an output that would lose it is refused */
    int tune_encoder;      /* choose fast, high-quality settings where the user gave none */
    int literal_names;     /* an output needs "://" to be a URL, and a still's is no %d pattern */
    FolderItem *in_folder; /* NULL unless the input is one file of a folder */
    int only_filtered_pictures; /* no cover, preview or other video may carry the original along */
    char *output_path; /* owned: the output's name, where that had to be spelt another way */
} Job;

/* The jobs that are made from now on are this step of a job in segments. */
void job_preset_step(JobStep step);

void job_init(Job *job);
void job_free(Job *job);

/* Sets `finishes_old_folder`, once the command line is read and before the chain is built. */
void job_look_for_folder(Job *job);

int job_add_observer(Job *job, Observer observer);

/* Returns the exit status. On SIGINT or SIGTERM it closes the observers, finishes the output and
 * ends the process, since a model may be in the middle of a long request. */
int job_run(Job *job);
