/* What a picture carries beside its pixels. Notes travel in a frame's metadata, which every filter
 * passes on, so each picture of a sequence reaches the encoder with its own. The colour profile
 * and the orientation travel as FFmpeg's side data instead. */
#pragma once

#include <libavutil/frame.h>

typedef struct Bytes {
    const uint8_t *data;
    size_t size;
} Bytes;

typedef enum NoteKind {
    NOTE_EXIF, /* from its byte-order mark on */
    NOTE_XMP,
    NOTE_IPTC,
    NOTE_COMMENT,
    NOTE_PNG_TEXT,       /* whole chunks */
    NOTE_DENSITY,        /* a double: pixels to the inch, the geometric mean of the two sides */
    NOTE_GAMMA,          /* as in PNG's gAMA */
    NOTE_CHROMATICITIES, /* as in PNG's cHRM */
    /* The rest only mark that the file has such a thing. No output holds them. */
    NOTE_GAIN_MAP,
    NOTE_DEPTH_MAP,
    NOTE_OTHER_LAYERS,
    NOTE_OTHER_PICTURES,
    NOTE_OTHER_PAGES,
    NOTE_MOVIE,
    NOTE_SOUND,
    NOTE_CREDENTIALS,
    NOTE_MORE_XMP,
    NOTE_KINDS
} NoteKind;

/* A set of kinds. */
#define NOTE_BIT(kind) (1u << (kind))
/* What -map_metadata -1 removes. */
#define DESCRIPTIVE_NOTES (NOTE_BIT(NOTE_DENSITY) - 1)

/* The key under which a frame's metadata names its file, in a folder or a sequence. */
#define FILE_NAME_KEY "vinfer.file"

/* These do nothing if there are no bytes, or if the density is not a positive number. */
int note_set(AVDictionary **notes, NoteKind kind, Bytes value);
int note_set_density(AVDictionary **notes, double across, double down);
int note_mark(AVDictionary **notes, NoteKind kind);

unsigned notes_present(const AVDictionary *notes);
void notes_remove(AVDictionary **notes, unsigned removed);

/* Sets `value` to NULL if there is no such note. A zero follows the value's last byte. */
int note_get(const AVDictionary *notes, NoteKind kind, AVBufferRef **value);

/* Such as "the gain map". */
const char *note_description(NoteKind kind);

static inline Bytes bytes_of(const AVBufferRef *buffer)
{
    return buffer ? (Bytes){buffer->data, buffer->size} : (Bytes){0};
}

/* If `bytes` starts with these `size` bytes, leaves the rest in it and returns 1. */
int bytes_skip(Bytes *bytes, const void *start, size_t size);
int bytes_contain(Bytes bytes, const char *text);

int frame_set_profile(AVFrame *frame, Bytes profile);
/* Takes the code points of ITU-T H.273, and ignores those that FFmpeg does not know. */
void frame_set_colour_codes(AVFrame *frame, int primaries, int transfer);

/* Orientations are EXIF's, from 1 to 8. A frame holds its own as a display matrix. */
int frame_set_orientation(AVFrame *frame, int orientation);
int frame_orientation(const AVFrame *frame);
