/* Nothing is lost in silence. Whatever comes with the pictures rides on the frames: FFmpeg's side
 * data, a picture's notes, and marks for what only the stream has. At the encoder, each kind is
 * compared with what the output holds, and the rest is named once. A kind that is not known here
 * counts as lost. Whole streams are dealt with in tracks.c. */
#pragma once

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>

#include "pictures/picture.h"

/* Marks the frame with what its stream and file have, and a frame has no place for. */
int losses_mark_frame(AVFrame *frame, const AVFormatContext *file, const AVStream *stream);

/* The output. */
typedef struct Holder {
    const AVCodecContext *encoder; /* open */
    const AVOutputFormat *container;
    const PictureFormat *format; /* of a picture file that gets notes; or NULL */
    int drops_tags;              /* the user asked for that */
} Holder;

/* What has been said. Zeroed, that is nothing; it may be copied. */
typedef struct Losses {
    uint32_t told[32]; /* checksums of descriptions */
    int count;
} Losses;

/* `frame` is as the encoder gets it. */
int losses_tell(Losses *losses, const AVFrame *frame, const Holder *output);

/* Turns on the options of an encoder, not yet open, that make it keep what frames carry. */
void losses_prevent(AVCodecContext *encoder);
