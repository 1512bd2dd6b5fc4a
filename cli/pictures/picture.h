/* Picture files, where FFmpeg reads or writes them only in part.
 *
 * Each format has one PictureFormat, in a file of its own. JPEG, PNG and still WebP are coded by
 * FFmpeg, and only their notes are read and written here. The others go through their makers'
 * libraries. Everything works on whole files in memory, so one file, a numbered sequence and a
 * pipe are all alike. Nothing here knows of jobs, and any thread may call it. */
#pragma once

#include <libavcodec/avcodec.h>

#include "pictures/notes.h"

/* What the headers say, without any decoding. Zeroes stand for "unknown". */
typedef struct PictureFacts {
    int64_t width, height;
    int pages;        /* pictures that stand side by side */
    int frames;       /* of an animation */
    int plays;        /* of an animation; 0 is for ever */
    int64_t duration; /* of an animation, in AV_TIME_BASE units */
    int is_lossless;  /* of a WebP picture */
    int is_packed;    /* a TIFF picture's compression is better than PackBits */
    int has_track;    /* a HEIF file has a video track, which FFmpeg reads */
    int64_t movie_at; /* where the MP4 file begins that follows a motion photo's still */
} PictureFacts;

typedef struct PictureReader {
    const char *name; /* for messages */
    int threads;
    int page_limit, frame_limit; /* how many to read at most */
    /* Takes what the frame holds. An animation's frames have a `time_base` and a `pts`, and last
     * for `duration`; for others that is 0. Sets *enough to end the reading. */
    int (*take)(void *opaque, AVFrame *frame, int64_t duration, int *enough);
    void *opaque;
    AVFrame *frame; /* empty, for the format's use */
} PictureReader;

/* A picture's notes as they are to be written, made true of its new size and orientation. */
typedef struct Caption {
    const AVFrame *frame; /* for its size and colour tags; it may hold no pixels */
    AVBufferRef *notes[NOTE_KINDS];
    Bytes profile;
    int orientation;
    double density; /* or 0 */
} Caption;

typedef struct PictureWriter {
    const char *name; /* for messages */
    int threads;
    int joins_frames; /* they all go into one file, as an animation or as pages */
    int plays;
    int crf, speed; /* -1 where nobody has chosen */
    AVRational time_base;
    int64_t duration; /* of the frame in hand, in `time_base` */
    int64_t length;   /* of all frames that were sent so far, likewise */
    unsigned unfit;   /* notes that have proved too large for the format */
    void *state;      /* the format's own */
} PictureWriter;

typedef struct PictureFormat {
    const char *name, *extensions;
    const char *missing_library; /* if this build lacks it; the calls below may then be NULL */
    enum AVCodecID codec;
    int (*matches)(Bytes file);
    void (*survey)(Bytes file, PictureFacts *facts);

    /* For a file whose pixels FFmpeg decodes: adds its notes to `notes`. */
    int (*read_notes)(Bytes file, AVDictionary **notes);
    /* Whether `read` must decode this file. NULL if that is so of all, or if there is no `read`. */
    int (*needs_library)(Bytes file);
    int (*read)(PictureReader *reader, Bytes file);

    unsigned holds; /* kinds of notes */
    /* For a library that does the encoding too: the pixel formats that it takes. The caption's
     * frame then holds the pixels. */
    const enum AVPixelFormat *pixel_formats;
    /* Gets a frame's packet from FFmpeg's encoder, and leaves in it what is to be written: nothing,
     * while it collects frames for `finish`. */
    int (*write)(PictureWriter *writer, const Caption *caption, AVPacket *packet);
    int (*finish)(PictureWriter *writer, AVPacket *packet);
    void (*close)(PictureWriter *writer);
} PictureFormat;

extern const PictureFormat jpeg_format, png_format, webp_format, tiff_format, heif_format,
    avif_format;

/* Each gives NULL for any other format. */
const PictureFormat *picture_format_of(Bytes file);
const PictureFormat *picture_format_named(const char *file_name);
const PictureFormat *picture_format_for(enum AVCodecID encoder);

/* Whether FFmpeg's decoder will not do for this file. */
int picture_needs_library(const PictureFormat *format, Bytes file);

/* Decodes a file that needs its library. */
int picture_read(const PictureFormat *format, PictureReader *reader, Bytes file);

/* Looks at a regular file. `*format` is NULL if it is none of these formats, or cannot be read. */
void picture_survey(const char *path, const PictureFormat **format, PictureFacts *facts);

/* The same for a file in memory. */
void picture_survey_bytes(const PictureFormat *format, Bytes file, PictureFacts *facts);

/* Refuses a size that no frame can have. Zeroes pass. */
int check_picture_size(const char *name, int64_t width, int64_t height);

/* Reports that `name` cannot be read or written, as `verb` says, for want of the library. */
int fail_without_library(const PictureFormat *format, const char *verb, const char *name);

/* ---- For the formats ---- */

/* Gives the reader's frame its pixels' memory. */
int picture_allocate(PictureReader *reader, int64_t width, int64_t height,
                     enum AVPixelFormat format);

/* Replaces the packet's data with the parts, which may point into it. */
int packet_replace(AVPacket *packet, const Bytes *parts, int count);

/* Finds a box of an ISO media file at the top level, and gives what is in it. */
Bytes find_box(Bytes file, const char *type);

/* Whether an ISO media file claims one of these brands, which are joined by commas. */
int has_brand(Bytes file, const char *brands);
