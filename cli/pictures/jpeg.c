/* The notes of a JPEG file, which lie in segments before its scan. FFmpeg codes the pixels, and
 * reads and writes the colour profile. */
#include <libavformat/avio.h>
#include <libavutil/intreadwrite.h>
#include <math.h>
#include <string.h>

#include "base/message.h"
#include "pictures/caption.h"
#include "pictures/exif.h"

#define JFIF_HEADER "JFIF"
#define XMP_HEADER "http://ns.adobe.com/xap/1.0/"
#define MORE_XMP_HEADER "http://ns.adobe.com/xmp/extension/"
#define PHOTOSHOP_HEADER "Photoshop 3.0"
#define IPTC_RESOURCE "8BIM\x04\x04"

enum {
    APP0 = 0xe0,
    APP1 = 0xe1,
    APP2 = 0xe2,
    APP11 = 0xeb,
    APP13 = 0xed,
    COMMENT = 0xfe,
    START_OF_SCAN = 0xda,
    LONGEST_SEGMENT = 65533,
};

typedef struct JpegSegment {
    int marker;
    Bytes content;
} JpegSegment;

static int jpeg_matches(Bytes file)
{
    return bytes_skip(&file, "\xff\xd8\xff", 3);
}

static Bytes after_start(Bytes file)
{
    return (Bytes){file.data + 2, file.size - 2};
}

static int next_segment(Bytes *rest, JpegSegment *segment)
{
    while (rest->size >= 2 && (rest->data[0] != 0xff || rest->data[1] == 0xff)) /* filler */
        *rest = (Bytes){rest->data + 1, rest->size - 1};
    if (rest->size < 4 || rest->data[1] == START_OF_SCAN)
        return 0;
    const size_t length = AV_RB16(rest->data + 2);
    if (length < 2 || length + 2 > rest->size)
        return 0;
    *segment = (JpegSegment){rest->data[1], {rest->data + 4, length - 2}};
    *rest = (Bytes){rest->data + 2 + length, rest->size - 2 - length};
    return 1;
}

static void jpeg_survey(Bytes file, PictureFacts *facts)
{
    JpegSegment segment;
    for (Bytes rest = after_start(file); next_segment(&rest, &segment);) {
        /* Of 0xc0 to 0xcf, these three hold tables, and the others start a frame. */
        if (segment.marker >> 4 == 0xc && !strchr("\xc4\xc8\xcc", segment.marker) &&
            segment.content.size >= 5) {
            facts->height = AV_RB16(segment.content.data + 1);
            facts->width = AV_RB16(segment.content.data + 3);
        }
    }
}

/* A Photoshop resource is its type, a counted name of even length, and its counted data. */
static Bytes find_iptc(Bytes resources)
{
    const uint8_t *end = resources.data + resources.size;
    const uint8_t *at = memmem(resources.data, resources.size, IPTC_RESOURCE, 6);
    if (!at || end - at < 12 || end - at < 12 + (at[6] & ~1))
        return (Bytes){0};
    at += 12 + (at[6] & ~1);
    return (Bytes){at, FFMIN(AV_RB32(at - 4), (size_t)(end - at))};
}

/* The index lists the pictures that follow the first. Most are only previews. */
static int read_picture_index(Bytes index, Bytes file, AVDictionary **notes)
{
    const int is_big_endian = index.size && index.data[0] == 'M';
    if (bytes_contain(file, "hdrgm:Version") || bytes_contain(file, "HDRGainMap") ||
        bytes_contain(file, "urn:iso:std:iso:ts:21496"))
        return note_mark(notes, NOTE_GAIN_MAP);
    if (memmem(index.data, index.size, is_big_endian ? "\0\2\0\2" : "\2\0\2\0", 4)) /* a view */
        return note_mark(notes, NOTE_OTHER_PICTURES);
    return STATUS_OK;
}

static int read_segment(JpegSegment segment, Bytes file, AVDictionary **notes)
{
    Bytes *content = &segment.content;
    const int marker = segment.marker;
    if (marker == APP0 && bytes_skip(content, JFIF_HEADER, sizeof JFIF_HEADER) &&
        content->size >= 7) {
        const double factor = content->data[2] == 2 ? 2.54 : content->data[2] == 1;
        return note_set_density(notes, factor * AV_RB16(content->data + 3),
                                factor * AV_RB16(content->data + 5));
    }
    if (marker == APP1 && bytes_skip(content, EXIF_HEADER, sizeof EXIF_HEADER - 1))
        return notes_present(*notes) & NOTE_BIT(NOTE_EXIF) ? STATUS_OK
                                                           : exif_to_notes(notes, *content);
    if (marker == APP1 && bytes_skip(content, XMP_HEADER, sizeof XMP_HEADER))
        return note_set(notes, NOTE_XMP, *content);
    if (marker == APP1 && bytes_skip(content, MORE_XMP_HEADER, sizeof MORE_XMP_HEADER))
        return note_mark(notes, NOTE_MORE_XMP);
    if (marker == APP2 && bytes_skip(content, "MPF", 4))
        return read_picture_index(*content, file, notes);
    if (marker == APP11 && bytes_contain(*content, "c2pa"))
        return note_mark(notes, NOTE_CREDENTIALS);
    if (marker == APP13 && bytes_skip(content, PHOTOSHOP_HEADER, sizeof PHOTOSHOP_HEADER))
        return note_set(notes, NOTE_IPTC, find_iptc(*content));
    /* FFmpeg's encoder leaves its name and its range in comments. */
    if (marker == COMMENT && !bytes_skip(content, "Lavc", 4) && !bytes_skip(content, "CS=ITU", 6))
        return note_set(notes, NOTE_COMMENT, *content);
    return STATUS_OK;
}

static int jpeg_read_notes(Bytes file, AVDictionary **notes)
{
    JpegSegment segment;
    for (Bytes rest = after_start(file); next_segment(&rest, &segment);)
        TRY(read_segment(segment, file, notes));
    return STATUS_OK;
}

/* Returns 0 if it does not fit. */
static int put_segment(AVIOContext *io, int marker, Bytes header, Bytes content, int padding)
{
    const size_t size = header.size + content.size + padding;
    if (!content.size || size > LONGEST_SEGMENT)
        return !content.size;
    avio_wb16(io, 0xff00 | marker);
    avio_wb16(io, (unsigned)size + 2);
    avio_write(io, header.data, (int)header.size);
    avio_write(io, content.data, (int)content.size);
    if (padding)
        avio_w8(io, 0);
    return 1;
}

#define TERMINATED(text) ((Bytes){(const uint8_t *)(text), sizeof(text)})

static void put_density(AVIOContext *io, const Caption *caption)
{
    double across, down;
    caption_densities(caption, &across, &down);
    uint8_t content[9] = {1, 2, 1}; /* version 1.02, in inches, with no thumbnail */
    AV_WB16(content + 3, av_clip((int)lrint(across), 1, UINT16_MAX));
    AV_WB16(content + 5, av_clip((int)lrint(down), 1, UINT16_MAX));
    put_segment(io, APP0, TERMINATED(JFIF_HEADER), (Bytes){content, sizeof content}, 0);
}

static void put_notes(AVIOContext *io, PictureWriter *writer, const Caption *caption)
{
    const Bytes iptc = bytes_of(caption->notes[NOTE_IPTC]);
    uint8_t resource[sizeof PHOTOSHOP_HEADER + 12] = PHOTOSHOP_HEADER "\0" IPTC_RESOURCE;
    AV_WB32(resource + sizeof resource - 4, (uint32_t)iptc.size);
    const struct {
        NoteKind kind;
        int marker;
        Bytes header;
        int padding;
    } segments[] = {
        {NOTE_EXIF, APP1, TERMINATED(EXIF_HEADER), 0},
        {NOTE_XMP, APP1, TERMINATED(XMP_HEADER), 0},
        {NOTE_IPTC, APP13, {resource, sizeof resource}, iptc.size % 2},
        {NOTE_COMMENT, COMMENT, {resource, 0}, 0},
    };
    for (int i = 0; i < COUNT(segments); i++) {
        const NoteKind kind = segments[i].kind;
        if (put_segment(io, segments[i].marker, segments[i].header, bytes_of(caption->notes[kind]),
                        segments[i].padding) ||
            writer->unfit & NOTE_BIT(kind))
            continue;
        notice("left out of the output: %s, since JPEG has room for 64 kB", note_description(kind));
        writer->unfit |= NOTE_BIT(kind);
    }
}

static int jpeg_write(PictureWriter *writer, const Caption *caption, AVPacket *packet)
{
    const Bytes file = {packet->data, packet->size};
    AVIOContext *io;
    if (!jpeg_matches(file))
        return STATUS_OK;
    if (avio_open_dyn_buf(&io) < 0)
        return OUT_OF_MEMORY();
    if (caption->density)
        put_density(io, caption);

    /* JFIF's segment must be first, and EXIF's next. The encoder's own segments follow, except
     * those that the notes replace. */
    JpegSegment segment;
    Bytes rest = after_start(file);
    for (Bytes ahead = rest; next_segment(&ahead, &segment) && segment.marker == APP0; rest = ahead)
        if (!caption->density)
            put_segment(io, APP0, (Bytes){file.data, 0}, segment.content, 0);
    put_notes(io, writer, caption);
    for (; next_segment(&rest, &segment);)
        if (!(segment.marker == APP0 && caption->density) &&
            !(segment.marker == COMMENT && caption->notes[NOTE_COMMENT] &&
              bytes_contain(segment.content, "Lavc")))
            put_segment(io, segment.marker, (Bytes){file.data, 0}, segment.content, 0);

    uint8_t *headers;
    const int size = avio_close_dyn_buf(io, &headers);
    const Bytes parts[] = {{file.data, 2}, {headers, FFMAX(size, 0)}, rest};
    const int status = size > 0 ? packet_replace(packet, parts, COUNT(parts)) : OUT_OF_MEMORY();
    av_free(headers);
    return status;
}

const PictureFormat jpeg_format = {
    .name = "JPEG",
    .extensions = "jpg,jpeg,jpe,jfif,mpo",
    .codec = AV_CODEC_ID_MJPEG,
    .matches = jpeg_matches,
    .survey = jpeg_survey,
    .read_notes = jpeg_read_notes,
    .holds = NOTE_BIT(NOTE_EXIF) | NOTE_BIT(NOTE_XMP) | NOTE_BIT(NOTE_IPTC) |
             NOTE_BIT(NOTE_COMMENT) | NOTE_BIT(NOTE_DENSITY),
    .write = jpeg_write,
};
