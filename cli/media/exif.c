#include "media/exif.h"

#include <libavutil/intreadwrite.h>
#include <string.h>

#include "message.h"

enum { ORIENTATION_TAG = 0x0112, ENTRY_SIZE = 12 };

static unsigned read_16(const uint8_t *at, int is_big)
{
    return is_big ? AV_RB16(at) : AV_RL16(at);
}

static int64_t read_32(const uint8_t *at, int is_big)
{
    return is_big ? AV_RB32(at) : AV_RL32(at);
}

/* EXIF data is a TIFF file: byte order, 42, and the place of a counted list of entries. */
static int orientation_in_tiff(const uint8_t *data, int64_t size)
{
    if (size > 6 && !memcmp(data, "Exif\0", 6)) {
        data += 6;
        size -= 6;
    }
    if (size < 8)
        return 0;
    const int is_big = data[0] == 'M';
    int64_t at = read_32(data + 4, is_big);
    unsigned count = at + 2 <= size ? read_16(data + at, is_big) : 0;
    for (at += 2; count && at + ENTRY_SIZE <= size; count--, at += ENTRY_SIZE) {
        const unsigned value = read_16(data + at + 8, is_big);
        if (read_16(data + at, is_big) == ORIENTATION_TAG)
            return value <= 8 ? (int)value : 0;
    }
    return 0;
}

/* A PNG chunk is length, name, data and checksum; a WebP one is name, length and padded data. */
static int orientation_in_chunks(const uint8_t *data, int64_t size, int is_png)
{
    for (int64_t at = is_png ? 8 : 12; at + 8 <= size;) {
        const int64_t length = is_png ? AV_RB32(data + at) : AV_RL32(data + at + 4);
        if (is_png ? !memcmp(data + at + 4, "eXIf", 4) : !memcmp(data + at, "EXIF", 4))
            return orientation_in_tiff(data + at + 8, FFMIN(length, size - at - 8));
        at += 8 + length + (is_png ? 4 : length % 2);
    }
    return 0;
}

int exif_orientation_in(const AVPacket *picture, enum AVCodecID codec)
{
    if (codec == AV_CODEC_ID_PNG || codec == AV_CODEC_ID_WEBP)
        return orientation_in_chunks(picture->data, picture->size, codec == AV_CODEC_ID_PNG);
    return codec == AV_CODEC_ID_TIFF ? orientation_in_tiff(picture->data, picture->size) : 0;
}

/* A page's list of entries ends with the place of the next. */
int tiff_has_more_pages(const AVPacket *picture)
{
    const uint8_t *data = picture->data;
    if (picture->size < 8)
        return 0;
    const int is_big = data[0] == 'M';
    int64_t at = read_32(data + 4, is_big);
    if (at + 2 > picture->size)
        return 0;
    at += 2 + (int64_t)read_16(data + at, is_big) * ENTRY_SIZE;
    return at + 4 <= picture->size && read_32(data + at, is_big);
}

int exif_orientation_to_frame(AVFrame *frame, int orientation)
{
    /* The point (x, y) is shown at (ax + cy, bx + dy). */
    static const struct {
        int a, b, c, d;
    } turns[] = {
        [2] = {-1, 0, 0, 1}, [3] = {-1, 0, 0, -1}, [4] = {1, 0, 0, -1}, [5] = {0, 1, 1, 0},
        [6] = {0, 1, -1, 0}, [7] = {0, -1, -1, 0}, [8] = {0, -1, 1, 0},
    };
    if (orientation < 2 || av_frame_get_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX))
        return STATUS_OK;
    const int32_t one = 1 << 16;
    const int32_t matrix[3][3] = {
        {turns[orientation].a * one, turns[orientation].b * one, 0},
        {turns[orientation].c * one, turns[orientation].d * one, 0},
        {0, 0, 1 << 30},
    };
    AVFrameSideData *entry =
        av_frame_new_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX, sizeof matrix);
    if (!entry)
        return OUT_OF_MEMORY();
    memcpy(entry->data, matrix, sizeof matrix);
    return STATUS_OK;
}
