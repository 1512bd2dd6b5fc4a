/* A running job: threads joined by queues, and the main thread, which watches them.
 *
 *   a reader for each input -> one thread for all filters -> a writer for each made stream
 *     (demux, decode)            (the graph, the chains)       (observers, encode, mux)
 *            `------------------ the copied streams ----------------------------------^
 *
 * A simple job is the case of one of each, with no graph. The filters' thread sets the pace: it
 * serves the made stream that is furthest behind, and waits only for the input which that needs. */
#pragma once

#include "graph/frame_list.h"
#include "graph/mesh.h"
#include "graph/runner.h"
#include "media/cue_canvas.h"
#include "media/decoder.h"
#include "media/encoder.h"
#include "media/output.h"
#include "pipeline/job.h"
#include "pipeline/progress.h"
#include "pipeline/queue.h"
#include "pipeline/reports.h"

typedef struct Pipeline Pipeline;

/* What a thread does, with a frame and a packet of its own. `part` is its Source, its Rendition or
 * the Pipeline. */
typedef int (*Work)(void *part, AVFrame *frame, AVPacket *packet);

typedef struct Thread {
    pthread_t id;
    Pipeline *pipeline;
    Work work;
    void *part;
    const char *subject; /* of its messages */
    int started;
    atomic_int ended;
} Thread;

/* An input, and its reader. */
typedef struct Source {
    Pipeline *pipeline;
    Input input;
    Thread reader;
    FrameQueue decoded; /* of all its feeds; each frame's `opaque` is its StreamFeed */
    int is_feeding;     /* the reader's own: the queue still takes frames */
    /* It decodes no more, and is read only as the outputs' copied streams need it. */
    atomic_int is_paced;
    int64_t time; /* the filters' own: of the latest frame */
} Source;

/* A stream that is decoded, for any number of inlets and renditions. */
typedef struct StreamFeed {
    struct StreamFeed *next;
    Source *source;
    int index; /* of the stream */
    enum AVMediaType type;
    Decoder decoder;      /* of video */
    StreamDecoder others; /* of sound or subtitles */
    CueCanvas canvas;     /* of subtitles */
    atomic_int is_wanted;
    int64_t time; /* the filters' own: of the latest frame */
} StreamFeed;

/* An input of the graph. On the way there, a stream is cut to the input's -ss and -t; video is also
 * turned upright, and sound kept in one form. */
typedef struct Inlet {
    Pipeline *pipeline;
    StreamFeed *feed;
    ChainRunner runner;  /* for video */
    FilterGraph trimmer; /* for sound */
    AVFrame *sound;      /* describes its first frame */
} Inlet;

/* An output. */
typedef struct Target {
    OutputConfig *config; /* if it has no name, `output` is not used */
    Selection selection;
    Output output;
} Target;

/* A stream of video or sound that is made from frames, and its writer. */
typedef struct Rendition {
    struct Rendition *next;
    Pipeline *pipeline;
    Target *target;
    Track *track; /* NULL with no file, and in a job in segments */
    enum AVMediaType type;
    StreamFeed *feed; /* its frames come from here; or if NULL, from this outlet of the graph */
    int outlet;
    const StreamFeed *main_feed; /* the video whose colours they have; or NULL */

    /* For video. */
    OutputConfig *config; /* the target's, or `own_config` */
    OutputConfig own_config;
    Chain own_chain;
    ChainRunner runner;
    Encoder encoder;
    AVRational rate; /* of the filtered frames; set before the first is queued */

    /* The filters' own. */
    int64_t time;             /* of the latest frame that came to it */
    int64_t silence;          /* for how long the feed that it waits for has given nothing */
    int is_done;              /* it wants no more frames */
    int has_ended;            /* no more will go into `held` */
    FrameList held;           /* under -shortest */
    uint8_t uses[MAX_INPUTS]; /* whether its frames depend on each source */

    FrameQueue filtered;
    Thread writer;
} Rendition;

struct Pipeline {
    Job *job;
    Course *course;       /* NULL unless the job is done in segments */
    StageContext context; /* that the graph and the chains start from */
    Source *sources;
    Target *targets;
    int source_count, target_count;
    StreamFeed *feeds;
    Rendition *renditions;
    Rendition *main_rendition; /* the first of video, else the first; or NULL */
    Mesh *mesh;                /* NULL without -filter_complex */
    Inlet *inlets;
    int inlet_count;
    enum AVColorSpace untagged_matrix; /* for the graph's inputs that name none; or 0 */
    Offer offer;

    Thread filter;
    atomic_int is_stopping;
    atomic_int status; /* of the first failure */
    /* For the threads that wait until a stream has got further. */
    pthread_mutex_t lock;
    pthread_cond_t advanced;

    Summary summary;
    Destination summary_file;
    Progress progress;
    DetectionReports reports;
    int open_observers;
};

/* job_run, for a job that is not done in segments. */
int pipeline_run_unbroken(Job *job);
/* The closing words on a job that did not fail. */
void pipeline_report(const Pipeline *pipeline);

/* ---- In setup.c ---- */

/* Takes a zeroed pipeline; pipeline_end must follow, even if it fails. */
int pipeline_init(Pipeline *pipeline, Job *job);
/* Finds all that can be found wrong without opening a file. A simple job gets its rendition. */
int pipeline_prepare(Pipeline *pipeline);
/* After a signal, ends the process instead. */
void pipeline_end(Pipeline *pipeline);

typedef struct RenditionPlan {
    const StreamPlace *place; /* of its stream in the output */
    const InputConfig *input; /* that its frames come straight from; NULL for the graph's */
    int counts_input;         /* they are the summary's frames_in */
} RenditionPlan;

int rendition_create(Rendition **made, Pipeline *pipeline, Target *target,
                     const RenditionPlan *plan);

/* ---- In layout.c ---- */

/* Also chooses every output's streams. */
int pipeline_open_inputs(Pipeline *pipeline);
/* Leaves a simple job's input and decoder as that did. The reader's thread may call it. */
int pipeline_rewind(Pipeline *pipeline);
/* Lays out an output whose muxer is open, and gives its made streams their renditions. */
int pipeline_plan_target(Pipeline *pipeline, Target *target);
/* Goes to each input's -ss. */
void pipeline_seek(Pipeline *pipeline);

/* ---- In read.c ---- */

/* The thread of a Source. */
int read_source(void *part, AVFrame *frame, AVPacket *packet);
/* A FrameSink, whose `opaque` is the StreamFeed. */
int take_decoded(void *opaque, AVFrame *frame);
/* Fails if an input has shown damage and -xerror was given. */
int check_damage(const Pipeline *pipeline);
/* Fills in what is known of a feed's frames without one. */
int feed_describe(const StreamFeed *feed, AVFrame *frame);
AVRational feed_rate(const StreamFeed *feed);

/* ---- In filter.c, inlet.c and shortest.c: the filters' thread ---- */

int filter_frames(void *pipeline, AVFrame *frame, AVPacket *packet);
/* StageContext.ready, the MeshSink, and a rendition's ChainSink. */
void wake_filter(void *opaque);
int take_from_graph(void *pipeline, int outlet, AVFrame *frame, AVRational rate, int *enough);
int take_filtered(void *opaque, AVFrame *frame, AVRational rate, int *enough);

int inlet_create(Inlet *inlet, int counts_input);
int inlet_open(Inlet *inlet);
/* Leaves the frame empty. NULL ends the stream. */
int inlet_send(Inlet *inlet, AVFrame *frame);
int inlet_is_wanted(const Inlet *inlet);
void inlet_close(Inlet *inlet);

/* Queues those of a rendition's held frames that no other stream can end before, and ends it at
 * the first that one has. With `is_last`, nothing more will be known. */
int shortest_release(Rendition *rendition, int is_last);

/* ---- In write.c ---- */

/* The thread of a Rendition. */
int write_rendition(void *part, AVFrame *frame, AVPacket *packet);
/* The PacketSink of a rendition's encoder. */
int write_encoded(void *opaque, AVPacket *packet);

/* ---- In threads.c ---- */

/* Runs the threads to the end, a failure or a signal. After a signal the filters' thread may still
 * be running, though it touches no file. */
int pipeline_run(Pipeline *pipeline, Work read, Work write);

/* Wakes the threads that wait for a stream to get further. */
void pipeline_note_advance(Pipeline *pipeline);
