/* A TIFF page's pixels. Gray, RGB and CMYK keep their depth, whatever their layout. libtiff's own
 * converter, which has 8 bits, takes the rest: palettes, YCbCr, L*a*b* and LogLuv. */
#include <libavutil/intreadwrite.h>
#include <libavutil/mem.h>
#include <libavutil/pixdesc.h>
#include <math.h>
#include <string.h>

#include "base/message.h"
#include "pictures/alpha.h"

#ifdef HAVE_LIBTIFF
#include "pictures/tiff.h"

enum { MAX_CHANNELS = 5 }; /* CMYK and alpha */

typedef struct Page {
    PictureReader *reader;
    TIFF *file;
    const char *complaint;
    uint32_t width, height;
    uint16_t bits, samples, number_kind, photometric, planar;
    int colours; /* the samples before any extra ones; 0 if libtiff must convert them */
    int has_alpha, is_premultiplied;
    /* A strip is a block as wide as the page. */
    uint32_t block_width, block_height;
    size_t block_size, row_size;
} Page;

static int fail_to_decode(const Page *page)
{
    return FAIL("cannot read %s: libtiff says: %s", page->reader->name,
                *page->complaint ? page->complaint : "its pixels are missing");
}

static int is_float(const Page *page)
{
    return page->number_kind == SAMPLEFORMAT_IEEEFP;
}

static int count_colours(const Page *page)
{
    const int is_plain = is_float(page) ? page->bits == 16 || page->bits == 32 || page->bits == 64
                                        : page->bits >= 1 && page->bits <= 32 &&
                                              page->number_kind <= SAMPLEFORMAT_VOID;
    const int count = page->photometric <= PHOTOMETRIC_MINISBLACK  ? 1
                      : page->photometric == PHOTOMETRIC_RGB       ? 3
                      : page->photometric == PHOTOMETRIC_SEPARATED ? 4
                                                                   : 0;
    return is_plain && count <= page->samples ? count : 0;
}

static void describe(Page *page)
{
    TIFF *file = page->file;
    uint16_t extras = 0, *kinds = NULL;
    TIFFGetField(file, TIFFTAG_IMAGEWIDTH, &page->width);
    TIFFGetField(file, TIFFTAG_IMAGELENGTH, &page->height);
    TIFFGetFieldDefaulted(file, TIFFTAG_BITSPERSAMPLE, &page->bits);
    TIFFGetFieldDefaulted(file, TIFFTAG_SAMPLESPERPIXEL, &page->samples);
    TIFFGetFieldDefaulted(file, TIFFTAG_SAMPLEFORMAT, &page->number_kind);
    TIFFGetFieldDefaulted(file, TIFFTAG_PLANARCONFIG, &page->planar);
    TIFFGetField(file, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
    if (!TIFFGetField(file, TIFFTAG_PHOTOMETRIC, &page->photometric))
        page->photometric = page->samples >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK;
    page->colours = count_colours(page);
    page->is_premultiplied = extras && kinds[0] == EXTRASAMPLE_ASSOCALPHA;
    /* Many programs, FFmpeg among them, do not say that their one extra sample is alpha. */
    page->has_alpha = page->colours ? page->samples == page->colours + 1 ||
                                          (page->samples > page->colours && extras && kinds[0])
                                    : extras && kinds[0];

    const int is_tiled = TIFFIsTiled(file);
    page->block_width = page->width;
    if (is_tiled)
        TIFFGetField(file, TIFFTAG_TILEWIDTH, &page->block_width);
    TIFFGetFieldDefaulted(file, is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP,
                          &page->block_height);
    page->block_height = is_tiled ? page->block_height : FFMIN(page->block_height, page->height);
    page->block_size = is_tiled ? TIFFTileSize(file) : TIFFStripSize(file);
    page->row_size = is_tiled ? TIFFTileRowSize(file) : TIFFScanlineSize(file);
}

static enum AVPixelFormat choose_format(const Page *page)
{
    static const enum AVPixelFormat formats[3][2][2] = {
        {{AV_PIX_FMT_GRAY8, AV_PIX_FMT_YA8}, {AV_PIX_FMT_RGB24, AV_PIX_FMT_RGBA}},
        {{AV_PIX_FMT_GRAY16, AV_PIX_FMT_YA16}, {AV_PIX_FMT_RGB48, AV_PIX_FMT_RGBA64}},
        {{AV_PIX_FMT_GRAYF32, AV_PIX_FMT_GBRAPF32}, {AV_PIX_FMT_GBRPF32, AV_PIX_FMT_GBRAPF32}},
    };
    return formats[is_float(page) ? 2 : page->bits > 8][page->colours > 1][page->has_alpha];
}

static float from_half(unsigned half)
{
    const int exponent = half >> 10 & 31, fraction = half & 1023;
    const float size =
        ldexpf((float)(exponent ? 1024 + fraction : fraction), FFMAX(exponent, 1) - 25);
    return half >> 15 ? -size : size;
}

/* libtiff gives whole bytes in this machine's order, and other widths with the top bit first. */
static uint32_t bits_at(const uint8_t *row, size_t index, int bits)
{
    if (bits == 8)
        return row[index];
    if (bits == 16)
        return AV_RN16(row + 2 * index);
    if (bits == 24)
        return AV_HAVE_BIGENDIAN ? AV_RB24(row + 3 * index) : AV_RL24(row + 3 * index);
    if (bits == 32)
        return AV_RN32(row + 4 * index);
    uint32_t value = 0;
    for (size_t bit = index * bits; bit < (index + 1) * bits; bit++)
        value = value << 1 | (row[bit / 8] >> (7 - bit % 8) & 1);
    return value;
}

/* From 0 to 1. A signed sample's lowest value is 0. */
static float sample_at(const Page *page, const uint8_t *row, size_t index)
{
    if (is_float(page) && page->bits == 64)
        return (float)av_int2double(AV_RN64(row + 8 * index));
    const uint32_t value = bits_at(row, index, page->bits);
    if (is_float(page))
        return page->bits == 16 ? from_half(value) : av_int2float(value);
    const int top_bit = (page->bits - 1) & 31;
    const uint32_t sign = page->number_kind == SAMPLEFORMAT_INT ? 1u << top_bit : 0;
    return (float)(value ^ sign) / (float)(UINT32_MAX >> (31 - top_bit));
}

static void store_pixel(const Page *page, const AVPixFmtDescriptor *layout, ptrdiff_t x,
                        ptrdiff_t y, const float *samples)
{
    AVFrame *frame = page->reader->frame;
    for (int i = 0; i < layout->nb_components; i++) {
        const AVComponentDescriptor *part = &layout->comp[i];
        const int is_alpha = page->has_alpha && i == layout->nb_components - 1;
        float value = samples[is_alpha ? page->colours : page->colours == 1 ? 0 : i];
        if (!is_alpha && page->photometric == PHOTOMETRIC_MINISWHITE)
            value = 1 - value;
        else if (!is_alpha && page->photometric == PHOTOMETRIC_SEPARATED)
            value = (1 - value) * (1 - samples[3]);
        uint8_t *to = frame->data[part->plane] + y * frame->linesize[part->plane] + x * part->step +
                      part->offset;
        if (part->depth == 8)
            *to = (uint8_t)(value * UINT8_MAX + 0.5f);
        else if (part->depth == 16)
            AV_WN16(to, (uint16_t)(value * UINT16_MAX + 0.5f));
        else
            AV_WN32(to, av_float2int(value));
    }
}

/* `rows` has one row for each channel, or the same one for all if they are interleaved. */
static void convert_row(const Page *page, const uint8_t *const *rows, uint32_t left, uint32_t y)
{
    AVFrame *frame = page->reader->frame;
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    const int is_interleaved = page->planar == PLANARCONFIG_CONTIG;
    const size_t count = FFMIN(page->block_width, page->width - left), step = layout->comp[0].step;
    if (is_interleaved && page->number_kind == SAMPLEFORMAT_UINT &&
        page->bits == layout->comp[0].depth && page->samples == layout->nb_components &&
        (page->photometric == PHOTOMETRIC_RGB || page->photometric == PHOTOMETRIC_MINISBLACK)) {
        memcpy(frame->data[0] + (size_t)y * frame->linesize[0] + left * step, rows[0],
               count * step);
        return;
    }
    for (size_t x = 0; x < count; x++) {
        float samples[MAX_CHANNELS] = {0};
        for (int i = 0; i < page->colours + page->has_alpha; i++)
            samples[i] = sample_at(page, rows[i], is_interleaved ? x * page->samples + i : x);
        store_pixel(page, layout, (ptrdiff_t)(left + x), y, samples);
    }
}

static int read_block(const Page *page, uint8_t *buffer, int planes, uint32_t left, uint32_t top)
{
    TIFF *file = page->file;
    const tmsize_t size = (tmsize_t)page->block_size;
    for (int i = 0; i < planes; i++)
        if ((TIFFIsTiled(file) ? TIFFReadEncodedTile(file, TIFFComputeTile(file, left, top, 0, i),
                                                     buffer + i * size, size)
                               : TIFFReadEncodedStrip(file, TIFFComputeStrip(file, top, i),
                                                      buffer + i * size, size)) < 0)
            return fail_to_decode(page);
    for (uint32_t y = 0; y < FFMIN(page->block_height, page->height - top); y++) {
        const uint8_t *rows[MAX_CHANNELS];
        for (int i = 0; i < MAX_CHANNELS; i++)
            rows[i] = buffer + (i < planes ? i : 0) * size + y * page->row_size;
        convert_row(page, rows, left, top + y);
    }
    return STATUS_OK;
}

static int read_plain(const Page *page)
{
    const int planes = page->planar == PLANARCONFIG_CONTIG ? 1 : page->colours + page->has_alpha;
    if (!page->block_size || !page->block_width || !page->block_height)
        return fail_to_decode(page);
    TRY(picture_allocate(page->reader, page->width, page->height, choose_format(page)));
    uint8_t *buffer = av_calloc(planes, page->block_size);
    int status = buffer ? STATUS_OK : FAIL("%s: its tiles are too large", page->reader->name);
    for (uint64_t top = 0; status == STATUS_OK && top < page->height; top += page->block_height)
        for (uint64_t left = 0; status == STATUS_OK && left < page->width;
             left += page->block_width)
            status = read_block(page, buffer, planes, (uint32_t)left, (uint32_t)top);
    av_free(buffer);
    TRY(status);
    if (page->samples > page->colours + page->has_alpha)
        TRY(note_mark(&page->reader->frame->metadata, NOTE_OTHER_LAYERS));
    return page->is_premultiplied ? unpremultiply(page->reader->frame) : STATUS_OK;
}

static int read_converted(const Page *page)
{
    AVFrame *frame = page->reader->frame;
    const int channels = 3 + page->has_alpha;
    uint16_t orientation = ORIENTATION_TOPLEFT;
    TRY(picture_allocate(page->reader, page->width, page->height,
                         page->has_alpha ? AV_PIX_FMT_RGBA : AV_PIX_FMT_RGB24));
    uint32_t *pixels = av_calloc((size_t)page->width * page->height, sizeof *pixels);
    if (!pixels)
        return OUT_OF_MEMORY();
    /* Asked for the file's own orientation, libtiff leaves the rows as they are stored. */
    TIFFGetField(page->file, TIFFTAG_ORIENTATION, &orientation);
    const int done =
        TIFFReadRGBAImageOriented(page->file, page->width, page->height, pixels, orientation, 1);
    const uint32_t *from = pixels;
    for (ptrdiff_t y = 0; done && y < frame->height; y++) {
        uint8_t *to = frame->data[0] + y * frame->linesize[0];
        for (int x = 0; x < frame->width; x++, from++)
            for (int i = 0; i < channels; i++)
                *to++ = (uint8_t)(*from >> 8 * i);
    }
    av_free(pixels);
    return done ? unpremultiply(frame) : fail_to_decode(page);
}

int tiff_read_pixels(PictureReader *reader, TIFF *file, const char *complaint)
{
    Page page = {.reader = reader, .file = file, .complaint = complaint};
    describe(&page);
    return page.colours ? read_plain(&page) : read_converted(&page);
}
#endif
