/* The decoder's part for packets that are whole picture files. It reads their notes, and decodes
 * those that need a library. */
#pragma once

#include "media/input.h"

enum { MAX_WAITING_NOTES = 64 }; /* more than a decoder has pictures in hand */

/* Zero it, and fill in the first five. */
typedef struct PictureDecoder {
    Input *input;
    int threads;
    int removes_previews;
    /* Gets a frame with its `best_effort_timestamp`. Only an animation's has a `time_base`. */
    int (*take)(void *opaque, AVFrame *frame);
    void *opaque;

    struct {
        int64_t pts;
        AVDictionary *notes;
    } waiting[MAX_WAITING_NOTES]; /* for the frames that FFmpeg is decoding */
    unsigned packets;
    int64_t pts;           /* of the frame that a library gives next */
    int64_t animation_end; /* of the plays so far, if the input is looped */
    int64_t latest_end;
    int sink_status;
} PictureDecoder;

/* Sets `is_decoded` if the packet's frames have gone to `take`, and FFmpeg is not to see it. */
int picture_decoder_send(PictureDecoder *decoder, const AVPacket *packet, AVFrame *spare,
                         int *is_decoded);

/* Gives a frame from FFmpeg the notes and orientation of its packet. */
int picture_decoder_annotate(PictureDecoder *decoder, AVFrame *frame);

void picture_decoder_close(PictureDecoder *decoder);
