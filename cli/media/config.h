/* All that this folder is told of one input, and of one output. Strings are borrowed, as a rule
 * from argv. Times are in AV_TIME_BASE units. */
#pragma once

#include <libavutil/pixfmt.h>

#include "files/names.h"
#include "media/settings.h"

/* The options that an input and an output both take. */
typedef struct FileOptions {
    const char *name;
    const char *format;           /* -f, or NULL */
    int64_t start, duration, end; /* -ss, -t and -to, or AV_NOPTS_VALUE */
    AVRational rate;              /* -r, or 0 */
    int width, height;            /* -s, or 0 */
    enum AVPixelFormat pixel_format;
    int drop_video, drop_audio, drop_subtitles, drop_data;
    Settings settings;
} FileOptions;

typedef struct InputConfig {
    FileOptions file;
    int keep_rotation;     /* -noautorotate */
    int64_t offset;        /* -itsoffset */
    int64_t from_end;      /* -sseof, which is negative; or 0 */
    int64_t loops;         /* -stream_loop; -1 for ever */
    double read_rate;      /* -re and -readrate, or 0 */
    int64_t burst;         /* -readrate_initial_burst; 0 if it is not given, and -1 for none */
    int64_t stall_timeout; /* likewise */

    /* From the job as a whole, before the file is opened. */
    struct PicturePlan *pictures;
    const char *picture_name; /* if it is one file of a folder */
    int threads;              /* for a library that decodes pictures */
    int copy_timestamps, start_at_zero;
    int keeps_up;            /* -live */
    int removes_previews;    /* from its pictures' notes */
    int minds_late_streams;  /* an output has room for them... */
    int64_t length_in_use;   /* ...up to this time; INT64_MAX for all */
    int finishes_old_folder; /* it is read as the first release did */
} InputConfig;

typedef enum FpsMode { FPS_AUTO, FPS_PASSTHROUGH, FPS_CONSTANT, FPS_VARIABLE } FpsMode;

typedef struct OutputConfig {
    FileOptions file;
    int64_t max_frames;
    FpsMode fps_mode;
    int shortest;
    int drop_metadata, drop_chapters;
    int tags_from, chapters_from; /* inputs; chapters come from the first that has any for -1 */
    /* -vf, -r, -s, -pix_fmt, -frames and -fps_mode as given; see stream_options.h. */
    Settings stream_options;
    StreamPlace place; /* of the video that the fields above are for */

    /* For verbs. */
    int slowdown;               /* its times are this many times the chain's and the input's */
    int needs_alpha;            /* it is refused if it would lose that */
    int tune_encoder;           /* choose fast, high-quality settings where the user gave none */
    int literal_names;          /* it needs "://" to be a URL, and a still's is no %d pattern */
    int only_filtered_pictures; /* no cover, preview or other video may carry the original along */

    /* From the job as a whole, before the file is created. */
    struct PicturePlan *pictures;
    const WriteRules *rules;
    const char *scaler_flags; /* or NULL */
    int is_simple;            /* see job_is_simple */
    int is_in_segments;
    int is_in_folder; /* it is one file of a folder */
    int copy_timestamps;
    int keeps_up;            /* -live: the encoder and muxer hold back as little as they can */
    int keeps_start;         /* it starts at the input's first timestamp, and not at 0 */
    int finishes_old_folder; /* it is written as the first release did */
} OutputConfig;
