/* TIFF and BigTIFF. libtiff decodes every page. FFmpeg encodes, so that its options still hold, and
 * libtiff then copies the coded strips into a file that has the notes and all the pages. */
#include <libavutil/avstring.h>
#include <libavutil/mem.h>
#include <stdio.h>
#include <string.h>

#include "base/message.h"
#include "pictures/picture.h"

static int tiff_matches(Bytes file)
{
    return bytes_skip(&file, "II*\0", 4) || bytes_skip(&file, "MM\0*", 4) ||
           bytes_skip(&file, "II+\0", 4) || bytes_skip(&file, "MM\0+", 4);
}

#ifdef HAVE_LIBTIFF
#include "pictures/tiff.h"

/* ---- A file in memory ---- */

typedef struct Memory {
    TIFF *file;
    Bytes bytes;
    uint8_t *written; /* the same bytes, if the file is being written */
    unsigned capacity;
    uint64_t place;
    char complaint[160];
} Memory;

static tmsize_t memory_read(thandle_t handle, void *to, tmsize_t wanted)
{
    Memory *memory = handle;
    if (memory->place >= memory->bytes.size)
        return 0;
    const size_t size = FFMIN((size_t)wanted, memory->bytes.size - memory->place);
    memcpy(to, memory->bytes.data + memory->place, size);
    memory->place += size;
    return (tmsize_t)size;
}

static tmsize_t memory_write(thandle_t handle, void *from, tmsize_t size)
{
    Memory *memory = handle;
    const uint64_t end = memory->place + size;
    uint8_t *grown =
        end < INT_MAX ? av_fast_realloc(memory->written, &memory->capacity, end) : NULL;
    if (!grown)
        return -1;
    if (memory->place > memory->bytes.size)
        memset(grown + memory->bytes.size, 0, memory->place - memory->bytes.size);
    memcpy(grown + memory->place, from, size);
    memory->written = grown;
    memory->bytes = (Bytes){grown, FFMAX(memory->bytes.size, end)};
    memory->place = end;
    return size;
}

static toff_t memory_seek(thandle_t handle, toff_t offset, int from)
{
    Memory *memory = handle;
    const uint64_t base = from == SEEK_SET   ? 0
                          : from == SEEK_CUR ? memory->place
                                             : memory->bytes.size;
    return memory->place = base + offset;
}

static toff_t memory_size(thandle_t handle)
{
    return ((Memory *)handle)->bytes.size;
}

static int memory_stays(av_unused thandle_t handle)
{
    return 0;
}

static int keep_complaint(av_unused TIFF *file, void *handle, av_unused const char *module,
                          const char *format, va_list arguments)
{
    Memory *memory = handle;
    vsnprintf(memory->complaint, sizeof memory->complaint, format, arguments);
    return 1;
}

/* libtiff warns of every private tag. */
static int ignore_warning(av_unused TIFF *file, av_unused void *handle,
                          av_unused const char *module, av_unused const char *format,
                          av_unused va_list arguments)
{
    return 1;
}

static TIFF *memory_open(Memory *memory, const char *mode)
{
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return NULL;
    TIFFOpenOptionsSetErrorHandlerExtR(options, keep_complaint, memory);
    TIFFOpenOptionsSetWarningHandlerExtR(options, ignore_warning, NULL);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, INT_MAX);
    memory->file = TIFFClientOpenExt("the file", mode, memory, memory_read, memory_write,
                                     memory_seek, memory_stays, memory_size, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    return memory->file;
}

static void memory_close(Memory *memory)
{
    if (memory->file)
        TIFFClose(memory->file);
    av_free(memory->written);
}

/* ---- Reading ---- */

/* A thumbnail, a level of a pyramid or a mask is no page. */
static int is_page(TIFF *file)
{
    uint32_t kind = 0;
    TIFFGetField(file, TIFFTAG_SUBFILETYPE, &kind);
    return !(kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK));
}

static int count_pages(TIFF *file)
{
    int pages = is_page(file), directories = 1;
    for (; !TIFFLastDirectory(file) && TIFFReadDirectory(file); directories++)
        pages += is_page(file);
    if (directories > 1 || !TIFFLastDirectory(file))
        TIFFSetDirectory(file, 0);
    return pages;
}

/* Goes to the current or the next page, and returns 0 if there is none. */
static int find_page(TIFF *file)
{
    while (!is_page(file))
        if (!TIFFReadDirectory(file))
            return 0;
    return 1;
}

static void tiff_survey(Bytes bytes, PictureFacts *facts)
{
    Memory memory = {.bytes = bytes};
    TIFF *file = memory_open(&memory, "rm");
    uint32_t width = 0, height = 0;
    uint16_t compression = COMPRESSION_NONE;
    if (file && (facts->pages = count_pages(file)) && find_page(file)) {
        TIFFGetField(file, TIFFTAG_IMAGEWIDTH, &width);
        TIFFGetField(file, TIFFTAG_IMAGELENGTH, &height);
        TIFFGetField(file, TIFFTAG_COMPRESSION, &compression);
    }
    facts->width = width;
    facts->height = height;
    facts->is_packed = compression != COMPRESSION_NONE && compression != COMPRESSION_PACKBITS;
    memory_close(&memory);
}

/* FFmpeg develops a digital negative, of which libtiff would give only the preview. */
static int tiff_needs_library(Bytes bytes)
{
    Memory memory = {.bytes = bytes};
    const uint8_t *version;
    const int is_negative =
        memory_open(&memory, "rm") && TIFFGetField(memory.file, TIFFTAG_DNGVERSION, &version);
    memory_close(&memory);
    return !is_negative;
}

static int read_pages(PictureReader *reader, Memory *memory)
{
    TIFF *file = memory_open(memory, "rm");
    if (!file)
        return FAIL("cannot read %s: libtiff says: %s", reader->name, memory->complaint);
    uint16_t parts = 0;
    const uint64_t *places;
    const int pages = count_pages(file);
    if (!pages && TIFFGetField(file, TIFFTAG_SUBIFD, &parts, &places))
        return FAIL("%s shows only a preview, as a camera's raw file does; develop it first, as "
                    "with darktable",
                    reader->name);
    for (int i = 0, enough = 0; i < av_clip(pages, 1, reader->page_limit) && !enough; i++) {
        if ((i && !TIFFReadDirectory(file)) || (pages && !find_page(file)))
            return FAIL("cannot read %s: libtiff says: %s", reader->name, memory->complaint);
        TRY(tiff_read_pixels(reader, file, memory->complaint));
        TRY(tiff_read_notes(file, reader->frame));
        if (pages > reader->page_limit)
            TRY(note_mark(&reader->frame->metadata, NOTE_OTHER_PAGES));
        TRY(reader->take(reader->opaque, reader->frame, 0, &enough));
    }
    return STATUS_OK;
}

static int tiff_read(PictureReader *reader, Bytes bytes)
{
    Memory memory = {.bytes = bytes};
    const int status = read_pages(reader, &memory);
    memory_close(&memory);
    return status;
}

/* ---- Writing. The helpers return 0 if they fail. ---- */

/* All that FFmpeg's encoder writes about its pixels. */
static int copy_layout(TIFF *to, TIFF *from, int has_density)
{
    static const ttag_t longs[] = {TIFFTAG_IMAGEWIDTH, TIFFTAG_IMAGELENGTH, TIFFTAG_ROWSPERSTRIP};
    static const ttag_t shorts[] = {TIFFTAG_BITSPERSAMPLE, TIFFTAG_SAMPLESPERPIXEL,
                                    TIFFTAG_PLANARCONFIG, TIFFTAG_COMPRESSION, TIFFTAG_PHOTOMETRIC};
    static const ttag_t densities[] = {TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION};
    uint32_t value;
    uint16_t number = 0, other, channels = 0, *red, *green, *blue;
    float density, *levels;
    int done = 1;
    for (int i = 0; i < COUNT(longs); i++)
        done &= TIFFGetFieldDefaulted(from, longs[i], &value) && TIFFSetField(to, longs[i], value);
    for (int i = 0; i < COUNT(shorts); i++)
        done &=
            TIFFGetFieldDefaulted(from, shorts[i], &number) && TIFFSetField(to, shorts[i], number);
    for (int i = 0; i < COUNT(densities) && !has_density; i++)
        if (TIFFGetField(from, densities[i], &density))
            done &= TIFFSetField(to, densities[i], density);
    done &= TIFFSetField(to, TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
    if (TIFFGetField(from, TIFFTAG_SAMPLESPERPIXEL, &channels) && channels % 2 == 0)
        done &= TIFFSetField(to, TIFFTAG_EXTRASAMPLES, 1, &(uint16_t){EXTRASAMPLE_UNASSALPHA});
    if (TIFFGetField(from, TIFFTAG_COLORMAP, &red, &green, &blue))
        done &= TIFFSetField(to, TIFFTAG_COLORMAP, red, green, blue);
    if (TIFFGetField(from, TIFFTAG_YCBCRSUBSAMPLING, &number, &other))
        done &= TIFFSetField(to, TIFFTAG_YCBCRSUBSAMPLING, number, other);
    if (TIFFGetField(from, TIFFTAG_REFERENCEBLACKWHITE, &levels))
        done &= TIFFSetField(to, TIFFTAG_REFERENCEBLACKWHITE, levels);
    return done;
}

static int copy_page(TIFF *to, const Memory *from, const Caption *caption)
{
    if (!tiff_begin_page(to, caption) || !copy_layout(to, from->file, caption->density > 0))
        return 0;
    for (uint32_t i = 0; i < TIFFNumberOfStrips(from->file); i++) {
        const uint64_t start = TIFFGetStrileOffset(from->file, i);
        const uint64_t size = TIFFGetStrileByteCount(from->file, i);
        if (start + size > from->bytes.size ||
            TIFFWriteRawStrip(to, i, (void *)(from->bytes.data + start), (tmsize_t)size) < 0)
            return 0;
    }
    return TIFFWriteDirectory(to);
}

static void tiff_close(PictureWriter *writer)
{
    if (writer->state)
        memory_close(writer->state);
    av_freep(&writer->state);
}

static int tiff_finish(PictureWriter *writer, AVPacket *packet)
{
    const Memory *memory = writer->state;
    const int status = packet_replace(packet, &memory->bytes, 1);
    tiff_close(writer);
    return status;
}

static int has_notes(const Caption *caption)
{
    return caption->profile.size || caption->orientation > 1 ||
           notes_present(caption->frame->metadata) & tiff_format.holds;
}

static int tiff_write(PictureWriter *writer, const Caption *caption, AVPacket *packet)
{
    if (!writer->joins_frames && !has_notes(caption))
        return STATUS_OK;
    /* The byte order must be that of the encoder's strips. */
    if (!writer->state &&
        (!(writer->state = av_mallocz(sizeof(Memory))) || !memory_open(writer->state, "wl")))
        return OUT_OF_MEMORY();
    const Memory *to = writer->state;
    Memory from = {.bytes = {packet->data, packet->size}};
    const int done = memory_open(&from, "rmc") && copy_page(to->file, &from, caption);
    memory_close(&from);
    if (!done)
        return FAIL("cannot write %s: libtiff says: %s%s; a file of pages can have 2 GB",
                    writer->name, from.complaint, to->complaint);
    packet->size = 0;
    return writer->joins_frames ? STATUS_OK : tiff_finish(writer, packet);
}
#endif

const PictureFormat tiff_format = {
    .name = "TIFF",
    .extensions = "tif,tiff",
    .codec = AV_CODEC_ID_TIFF,
    .matches = tiff_matches,
#ifdef HAVE_LIBTIFF
    .survey = tiff_survey,
    .needs_library = tiff_needs_library,
    .read = tiff_read,
    .holds =
        NOTE_BIT(NOTE_EXIF) | NOTE_BIT(NOTE_XMP) | NOTE_BIT(NOTE_IPTC) | NOTE_BIT(NOTE_DENSITY),
    .write = tiff_write,
    .finish = tiff_finish,
    .close = tiff_close,
#else
    .missing_library = "libtiff",
#endif
};
