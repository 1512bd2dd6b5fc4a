/* Joins encoded video, from wherever it comes, with the input's other streams.
 *
 * Those are read long before the model has made the frames that go with them, so their packets
 * wait here until the video reaches them. The video's calls may be on one thread, and the input's
 * on another. */
#pragma once

#include <pthread.h>

#include "media/backlog.h"
#include "media/converter.h"
#include "media/drift.h"
#include "media/muxer.h"
#include "media/selection.h"

/* A stream other than the filtered video. */
typedef struct Track {
    struct Output *output;
    AVStream *from, *to;
    Converter converter; /* if it has a codec */
    int64_t read_until;  /* the time of its latest packet */
    int64_t next_pts;    /* for a packet with none */
    Drift drift;
} Track;

/* Zero it, and call muxer_create and muxer_open on `muxer`. */
typedef struct Output {
    Muxer muxer;
    Input *input;
    AVStream *video;
    Track *tracks; /* NULL until `lock` exists */
    int track_count;
    TimeWindow window; /* what is kept of the input's timeline */
    int slowdown;      /* every time here is this many times the input's */
    int64_t start;     /* the time there at which the file starts; AV_NOPTS_VALUE under -copyts */
    Drift drift;       /* of the video */
    int may_be_cut;    /* the other streams may have to end where the video does */

    pthread_mutex_t lock; /* for the muxer and all below */
    Backlog waiting;
    int64_t bytes_ahead; /* that the muxer was given since the last packet of the video */
    int64_t video_time;  /* packets up to here need not wait */
    int64_t read_until;  /* the time of the latest packet of any stream */
} Output;

/* Lays out the streams, and has the input read those that are needed. */
int output_plan(Output *output, Input *input, const Selection *selection, OutputConfig *config);

/* ---- The video's side ---- */

/* Writes the header, once `video` is filled in. */
int output_start(Output *output);

/* A PacketSink, whose `opaque` is the Output. */
int output_write_video(void *opaque, AVPacket *packet);

/* The video is complete. Unless `cut` is INT64_MAX, the other streams end at that time too. */
int output_end_video(Output *output, int64_t cut);

/* ---- The input's side ---- */

/* Takes a packet of any stream, and leaves it empty. */
int output_route(Output *output, AVPacket *packet);

/* Whether the other streams need more of the input. */
int output_wants_more(Output *output);

/* ---- When both sides have stopped ---- */

int output_finish(Output *output);
void output_close(Output *output);

/* In tracks.c: adds the stream to the file, copied or converted, or leaves it out with a notice. */
int track_plan(Track *track, OutputConfig *config, const StreamPlace *place, PacketSink converted);
