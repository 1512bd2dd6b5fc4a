#include "pictures/notes.h"

#include <libavutil/base64.h>
#include <libavutil/mem.h>
#include <libavutil/pixdesc.h>
#include <math.h>
#include <string.h>

#include "base/message.h"

/* Larger than any real note, and small enough to be copied with each frame. */
enum { MAX_NOTE_BYTES = 64 << 20 };

static const struct {
    const char *key, *description;
} kinds[NOTE_KINDS] = {
    [NOTE_EXIF] = {"vinfer.exif", "the EXIF tags"},
    [NOTE_XMP] = {"vinfer.xmp", "the XMP tags"},
    [NOTE_IPTC] = {"vinfer.iptc", "the IPTC tags"},
    [NOTE_COMMENT] = {"vinfer.comment", "the comment"},
    [NOTE_PNG_TEXT] = {"vinfer.text", "the text chunks"},
    [NOTE_DENSITY] = {"vinfer.density", "the resolution in dots per inch"},
    [NOTE_GAMMA] = {"vinfer.gamma", "the gamma"},
    [NOTE_CHROMATICITIES] = {"vinfer.chromaticities", "the chromaticities"},
    [NOTE_GAIN_MAP] = {"vinfer.gain_map", "the HDR gain map"},
    [NOTE_DEPTH_MAP] = {"vinfer.depth_map", "the depth map"},
    [NOTE_OTHER_LAYERS] = {"vinfer.layers", "the extra layers or channels"},
    [NOTE_OTHER_PICTURES] = {"vinfer.pictures", "the file's other pictures or views"},
    [NOTE_MOVIE] = {"vinfer.movie", "the motion photo's movie (an output such as out.mp4 gets it)"},
    [NOTE_OTHER_PAGES] = {"vinfer.pages",
                          "all but the first of several pages (out.tif or out%d.png gets them)"},
    [NOTE_SOUND] = {"vinfer.sound", "the sound"},
    [NOTE_CREDENTIALS] = {"vinfer.credentials", "the content credentials"},
    [NOTE_MORE_XMP] = {"vinfer.more_xmp", "the extended XMP"},
};

int note_set(AVDictionary **notes, NoteKind kind, Bytes value)
{
    if (!value.size || value.size > MAX_NOTE_BYTES)
        return STATUS_OK;
    const int length = AV_BASE64_SIZE((int)value.size);
    char *text = av_malloc(length);
    if (!text)
        return OUT_OF_MEMORY();
    av_base64_encode(text, length, value.data, (int)value.size);
    return av_dict_set(notes, kinds[kind].key, text, AV_DICT_DONT_STRDUP_VAL) < 0 ? OUT_OF_MEMORY()
                                                                                  : STATUS_OK;
}

int note_set_density(AVDictionary **notes, double across, double down)
{
    const double density = across == down ? across : sqrt(across * down);
    if (!(across > 0 && density > 0 && density < 1e7))
        return STATUS_OK;
    return note_set(notes, NOTE_DENSITY, (Bytes){(const uint8_t *)&density, sizeof density});
}

int note_mark(AVDictionary **notes, NoteKind kind)
{
    return note_set(notes, kind, (Bytes){(const uint8_t *)"1", 1});
}

unsigned notes_present(const AVDictionary *notes)
{
    unsigned present = 0;
    for (int kind = 0; notes && kind < NOTE_KINDS; kind++)
        if (av_dict_get(notes, kinds[kind].key, NULL, 0))
            present |= NOTE_BIT(kind);
    return present;
}

void notes_remove(AVDictionary **notes, unsigned removed)
{
    for (int kind = 0; kind < NOTE_KINDS; kind++)
        if (*notes && removed & NOTE_BIT(kind))
            av_dict_set(notes, kinds[kind].key, NULL, 0);
}

int note_get(const AVDictionary *notes, NoteKind kind, AVBufferRef **value)
{
    const AVDictionaryEntry *entry = av_dict_get(notes, kinds[kind].key, NULL, 0);
    *value = NULL;
    if (!entry)
        return STATUS_OK;
    const int room = (int)AV_BASE64_DECODE_SIZE(strlen(entry->value));
    if (!(*value = av_buffer_allocz(room + 1)))
        return OUT_OF_MEMORY();
    const int size = av_base64_decode((*value)->data, entry->value, room);
    if (size > 0)
        (*value)->size = size;
    else
        av_buffer_unref(value);
    return STATUS_OK;
}

const char *note_description(NoteKind kind)
{
    return kinds[kind].description;
}

int bytes_skip(Bytes *bytes, const void *start, size_t size)
{
    if (bytes->size < size || memcmp(bytes->data, start, size) != 0)
        return 0;
    *bytes = (Bytes){bytes->data + size, bytes->size - size};
    return 1;
}

int bytes_contain(Bytes bytes, const char *text)
{
    return bytes.size && memmem(bytes.data, bytes.size, text, strlen(text));
}

static int set_side_data(AVFrame *frame, enum AVFrameSideDataType type, Bytes value)
{
    av_frame_remove_side_data(frame, type);
    AVFrameSideData *entry = av_frame_new_side_data(frame, type, value.size);
    if (!entry)
        return OUT_OF_MEMORY();
    memcpy(entry->data, value.data, value.size);
    return STATUS_OK;
}

int frame_set_profile(AVFrame *frame, Bytes profile)
{
    return profile.size ? set_side_data(frame, AV_FRAME_DATA_ICC_PROFILE, profile) : STATUS_OK;
}

void frame_set_colour_codes(AVFrame *frame, int primaries, int transfer)
{
    if (primaries && primaries != AVCOL_PRI_RESERVED && av_color_primaries_name(primaries))
        frame->color_primaries = primaries;
    if (transfer && transfer != AVCOL_TRC_RESERVED && av_color_transfer_name(transfer))
        frame->color_trc = transfer;
}

/* The point (x, y) is shown at (ax + cy, bx + dy). */
static const struct {
    int a, b, c, d;
} turns[] = {
    [2] = {-1, 0, 0, 1}, [3] = {-1, 0, 0, -1}, [4] = {1, 0, 0, -1}, [5] = {0, 1, 1, 0},
    [6] = {0, 1, -1, 0}, [7] = {0, -1, -1, 0}, [8] = {0, -1, 1, 0},
};

int frame_set_orientation(AVFrame *frame, int orientation)
{
    if (orientation < 2 || orientation >= COUNT(turns))
        return STATUS_OK;
    const int32_t one = 1 << 16;
    const int32_t matrix[3][3] = {
        {turns[orientation].a * one, turns[orientation].b * one, 0},
        {turns[orientation].c * one, turns[orientation].d * one, 0},
        {0, 0, 1 << 30},
    };
    return set_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX,
                         (Bytes){(const uint8_t *)matrix, sizeof matrix});
}

int frame_orientation(const AVFrame *frame)
{
    const AVFrameSideData *entry = av_frame_get_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX);
    if (!entry || entry->size < 9 * sizeof(int32_t))
        return 1;
    const int32_t *matrix = (const int32_t *)entry->data;
    for (int i = 2; i < COUNT(turns); i++)
        if (FFDIFFSIGN(matrix[0], 0) == turns[i].a && FFDIFFSIGN(matrix[1], 0) == turns[i].b &&
            FFDIFFSIGN(matrix[3], 0) == turns[i].c && FFDIFFSIGN(matrix[4], 0) == turns[i].d)
            return i;
    return 1;
}
