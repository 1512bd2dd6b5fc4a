/* How a job's pictures are read and written. Each side depends on the other: a TIFF file's pages
 * are all read only if the output can hold them, and "out.png" is an animation only if the input
 * is. So this is settled first, from the two names and the input's headers. */
#pragma once

#include <libavformat/avformat.h>

#include "media/config.h"
#include "pictures/picture.h"

typedef struct PicturePlan {
    const PictureFormat *input; /* NULL unless the input is one file of such a format */
    PictureFacts facts;
    int is_sequence; /* the input is a pattern of names */
    int takes_movie; /* of a file that has a still too */
    int page_limit;
    int plays; /* of an animation: 0 is for ever, and -1 that the input does not say */

    const AVOutputFormat *container; /* in place of FFmpeg's guess from the name; or NULL */
    const PictureFormat *library;    /* that encodes in place of FFmpeg; or NULL */
    int takes_frames;                /* the output is not one picture */
    int is_numbered;                 /* the output is a pattern of names */
    int joins_frames;                /* several frames go into one TIFF or AVIF file */
    int writes_loop;                 /* WebP's count of plays is not left to the muxer */
    int keeps_sizes;                 /* each picture is written at its own size */
} PicturePlan;

/* `input` is NULL for frames that come from no one file. */
int plan_pictures(PicturePlan *plan, const InputConfig *input, OutputConfig *config);

/* Whether the input is known to be one picture, with no pages or frames. */
int is_one_still(const PicturePlan *plan);

/* Refuses a size that the output's format cannot hold. Call it as soon as the size is known. */
int check_result_size(const OutputConfig *config, int width, int height);
