/* The video encoder. It takes its size, format and tags from the first frame. */
#pragma once

#include <libavcodec/avcodec.h>

#include "media/conform.h"
#include "media/frame_clock.h"
#include "media/hardware/encoding.h"
#include "media/key_frames.h"
#include "media/losses.h"
#include "media/pass_log.h"
#include "media/picture_encoder.h"
#include "media/settings.h"
#include "media/timing.h"

/* What is said only once. */
typedef struct Told {
    int resizing, reshaping, delay, blending;
    uint64_t formats; /* a bit for each that has come in, modulo 64 */
    Losses losses;
} Told;

/* What the frames no longer tell about the input. */
typedef struct VideoSource {
    enum AVColorSpace matrix; /* 0 if it was RGB */
    int matrix_was_guessed; /* then it stays out of the tags, while players would guess the same */
    int is_live;
} VideoSource;

/* Zeroed, it is closed. */
typedef struct Encoder {
    AVCodecContext *codec;
    OutputConfig *config;
    const AVOutputFormat *container; /* what container_inside gives */
    int wants_global_header;
    PictureEncoder pictures; /* all packets leave through it */
    VideoSource source;
    AVFrame *first; /* describes the frames that the codec was opened for */
    AVPacket *packet;
    Conformer conformer;
    HardwareEncoding hardware;
    PassLog pass_log;
    KeyFrames key_frames;
    Told told;
    double shape; /* the first frame's width over its height, as shown */

    FrameClock clock;
    int counts_frames;   /* the stream too has one tick for each frame */
    int64_t latest_pts;  /* received */
    int64_t frames, end; /* encoded so far, and where they end, in AV_TIME_BASE units */
    int64_t dropped;     /* by -fps_mode vfr */
    int64_t bytes;
    int64_t next_key; /* under -live, the time from which a key frame is due */
} Encoder;

/* Finds the encoder and sets its options, so that mistakes show before any work is done. */
int encoder_create(Encoder *encoder, OutputConfig *config, const AVOutputFormat *container,
                   int threads, PacketSink sink, void *opaque);

int encoder_open(Encoder *encoder, const AVFrame *first, AVRational rate, VideoSource source);

/* Fills in an output stream, for the muxer. */
int encoder_describe(const Encoder *encoder, const AVFrame *first, AVStream *stream);

/* May take what the frame holds. */
int encoder_send(Encoder *encoder, AVFrame *frame);

/* Once `hurry` returns non-zero, gives up the frames after the next point where the video can end
 * with none missing. */
int encoder_finish(Encoder *encoder, int (*hurry)(void));

void encoder_close(Encoder *encoder);

/* Applies -q and -tag, and every codec option of FFmpeg's, to an encoder of any type. */
int encoder_apply_settings(AVCodecContext *codec, Settings *settings, const StreamPlace *place);

/* Finds an encoder by its own name or by its codec's. */
int encoder_find(const char *name, enum AVMediaType type, const AVCodec **codec);
