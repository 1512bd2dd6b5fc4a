/* A running piece of the chain. Stages form a list, and each pushes its frames into the next. */
#pragma once

#include "graph/chain.h"
#include "graph/course.h"
#include "media/filter_graph.h"
#include "media/timing.h"

typedef struct Stage Stage;

/* Only `send` is required. */
typedef struct StageClass {
    int (*send)(Stage *stage, AVFrame *frame); /* may take what the frame holds */
    int (*open)(Stage *stage);                 /* slow preparations, before the first frame */
    int (*poll)(Stage *stage);                 /* passes on the frames that have become ready */
    int (*drain)(Stage *stage);                /* passes on every frame that it holds */
    void (*close)(Stage *stage);
    /* For a job in segments. The first turns the lead of its output into that of its input. The
     * second forgets the frames so far, and those that it holds, since later ones follow a gap. */
    void (*add_lead)(const Stage *stage, Lead *lead);
    int (*restart)(Stage *stage);
} StageClass;

/* What the stages of one chain share. */
typedef struct StageContext {
    int threads;       /* for libavfilter */
    int model_threads; /* 0 leaves it to each filter */
    const char *scaler_flags;
    enum AVColorSpace matrix; /* of the source, if it is YUV; else 0 */
    Course *course;           /* NULL unless the job is done in segments */
    int has_release_defaults; /* see release_defaults.h */
    struct Shelf *shelf;      /* if set, open filters come from there... */
    int *loans;               /* ...and are counted here */
    int64_t live_delay;       /* under -live, how long a frame may wait for a model; else 0 */
    struct Summary *summary;
    void (*ready)(void *opaque); /* from any thread: a poll may now find a frame */
    void *opaque;
} StageContext;

/* What a stage does to frames that are evenly spaced in time, or are not. */
typedef enum Spacing { SPACING_KEPT, SPACING_MADE_EVEN, SPACING_MADE_UNEVEN } Spacing;

/* The first member of each kind of stage. */
struct Stage {
    const StageClass *class;
    const StageContext *context;
    Stage *next;
    AVRational rate;  /* of the frames that come in */
    int keeps_frames; /* one frame out for each frame in, with its timestamp, and from it alone */
    int takes_any_memory; /* frames that are on a device need not be brought down for it */
    int is_costly;        /* it runs a model */
    /* It needs the frames around each one only to follow objects. Like the output, those start at
     * its -ss. */
    int follows_tracks;
    int64_t track_lead; /* of a tracker in a job in segments: see Course */
    int every;          /* above 1, its model sees every so many frames, counted from the first */
    Spacing spacing;
    int gets_even_frames; /* known only for a job in segments */
    int counts_input;     /* its frames are the summary's frames_in */
    int segment;          /* of the last frame that came in */
    int done;             /* it wants no more frames */
};

static inline GraphSettings stage_graph_settings(const StageContext *context)
{
    return (GraphSettings){.scaler_flags = context->scaler_flags, .threads = context->threads};
}

/* Allocates a zeroed stage of `size` bytes, or gives NULL. */
void *stage_new(const StageClass *class, const StageContext *context, size_t size);

/* Leaves the frame empty. */
int stage_send(Stage *stage, AVFrame *frame, AVRational rate);

/* Sends a frame on to the next stage. */
int stage_pass(Stage *stage, AVFrame *frame);

/* Of the chain from this stage on. */
Lead stage_lead(const Stage *stage);

/* Ends the stream from this stage on. */
int stage_finish(Stage *stage);

/* ---- The kinds of stage. Each sets *stage, for the caller to free, even if it then fails. ---- */

/* One of vinfer's filters. */
int network_stage_create(Stage **stage, const StageContext *context, const ChainEntry *entry);
/* Opens the first of those from `stage` on again, with the arguments of `entry`. */
int network_stage_replace(Stage *stage, const ChainEntry *entry);

/* Turns the description of the frames that go into one of those, which is open, into that of the
 * frames that will come out. */
int network_stage_foresee(Stage *stage, AVFrame *like, AVRational *rate);

/* Whether a frame that is sent to one of those now would only wait. */
int network_stage_is_busy(const Stage *stage);

/* For -live. The next stage must be one of vinfer's filters. */
int live_gate_stage_create(Stage **stage, const StageContext *context);

/* The most frames like this one that may wait in one place under -live. */
static inline int live_capacity(const AVFrame *frame)
{
    enum { FEWEST = 4, MOST = 64, PIXELS = 1 << 25 };
    const int64_t fitting = PIXELS / FFMAX((int64_t)frame->width * frame->height, 1);
    return frame->hw_frames_ctx ? FEWEST : (int)av_clip64(fitting, FEWEST, MOST);
}

/* A run of libavfilter's filters. */
int graph_stage_create(Stage **stage, const StageContext *context, const ChainEntry *entries,
                       int count);

/* A chain that chain_bypasses. Its entries outlive the stage. */
int mesh_stage_create(Stage **stage, const StageContext *context, const Chain *chain);

/* Gives the filters for a frame, or NULL to pass it by. `running` is its last answer.
 * `lead` is the number of earlier frames that those filters look at. */
typedef const char *(*GraphChoice)(AVFrame *frame, const char *running);
int chosen_graph_stage_create(Stage **stage, const StageContext *context, GraphChoice choose,
                              int lead);

/* Turns frames as their display matrix says. */
const char *choose_rotation(AVFrame *frame, const char *running);
/* Deinterlaces, from the first interlaced frame on. */
const char *choose_deinterlacer(AVFrame *frame, const char *running);
/* The same, to a frame for each field. */
const char *choose_field_frames(AVFrame *frame, const char *running);

/* Lets through the frames in a window, up to a count, and then ends the stream. */
int gate_stage_create(Stage **stage, const StageContext *context, TimeWindow window, int64_t count);

/* Lets through what the wanted segments need. The last gate is the one before the sink. */
int segment_gate_stage_create(Stage **stage, const StageContext *context, int is_last);
