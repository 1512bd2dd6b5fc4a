/* The notes of a PNG file, still or animated. FFmpeg codes the pixels, and reads and writes the
 * colour profile. */
#include <libavformat/avio.h>
#include <libavutil/bprint.h>
#include <libavutil/crc.h>
#include <libavutil/intreadwrite.h>
#include <math.h>
#include <string.h>

#include "base/message.h"
#include "pictures/caption.h"
#include "pictures/exif.h"

#define SIGNATURE "\x89PNG\r\n\x1a\n"
/* The keyword, then: not compressed, no language, and no translation. */
#define XMP_HEADER "XML:com.adobe.xmp\0\0\0\0"
#define COMMENT_HEADER "Comment"
#define INCHES_IN_A_METRE (1 / 0.0254)

typedef struct Chunk {
    const char *type;
    Bytes content, whole;
} Chunk;

static int png_matches(Bytes file)
{
    return bytes_skip(&file, SIGNATURE, 8);
}

static int next_chunk(Bytes *rest, Chunk *chunk)
{
    if (rest->size < 12 || AV_RB32(rest->data) > rest->size - 12)
        return 0;
    const size_t size = AV_RB32(rest->data);
    *chunk = (Chunk){(const char *)rest->data + 4, {rest->data + 8, size}, {rest->data, size + 12}};
    *rest = (Bytes){rest->data + size + 12, rest->size - size - 12};
    return 1;
}

static int is(const Chunk *chunk, const char *type)
{
    return !memcmp(chunk->type, type, 4);
}

static void png_survey(Bytes file, PictureFacts *facts)
{
    Chunk chunk;
    bytes_skip(&file, SIGNATURE, 8);
    while (next_chunk(&file, &chunk) && !is(&chunk, "IDAT")) {
        const uint8_t *data = chunk.content.data;
        if (is(&chunk, "IHDR") && chunk.content.size >= 8) {
            facts->width = AV_RB32(data);
            facts->height = AV_RB32(data + 4);
        } else if (is(&chunk, "acTL") && chunk.content.size >= 8) {
            facts->frames = (int)FFMIN(AV_RB32(data), INT_MAX);
            facts->plays = (int)FFMIN(AV_RB32(data + 4), INT_MAX);
        }
    }
}

/* These tell which program wrote the old file, and when. */
static int is_of_old_file(Bytes text)
{
    return bytes_skip(&text, "Software", 9) || bytes_skip(&text, "date:", 5);
}

static int read_chunk(Chunk chunk, AVDictionary **notes, AVBPrint *texts)
{
    Bytes *content = &chunk.content;
    if (is(&chunk, "eXIf"))
        return exif_to_notes(notes, *content);
    if (is(&chunk, "gAMA") && content->size == 4)
        return note_set(notes, NOTE_GAMMA, *content);
    if (is(&chunk, "cHRM") && content->size == 32)
        return note_set(notes, NOTE_CHROMATICITIES, *content);
    if (is(&chunk, "pHYs") && content->size == 9 && content->data[8] == 1)
        return note_set_density(notes, AV_RB32(content->data) / INCHES_IN_A_METRE,
                                AV_RB32(content->data + 4) / INCHES_IN_A_METRE);
    if (is(&chunk, "caBX"))
        return note_mark(notes, NOTE_CREDENTIALS);
    if (is(&chunk, "gmAP"))
        return note_mark(notes, NOTE_GAIN_MAP);
    if (is(&chunk, "iTXt") && bytes_skip(content, XMP_HEADER, sizeof XMP_HEADER))
        return note_set(notes, NOTE_XMP, *content);
    if (is(&chunk, "tEXt") && bytes_skip(content, COMMENT_HEADER, sizeof COMMENT_HEADER))
        return note_set(notes, NOTE_COMMENT, *content);
    if ((is(&chunk, "tEXt") || is(&chunk, "zTXt") || is(&chunk, "iTXt")) &&
        !is_of_old_file(*content))
        av_bprint_append_data(texts, (const char *)chunk.whole.data, (unsigned)chunk.whole.size);
    return STATUS_OK;
}

/* Also takes bare chunks, as the headers of an animation are. */
static int png_read_notes(Bytes file, AVDictionary **notes)
{
    AVBPrint texts;
    av_bprint_init(&texts, 0, AV_BPRINT_SIZE_UNLIMITED);
    bytes_skip(&file, SIGNATURE, 8);
    int status = STATUS_OK;
    for (Chunk chunk; status == STATUS_OK && next_chunk(&file, &chunk) && !is(&chunk, "IEND");)
        status = read_chunk(chunk, notes, &texts);
    if (status == STATUS_OK)
        status = av_bprint_is_complete(&texts)
                     ? note_set(notes, NOTE_PNG_TEXT, (Bytes){(uint8_t *)texts.str, texts.len})
                     : OUT_OF_MEMORY();
    av_bprint_finalize(&texts, NULL);
    return status;
}

static void put_chunk(AVIOContext *io, const char *type, Bytes header, Bytes content)
{
    if (!content.size)
        return;
    const Bytes parts[] = {{(const uint8_t *)type, 4}, header, content};
    uint32_t checksum = UINT32_MAX;
    avio_wb32(io, (unsigned)(header.size + content.size));
    for (int i = 0; i < COUNT(parts); i++) {
        if (!parts[i].size)
            continue;
        avio_write(io, parts[i].data, (int)parts[i].size);
        checksum =
            av_crc(av_crc_get_table(AV_CRC_32_IEEE_LE), checksum, parts[i].data, parts[i].size);
    }
    avio_wb32(io, ~checksum);
}

static int has_chunk(Bytes chunks, const char *type)
{
    for (Chunk chunk; next_chunk(&chunks, &chunk);)
        if (is(&chunk, type))
            return 1;
    return 0;
}

/* The encoder states gamma and chromaticities itself if the frame's colour tags name them. */
static void put_notes(AVIOContext *io, const Caption *caption, Bytes encoded)
{
    AVBufferRef *const *notes = caption->notes;
    const Bytes none = {0}, texts = bytes_of(notes[NOTE_PNG_TEXT]);
    if (!has_chunk(encoded, "gAMA"))
        put_chunk(io, "gAMA", none, bytes_of(notes[NOTE_GAMMA]));
    if (!has_chunk(encoded, "cHRM"))
        put_chunk(io, "cHRM", none, bytes_of(notes[NOTE_CHROMATICITIES]));
    if (caption->density) {
        double across, down;
        caption_densities(caption, &across, &down);
        uint8_t content[9] = {[8] = 1}; /* in metres */
        AV_WB32(content, (uint32_t)lrint(across * INCHES_IN_A_METRE));
        AV_WB32(content + 4, (uint32_t)lrint(down * INCHES_IN_A_METRE));
        put_chunk(io, "pHYs", none, (Bytes){content, sizeof content});
    }
    put_chunk(io, "eXIf", none, bytes_of(notes[NOTE_EXIF]));
    put_chunk(io, "iTXt", (Bytes){(const uint8_t *)XMP_HEADER, sizeof XMP_HEADER},
              bytes_of(notes[NOTE_XMP]));
    const Bytes comment = bytes_of(notes[NOTE_COMMENT]); /* it may not hold a zero */
    put_chunk(io, "tEXt", (Bytes){(const uint8_t *)COMMENT_HEADER, sizeof COMMENT_HEADER},
              (Bytes){comment.data, comment.size ? strlen((const char *)comment.data) : 0});
    if (texts.size)
        avio_write(io, texts.data, (int)texts.size);
}

/* Copies the chunks before the pixels, with the notes after the first, and leaves the others in
 * `chunks`. Free `headers` with av_free. */
static int rewrite_headers(const Caption *caption, Bytes *chunks, uint8_t **headers, int *size)
{
    AVIOContext *io;
    if (avio_open_dyn_buf(&io) < 0)
        return OUT_OF_MEMORY();
    Chunk chunk;
    for (Bytes ahead = *chunks; next_chunk(&ahead, &chunk) && !is(&chunk, "IDAT");
         *chunks = ahead) {
        if (!(is(&chunk, "pHYs") && caption->density) &&
            !(is(&chunk, "eXIf") && caption->notes[NOTE_EXIF]))
            avio_write(io, chunk.whole.data, (int)chunk.whole.size);
        if (is(&chunk, "IHDR"))
            put_notes(io, caption, ahead);
    }
    *size = avio_close_dyn_buf(io, headers);
    return *size > 0 ? STATUS_OK : OUT_OF_MEMORY();
}

/* An animation's headers come as side data of its first packet. */
static int png_write(av_unused PictureWriter *writer, const Caption *caption, AVPacket *packet)
{
    Bytes chunks = {packet->data, packet->size};
    const int is_whole_file = bytes_skip(&chunks, SIGNATURE, 8);
    if (!is_whole_file)
        chunks.data = av_packet_get_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, &chunks.size);
    if (!chunks.data || !chunks.size)
        return STATUS_OK;
    uint8_t *headers = NULL;
    int size = 0;
    int status = rewrite_headers(caption, &chunks, &headers, &size);
    if (status == STATUS_OK && is_whole_file)
        status = packet_replace(packet, (Bytes[]){{packet->data, 8}, {headers, size}, chunks}, 3);
    else if (status == STATUS_OK &&
             av_packet_add_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, headers, size) >= 0)
        return STATUS_OK;
    else if (status == STATUS_OK)
        status = OUT_OF_MEMORY();
    av_free(headers);
    return status;
}

const PictureFormat png_format = {
    .name = "PNG",
    .extensions = "png",
    .codec = AV_CODEC_ID_PNG,
    .matches = png_matches,
    .survey = png_survey,
    .read_notes = png_read_notes,
    .holds = NOTE_BIT(NOTE_EXIF) | NOTE_BIT(NOTE_XMP) | NOTE_BIT(NOTE_COMMENT) |
             NOTE_BIT(NOTE_PNG_TEXT) | NOTE_BIT(NOTE_DENSITY) | NOTE_BIT(NOTE_GAMMA) |
             NOTE_BIT(NOTE_CHROMATICITIES),
    .write = png_write,
};
