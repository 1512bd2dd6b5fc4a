/* A TIFF page keeps its notes as tags. EXIF is made of the same tags, so there each one is moved
 * between libtiff and libexif by its type, whatever it means. */
#include <libavutil/intreadwrite.h>
#include <libavutil/mem.h>
#include <math.h>
#include <string.h>

#include "base/message.h"
#include "pictures/caption.h"
#include "pictures/exif.h"

#ifdef HAVE_LIBTIFF
#include "pictures/tiff.h"

static const struct {
    ttag_t tag;
    NoteKind kind;
} blocks[] = {{TIFFTAG_XMLPACKET, NOTE_XMP}, {TIFFTAG_RICHTIFFIPTC, NOTE_IPTC}};

#ifdef HAVE_LIBEXIF

/* The directories that a page points to. */
static const struct {
    ExifIfd directory;
    ttag_t pointer;
    int (*read)(TIFF *, toff_t);
    int (*create)(TIFF *);
} branches[] = {
    {EXIF_IFD_EXIF, TIFFTAG_EXIFIFD, TIFFReadEXIFDirectory, TIFFCreateEXIFDirectory},
    {EXIF_IFD_GPS, TIFFTAG_GPSIFD, TIFFReadGPSDirectory, TIFFCreateGPSDirectory},
};

/* A page's own tags are about its layout, except the texts. Tags that libtiff does not know, and
 * those that point elsewhere in the file, cannot be moved. */
static const TIFFField *movable_field(TIFF *file, ExifIfd directory, uint32_t tag)
{
    const TIFFField *field = TIFFFindField(file, tag, TIFF_ANY);
    if (!field || TIFFFieldIsAnonymous(field) || !exif_tag_get_name_in_ifd(tag, directory) ||
        tag == EXIF_TAG_INTEROPERABILITY_IFD_POINTER || tag == EXIF_TAG_MAKER_NOTE)
        return NULL;
    const TIFFDataType type = TIFFFieldDataType(field);
    return type == TIFF_ASCII || (directory != EXIF_IFD_0 && type <= TIFF_SRATIONAL) ? field : NULL;
}

static int is_fraction(int type)
{
    return type == TIFF_RATIONAL || type == TIFF_SRATIONAL;
}

/* libtiff holds a fraction as a float or a double. This finds the simplest that is as exact. */
static AVRational to_fraction(double value, int size)
{
    AVRational fraction = {0, 1};
    for (int64_t most = 1000; most < INT_MAX; most *= 10) {
        fraction = av_d2q(value, (int)most);
        if (size == sizeof(float) ? (float)av_q2d(fraction) == value : av_q2d(fraction) == value)
            break;
    }
    return fraction;
}

/* One value, in the form that libtiff's calls use for a field. */
typedef union TiffValue {
    uint8_t byte;
    uint16_t word;
    uint32_t number;
    float single;
    double real;
} TiffValue;

static void store_in_entry(const ExifEntry *entry, size_t index, TiffValue value, int size,
                           ExifByteOrder order)
{
    uint8_t *to = entry->data + index * exif_format_get_size(entry->format);
    if (is_fraction(entry->format)) {
        const AVRational fraction =
            to_fraction(size == sizeof(float) ? value.single : value.real, size);
        exif_set_srational(to, order, (ExifSRational){fraction.num, fraction.den});
    } else if (size == 4) {
        exif_set_long(to, order, value.number);
    } else if (size == 2) {
        exif_set_short(to, order, value.word);
    } else {
        *to = value.byte;
    }
}

/* Gives the number of values, and where they are: in `single`, if libtiff hands over a copy. */
static uint32_t get_values(TIFF *file, const TIFFField *field, TiffValue *single,
                           const void **values)
{
    const uint32_t tag = TIFFFieldTag(field);
    uint32_t count = 0;
    uint16_t short_count = 0;
    *values = single;
    if (TIFFFieldPassCount(field) && TIFFFieldSetGetCountSize(field) == 2)
        return TIFFGetField(file, tag, &short_count, values) ? short_count : 0;
    if (TIFFFieldPassCount(field))
        return TIFFGetField(file, tag, &count, values) ? count : 0;
    if (TIFFFieldDataType(field) == TIFF_ASCII)
        return TIFFGetField(file, tag, values) ? (uint32_t)strlen(*values) + 1 : 0;
    if (TIFFFieldReadCount(field) == 1)
        return TIFFGetField(file, tag, single);
    return TIFFFieldReadCount(field) > 1 && TIFFGetField(file, tag, values)
               ? TIFFFieldReadCount(field)
               : 0;
}

/* Returns how many tags it moved. */
static int directory_to_exif(TIFF *file, ExifData *tags, ExifIfd directory)
{
    enum { MOST_VALUES = 16384 }; /* all the tags must fit in a JPEG segment */
    int moved = 0;
    for (int i = 0; i < TIFFGetTagListCount(file); i++) {
        const uint32_t tag = TIFFGetTagListEntry(file, i);
        const TIFFField *field = movable_field(file, directory, tag);
        TiffValue single;
        const void *values;
        const uint32_t count = field ? get_values(file, field, &single, &values) : 0;
        if (!count || count > MOST_VALUES || !values)
            continue;
        const ExifFormat format = (ExifFormat)TIFFFieldDataType(field);
        const int size = TIFFFieldSetGetSize(field);
        const ExifEntry *entry = is_fraction(format) || size == exif_format_get_size(format)
                                     ? exif_add(tags, directory, (int)tag, format, count)
                                     : NULL;
        for (size_t j = 0; entry && j < count; j++) {
            TiffValue value = {0};
            memcpy(&value, (const uint8_t *)values + j * size, size);
            store_in_entry(entry, j, value, size, exif_data_get_byte_order(tags));
        }
        moved += entry != NULL;
    }
    return moved;
}

static int read_exif(TIFF *file, AVDictionary **notes)
{
    const tdir_t page = TIFFCurrentDirectory(file);
    uint64_t places[COUNT(branches)] = {0};
    ExifData *tags = exif_parse((Bytes){0});
    if (!tags)
        return OUT_OF_MEMORY();
    /* The name of the program that wrote the old file is no reason to have tags. */
    int moved = directory_to_exif(file, tags, EXIF_IFD_0) -
                (exif_content_get_entry(tags->ifd[EXIF_IFD_0], EXIF_TAG_SOFTWARE) != NULL);
    for (int i = 0; i < COUNT(branches); i++)
        TIFFGetField(file, branches[i].pointer, &places[i]);
    for (int i = 0; i < COUNT(branches); i++) {
        if (places[i] && branches[i].read(file, places[i]))
            moved += directory_to_exif(file, tags, branches[i].directory);
        if (places[i])
            TIFFSetDirectory(file, page);
    }
    AVBufferRef *bytes = moved ? exif_serialize(tags) : NULL;
    const int status =
        moved && !bytes ? OUT_OF_MEMORY() : note_set(notes, NOTE_EXIF, bytes_of(bytes));
    av_buffer_unref(&bytes);
    exif_data_unref(tags);
    return status;
}

static double number_in_entry(const ExifEntry *entry, size_t index, ExifByteOrder order)
{
    const uint8_t *at = entry->data + index * exif_format_get_size(entry->format);
    if (entry->format == EXIF_FORMAT_RATIONAL) {
        const ExifRational value = exif_get_rational(at, order);
        return value.denominator ? (double)value.numerator / value.denominator : 0;
    }
    if (entry->format == EXIF_FORMAT_SRATIONAL) {
        const ExifSRational value = exif_get_srational(at, order);
        return value.denominator ? (double)value.numerator / value.denominator : 0;
    }
    if (entry->format == EXIF_FORMAT_DOUBLE)
        return av_int2double(order == EXIF_BYTE_ORDER_INTEL ? AV_RL64(at) : AV_RB64(at));
    if (entry->format == EXIF_FORMAT_FLOAT)
        return av_int2float(exif_get_long(at, order));
    const int size = exif_format_get_size(entry->format);
    return size >= 4 ? exif_get_long(at, order) : size == 2 ? exif_get_short(at, order) : *at;
}

static TiffValue to_value(double number, const TIFFField *field)
{
    const int size = TIFFFieldSetGetSize(field);
    if (is_fraction(TIFFFieldDataType(field)))
        return size == sizeof(float) ? (TiffValue){.single = (float)number}
                                     : (TiffValue){.real = number};
    const uint32_t whole = (uint32_t)(int64_t)number;
    return size == 4   ? (TiffValue){.number = whole}
           : size == 2 ? (TiffValue){.word = (uint16_t)whole}
                       : (TiffValue){.byte = (uint8_t)whole};
}

/* A tag whose values are not what its field takes is left out. */
static void entry_to_field(TIFF *file, const TIFFField *field, const ExifEntry *entry,
                           ExifByteOrder order)
{
    const uint32_t tag = entry->tag;
    const int size = TIFFFieldSetGetSize(field), entry_size = exif_format_get_size(entry->format);
    const size_t count = entry->data && entry_size ? entry->size / entry_size : 0;
    uint8_t *values = count && size ? av_calloc(count + 1, size) : NULL; /* a text ends in a zero */
    if (!values)
        return;
    for (size_t i = 0; i < count; i++) {
        const TiffValue value = to_value(number_in_entry(entry, i, order), field);
        memcpy(values + i * size, &value, size);
    }
    const int wanted = TIFFFieldWriteCount(field);
    if (TIFFFieldPassCount(field))
        TIFFSetField(file, tag, (uint32_t)count, values);
    else if (TIFFFieldDataType(field) == TIFF_ASCII || (wanted > 1 && count == (size_t)wanted))
        TIFFSetField(file, tag, values);
    else if (wanted == 1 && is_fraction(TIFFFieldDataType(field)))
        TIFFSetField(file, tag, number_in_entry(entry, 0, order));
    else if (wanted == 1)
        TIFFSetField(file, tag, (uint32_t)(int64_t)number_in_entry(entry, 0, order));
    av_free(values);
}

static void exif_to_directory(TIFF *file, ExifData *tags, ExifIfd directory)
{
    const ExifContent *content = tags->ifd[directory];
    for (unsigned i = 0; i < content->count; i++) {
        const TIFFField *field = movable_field(file, directory, content->entries[i]->tag);
        if (field)
            entry_to_field(file, field, content->entries[i], exif_data_get_byte_order(tags));
    }
}

/* The branches are written first, so that the page can point to them. */
static int begin_with_exif(TIFF *file, Bytes exif)
{
    uint64_t places[COUNT(branches)] = {0};
    ExifData *tags = exif_parse(exif);
    int done = tags != NULL;
    for (int i = 0; done && i < COUNT(branches); i++) {
        if (!tags->ifd[branches[i].directory]->count)
            continue;
        TIFFFreeDirectory(file);
        branches[i].create(file);
        exif_to_directory(file, tags, branches[i].directory);
        done = TIFFWriteCustomDirectory(file, &places[i]);
        TIFFFreeDirectory(file);
        TIFFCreateDirectory(file);
    }
    for (int i = 0; done && i < COUNT(branches); i++)
        done = !places[i] || TIFFSetField(file, branches[i].pointer, places[i]);
    if (done)
        exif_to_directory(file, tags, EXIF_IFD_0);
    exif_data_unref(tags);
    return done;
}

#else

static int read_exif(TIFF *file, AVDictionary **notes)
{
    uint64_t place;
    return TIFFGetField(file, TIFFTAG_EXIFIFD, &place)
               ? exif_to_notes(notes, (Bytes){(const uint8_t *)"II*\0\0\0\0", 8}) /* it warns */
               : STATUS_OK;
}

static int begin_with_exif(av_unused TIFF *file, av_unused Bytes exif)
{
    return 1;
}

#endif

static Bytes block_of(TIFF *file, ttag_t tag)
{
    uint32_t count;
    const uint8_t *data;
    return TIFFGetField(file, tag, &count, &data) ? (Bytes){data, count} : (Bytes){0};
}

static int read_density(TIFF *file, AVFrame *frame)
{
    float across = 0, down = 0;
    uint16_t unit = RESUNIT_INCH;
    TIFFGetField(file, TIFFTAG_XRESOLUTION, &across);
    TIFFGetField(file, TIFFTAG_YRESOLUTION, &down);
    TIFFGetField(file, TIFFTAG_RESOLUTIONUNIT, &unit);
    if (across > 0 && down > 0)
        frame->sample_aspect_ratio = av_d2q((double)down / across, UINT16_MAX);
    const double factor = unit == RESUNIT_CENTIMETER ? 2.54 : unit == RESUNIT_INCH;
    return note_set_density(&frame->metadata, factor * across, factor * down);
}

int tiff_read_notes(TIFF *file, AVFrame *frame)
{
    uint16_t orientation = 1;
    TIFFGetField(file, TIFFTAG_ORIENTATION, &orientation);
    TRY(frame_set_orientation(frame, orientation));
    TRY(frame_set_profile(frame, block_of(file, TIFFTAG_ICCPROFILE)));
    TRY(read_density(file, frame));
    for (int i = 0; i < COUNT(blocks); i++)
        TRY(note_set(&frame->metadata, blocks[i].kind, block_of(file, blocks[i].tag)));
    return read_exif(file, &frame->metadata);
}

static int set_block(TIFF *file, ttag_t tag, Bytes block)
{
    return !block.size || TIFFSetField(file, tag, (uint32_t)block.size, block.data);
}

int tiff_begin_page(TIFF *file, const Caption *caption)
{
    double across, down;
    caption_densities(caption, &down, &across);
    int done = begin_with_exif(file, bytes_of(caption->notes[NOTE_EXIF])) &&
               set_block(file, TIFFTAG_ICCPROFILE, caption->profile) &&
               TIFFSetField(file, TIFFTAG_ORIENTATION, caption->orientation);
    for (int i = 0; i < COUNT(blocks); i++)
        done &= set_block(file, blocks[i].tag, bytes_of(caption->notes[blocks[i].kind]));
    return done && (!caption->density || (TIFFSetField(file, TIFFTAG_XRESOLUTION, across) &&
                                          TIFFSetField(file, TIFFTAG_YRESOLUTION, down)));
}
#endif
