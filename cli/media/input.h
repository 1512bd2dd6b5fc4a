/* The demuxer: packets of every stream, on one continuous timeline. */
#pragma once

#include <libavformat/avformat.h>
#include <stdatomic.h>

#include "media/gif.h"
#include "media/late_streams.h"
#include "media/looping.h"
#include "media/pace.h"
#include "media/picture_plan.h"
#include "media/sequence.h"
#include "media/timing.h"
#include "media/watchdog.h"

typedef struct StreamClock {
    int64_t last, next; /* the latest packet's dts, and its end; AV_NOPTS_VALUE before the first */
} StreamClock;

/* Zeroed, it is closed. */
typedef struct Input {
    InputConfig *config;
    AVFormatContext *file;
    const char *name;
    int64_t origin;       /* the file's timestamp that is 0 on the timeline */
    int64_t kept_offset;  /* to add to the timeline, for an output that keeps the file's times */
    TimeWindow window;    /* the part of the timeline that was asked for */
    int is_still;         /* one picture, not a video or a sequence */
    int is_live;          /* not a file: reading may wait */
    int rate_was_applied; /* the demuxer took -r */
    GifFacts gif;         /* zeroed, unless it is a GIF file that can seek */
    const PicturePlan *plan;
    int is_for_ffmpeg;        /* no library decodes its pictures */
    const char *picture_name; /* of the latest packet's file, in a folder or sequence; or NULL */
    char name_buffer[256];
    Sequence sequence;
    LateStreams late;
    int minds_late_streams; /* one that turns up unforeseen is yet to be told of */

    Looping looping;
    Pace pace;
    Watchdog watchdog;

    atomic_int damage; /* faults found by demuxer and decoders */
    atomic_int stop;   /* set from any thread to end the input */

    StreamClock *clocks;
    unsigned clock_count;    /* the streams that were found at the start */
    int64_t jumps;           /* the sum of the discontinuities so far */
    int64_t video_bytes_end; /* the place in the file after the latest video packet */
    int ended;
} Input;

int input_open(Input *input, InputConfig *config);

/* Goes to the key frame before window.start, where the file allows. */
void input_seek(Input *input);

/* Goes to about a time of one stream, in its time base, and tells whether the demuxer agreed. Only
 * for a file whose clock has no jumps. */
int input_seek_to(Input *input, const AVStream *stream, int64_t ticks);

/* Opens the file afresh, with new streams. */
int input_reopen(Input *input);

/* Gives a packet of a stream that is not discarded, with its time_base set, or sets `ended`. */
int input_read(Input *input, AVPacket *packet);

int input_is_stopped(const Input *input);

/* Where the timeline ends, by the file's word and the window; AV_NOPTS_VALUE if unknown. */
int64_t input_end_time(const Input *input);

/* Reports that no frame of the video came out, with the cause where that is known. */
int input_fail_to_decode(const Input *input, const AVStream *video);

/* Fails if the input ended because its source stalled. Call it once the outputs are complete: what
 * a live source has sent cannot be had again. */
int input_check_stall(const Input *input);

void input_close(Input *input);
