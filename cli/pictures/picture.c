#include "pictures/picture.h"

#include <fcntl.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/imgutils.h>
#include <libavutil/intreadwrite.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"

/* An AVIF file is a HEIF file too, so it is asked first. */
static const PictureFormat *const formats[] = {&jpeg_format, &png_format,  &webp_format,
                                               &tiff_format, &avif_format, &heif_format};

const PictureFormat *picture_format_of(Bytes file)
{
    for (int i = 0; i < COUNT(formats); i++)
        if (formats[i]->matches(file))
            return formats[i];
    return NULL;
}

const PictureFormat *picture_format_named(const char *file_name)
{
    for (int i = 0; i < COUNT(formats); i++)
        if (av_match_ext(file_name, formats[i]->extensions))
            return formats[i];
    return NULL;
}

const PictureFormat *picture_format_for(enum AVCodecID encoder)
{
    const enum AVCodecID codec = encoder == AV_CODEC_ID_APNG ? AV_CODEC_ID_PNG : encoder;
    for (int i = 0; i < COUNT(formats); i++)
        if (formats[i]->codec == codec && formats[i]->write && !formats[i]->pixel_formats)
            return formats[i];
    return NULL;
}

int picture_needs_library(const PictureFormat *format, Bytes file)
{
    return format->needs_library ? format->needs_library(file) : !format->read_notes;
}

int fail_without_library(const PictureFormat *format, const char *verb, const char *name)
{
    return FAIL("cannot %s %s: this %s file needs %s, which vinfer was built without; install its "
                "development package and build vinfer again",
                verb, name, format->name, format->missing_library);
}

int picture_read(const PictureFormat *format, PictureReader *reader, Bytes file)
{
    if (!format->read)
        return fail_without_library(format, "read", reader->name);
    const int status = format->read(reader, file);
    av_frame_unref(reader->frame);
    return status;
}

Bytes find_box(Bytes file, const char *type)
{
    while (file.size >= 8) {
        uint64_t size = AV_RB32(file.data), header = 8;
        if (size == 1 && file.size >= 16) {
            size = AV_RB64(file.data + 8);
            header = 16;
        }
        size = size ? FFMIN(size, file.size) : file.size;
        if (size < header)
            break;
        if (!memcmp(file.data + 4, type, 4))
            return (Bytes){file.data + header, size - header};
        file = (Bytes){file.data + size, file.size - size};
    }
    return (Bytes){0};
}

int has_brand(Bytes file, const char *brands)
{
    const Bytes claimed =
        file.size >= 8 && !memcmp(file.data + 4, "ftyp", 4) ? find_box(file, "ftyp") : (Bytes){0};
    for (size_t at = 0; at + 4 <= claimed.size; at += 4) {
        char brand[5] = "";
        memcpy(brand, claimed.data + at, 4);
        if (*brand && av_match_name(brand, brands))
            return 1;
    }
    return 0;
}

/* Phones append a whole MP4 file to the still. Each maker points to it in a way of its own, but the
 * file's first box and its index are the same for all. */
static int64_t find_movie(Bytes file)
{
    enum { FIRST_PLACE = 64, LONGEST_TYPE_BOX = 256 };
    const uint8_t *end = file.data + file.size;
    for (const uint8_t *at = file.data + FFMIN(file.size, FIRST_PLACE);
         (at = memmem(at, end - at, "ftyp", 4)); at += 4) {
        const Bytes rest = {at - 4, end - at + 4};
        if (AV_RB32(rest.data) >= 16 && AV_RB32(rest.data) <= LONGEST_TYPE_BOX &&
            find_box(rest, "moov").size)
            return rest.data - file.data;
    }
    return 0;
}

void picture_survey_bytes(const PictureFormat *format, Bytes file, PictureFacts *facts)
{
    *facts = (PictureFacts){0};
    if (format->survey)
        format->survey(file, facts);
    if (format == &jpeg_format || format == &heif_format || format == &avif_format)
        facts->movie_at = find_movie(file);
}

void picture_survey(const char *path, const PictureFormat **format, PictureFacts *facts)
{
    struct stat file;
    *format = NULL;
    *facts = (PictureFacts){0};
    /* Merely opening a FIFO or a device would disturb it. */
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || file.st_size > INT_MAX)
        return;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    void *data = mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    close(descriptor);
    if (data == MAP_FAILED)
        return;
    const Bytes bytes = {data, file.st_size};
    if ((*format = picture_format_of(bytes)))
        picture_survey_bytes(*format, bytes, facts);
    munmap(data, file.st_size);
}

int check_picture_size(const char *name, int64_t width, int64_t height)
{
    if (!width || !height)
        return STATUS_OK;
    message_mute(1);
    const int fits = FFMAX(width, height) <= INT_MAX &&
                     av_image_check_size((unsigned)width, (unsigned)height, 0, NULL) >= 0;
    message_mute(0);
    return fits ? STATUS_OK
                : FAIL("%s is too large: it has %" PRId64 "x%" PRId64 " pixels, and the limit is "
                       "about 260 million; cut it into parts first",
                       name, width, height);
}

int picture_allocate(PictureReader *reader, int64_t width, int64_t height,
                     enum AVPixelFormat format)
{
    AVFrame *frame = reader->frame;
    TRY(check_picture_size(reader->name, width, height));
    if (!width || !height)
        return FAIL("cannot read %s: its picture has no pixels", reader->name);
    av_frame_unref(frame);
    frame->width = (int)width;
    frame->height = (int)height;
    frame->format = format;
    frame->color_range = AVCOL_RANGE_JPEG;
    if (av_pix_fmt_desc_get(format)->flags & AV_PIX_FMT_FLAG_RGB)
        frame->colorspace = AVCOL_SPC_RGB;
    return av_frame_get_buffer(frame, 0) < 0 ? OUT_OF_MEMORY() : STATUS_OK;
}

int packet_replace(AVPacket *packet, const Bytes *parts, int count)
{
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += parts[i].size;
    if (size > INT_MAX - AV_INPUT_BUFFER_PADDING_SIZE)
        return FAIL(
            "the picture file would be over 2 GB; write numbered files, as in out%%04d.png");
    AVBufferRef *buffer = av_buffer_allocz(size + AV_INPUT_BUFFER_PADDING_SIZE);
    if (!buffer)
        return OUT_OF_MEMORY();
    uint8_t *at = buffer->data;
    for (int i = 0; i < count; at += parts[i++].size)
        if (parts[i].size)
            memcpy(at, parts[i].data, parts[i].size);
    av_buffer_unref(&packet->buf);
    packet->buf = buffer;
    packet->data = buffer->data;
    packet->size = (int)size;
    return STATUS_OK;
}
