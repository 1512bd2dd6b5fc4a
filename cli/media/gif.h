/* What FFmpeg's demuxer does not tell of a GIF file. */
#pragma once

#include <libavformat/avio.h>

typedef struct GifFacts {
    int plays;        /* 0 is for ever */
    int is_cut_short; /* it ends inside a block */
} GifFacts;

/* Reads a seekable file from its start, and leaves it anywhere. */
GifFacts gif_survey(AVIOContext *io);
