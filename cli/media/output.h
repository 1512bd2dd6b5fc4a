/* Joins the streams of one output file: those that the caller makes from frames, and those that are
 * copied or converted from the inputs' packets.
 *
 * The packets are read long before the model has made the frames that go with them, so they wait
 * here until the video reaches them. The file starts once every made stream has been described.
 * Each made stream and each input may call from a thread of its own. */
#pragma once

#include <pthread.h>

#include "media/backlog.h"
#include "media/converter.h"
#include "media/drift.h"
#include "media/inbox.h"
#include "media/muxer.h"
#include "media/selection.h"

/* The packets of one input, or of one made stream. */
typedef struct Inflow {
    Input *input;      /* NULL for a made stream */
    TimeWindow window; /* what is read of the input's timeline */
    Backlog waiting;
    atomic_llong read_until; /* the time of the latest packet of any stream */
} Inflow;

/* A stream of the file. */
typedef struct Track {
    struct Output *output;
    Inflow *inflow;
    Choice from;
    AVStream *to; /* NULL if it is left out */
    StreamPlace place;
    int is_made;
    int has_packets;         /* as they come: it is not left out, and is no cover or attachment */
    int is_continuous;       /* video or sound; the rest may be silent for any time */
    int is_retimed;          /* filters may move or stretch it, so the input's times tell nothing */
    Converter converter;     /* if it has a codec */
    atomic_llong read_until; /* the time of its latest packet from the input */
    atomic_llong reached;    /* where its packets so far end; for a made stream, its frames */
    atomic_int has_ended;
    int64_t video_time; /* of made video: the other streams' packets up to here need not wait */
    int64_t next_pts;   /* for a packet with none */
    Backlog lead_in;    /* of copied video: from the last key frame before the start */
    Drift drift;
} Track;

/* Zero it, and call muxer_create and muxer_open on `muxer`. */
typedef struct Output {
    Muxer muxer;
    Track *tracks; /* NULL until `lock` exists */
    Inflow *inflows;
    int track_count, inflow_count;
    Track *video;     /* the first that is made, or NULL */
    int64_t from;     /* what is kept of the timeline starts here... */
    atomic_llong end; /* ...and ends here */
    int slowdown;     /* every time here is this many times the input's */
    int64_t start;    /* the time at which the file starts; AV_NOPTS_VALUE under -copyts */
    int is_simple;
    int may_be_cut; /* the other streams may have to end where the video does */
    /* Under -shortest, outside a simple job: the first end of any video or sound ends them all. */
    int ends_at_shortest;
    atomic_llong shortest_end;

    /* Under -live, the other streams' packets come by way of this, so that a receiver that holds
     * the muxer up does not hold the reading up too. */
    Inbox inbox;

    pthread_mutex_t lock; /* for the muxer, the backlogs and all below */
    int undescribed;      /* made streams */
    int64_t bytes_ahead;  /* that the muxer was given since the last packet of video */
} Output;

/* In output_plan.c: lays out the streams, and has the inputs read those that are not made. */
int output_plan(Output *output, const Offer *offer, const Selection *selection,
                OutputConfig *config);

/* Writes the header if no stream is to be made. Call it once, when the plan is made. */
int output_start_if_ready(Output *output);

/* ---- The made streams ---- */

/* Call it once `to` is filled in. */
int output_describe_video(Track *track);

/* A PacketSink, whose `opaque` is the Track. */
int output_write_video(void *opaque, AVPacket *packet);

/* `like` describes the frames, and need hold no data. */
int output_describe_sound(Track *track, const AVFrame *like);
int output_write_sound(Track *track, AVFrame *frame);

/* The stream is complete. Unless `cut` is INT64_MAX, the others end at that time too. */
int output_end_made(Track *track, int64_t cut);

/* ---- The inputs' side ---- */

/* Takes a packet of any stream. */
int output_route(Output *output, const Input *input, const AVPacket *packet);

/* For an input that has no more to give. Ends its streams, or takes one step towards that if their
 * filters have more to say. */
int output_drain(Output *output, const Input *input);

/* ---- In output_pace.c. These take no lock, and never wait. ---- */

/* NULL if the output takes nothing from that input. */
Inflow *output_inflow(const Output *output, const Input *input);

/* Whether its streams need more of the input's packets. */
int output_needs_packets(const Output *output, const Input *input);

/* Whether to go on with an input: not once its streams have ended, and only later while they are
 * ahead of the others. */
typedef enum InputDemand { DEMAND_NEVER, DEMAND_LATER, DEMAND_NOW } InputDemand;
InputDemand output_demand(const Output *output, const Input *input);

/* Where the frames or packets end of the video or sound that is furthest behind, `track` aside. */
int64_t output_horizon(const Output *output, const Track *track);

/* A stream will get no further than it has. */
void output_note_end(Track *track);
void output_cut(Output *output, int64_t time);

/* ---- When all have stopped ---- */

int output_finish(Output *output);
void output_close(Output *output);

/* ---- For this folder ---- */

/* In tracks.c: adds a stream that is not made video to the file, or leaves it out with a notice. */
int track_plan(Track *track, OutputConfig *config);

/* A PacketSink, whose `opaque` is the Track. */
int output_hold_packet(void *opaque, AVPacket *packet);
