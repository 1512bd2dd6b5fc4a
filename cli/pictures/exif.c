#include "pictures/exif.h"

#include <libavutil/mem.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/message.h"

int is_default_density(double density)
{
    return density < 2 || lrint(density) == 72 || lrint(density) == 96;
}

/* HEIF puts an offset before the tags, and JPEG a header. */
static Bytes from_byte_order_mark(Bytes stored)
{
    for (; stored.size >= 8; stored = (Bytes){stored.data + 1, stored.size - 1})
        if (!memcmp(stored.data, "II*\0", 4) || !memcmp(stored.data, "MM\0*", 4))
            return stored;
    return (Bytes){0};
}

#ifdef HAVE_LIBEXIF

enum { CENTIMETRES = 3, INCHES = 2, LONGEST_IN_JPEG = 65533 };

ExifData *exif_parse(Bytes bytes)
{
    ExifData *tags = exif_data_new();
    if (!tags)
        return NULL;
    /* Left to itself, libexif drops tags that it does not know and invents others. */
    exif_data_unset_option(tags, EXIF_DATA_OPTION_IGNORE_UNKNOWN_TAGS);
    exif_data_unset_option(tags, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
    /* Apple's note needs no change when it moves, and libexif can read it but not write it. */
    if (bytes_contain(bytes, "Apple iOS"))
        exif_data_set_option(tags, EXIF_DATA_OPTION_DONT_CHANGE_MAKER_NOTE);
    if (!bytes.size)
        return tags;
    uint8_t *announced = av_malloc(sizeof EXIF_HEADER + bytes.size);
    if (!announced) {
        exif_data_unref(tags);
        return NULL;
    }
    memcpy(announced, EXIF_HEADER, sizeof EXIF_HEADER);
    memcpy(announced + sizeof EXIF_HEADER, bytes.data, bytes.size);
    exif_data_load_data(tags, announced, (unsigned)(sizeof EXIF_HEADER + bytes.size));
    av_free(announced);
    return tags;
}

static void remove_entry(ExifContent *directory, ExifTag tag)
{
    ExifEntry *entry = exif_content_get_entry(directory, tag);
    if (entry)
        exif_content_remove_entry(directory, entry);
}

AVBufferRef *exif_serialize(ExifData *tags)
{
    unsigned char *data = NULL;
    unsigned size = 0;
    exif_data_save_data(tags, &data, &size);
    if (size > LONGEST_IN_JPEG) { /* which is also all that libexif reads back */
        free(data);
        data = NULL;
        remove_entry(tags->ifd[EXIF_IFD_EXIF], EXIF_TAG_MAKER_NOTE);
        exif_data_save_data(tags, &data, &size);
    }
    AVBufferRef *buffer =
        size > sizeof EXIF_HEADER && data ? av_buffer_alloc(size - sizeof EXIF_HEADER) : NULL;
    if (buffer)
        memcpy(buffer->data, data + sizeof EXIF_HEADER, buffer->size);
    free(data);
    return buffer;
}

ExifEntry *exif_add(ExifData *tags, ExifIfd directory, int tag, ExifFormat format, size_t count)
{
    ExifEntry *entry = exif_entry_new();
    if (!entry)
        return NULL;
    entry->tag = (ExifTag)tag;
    entry->format = format;
    entry->components = count;
    entry->size = (unsigned)(count * exif_format_get_size(format));
    remove_entry(tags->ifd[directory], entry->tag);
    if ((entry->data = calloc(1, entry->size)))
        exif_content_add_entry(tags->ifd[directory], entry);
    exif_entry_unref(entry);
    return exif_content_get_entry(tags->ifd[directory], (ExifTag)tag);
}

/* The first value of a tag that describes the main picture, or 0. */
static double number_of(ExifData *tags, ExifTag tag)
{
    const ExifEntry *entry = exif_content_get_entry(tags->ifd[EXIF_IFD_0], tag);
    const ExifByteOrder order = exif_data_get_byte_order(tags);
    if (!entry || !entry->data || entry->size < exif_format_get_size(entry->format))
        return 0;
    if (entry->format == EXIF_FORMAT_SHORT)
        return exif_get_short(entry->data, order);
    if (entry->format == EXIF_FORMAT_LONG)
        return exif_get_long(entry->data, order);
    if (entry->format != EXIF_FORMAT_RATIONAL)
        return 0;
    const ExifRational value = exif_get_rational(entry->data, order);
    return value.denominator ? (double)value.numerator / value.denominator : 0;
}

int exif_to_notes(AVDictionary **notes, Bytes stored)
{
    const Bytes bytes = from_byte_order_mark(stored);
    TRY(note_set(notes, NOTE_EXIF, bytes));
    if (!bytes.size || notes_present(*notes) & NOTE_BIT(NOTE_DENSITY))
        return STATUS_OK;
    ExifData *tags = exif_parse(bytes);
    if (!tags)
        return OUT_OF_MEMORY();
    const double unit = number_of(tags, EXIF_TAG_RESOLUTION_UNIT);
    const double factor = unit == CENTIMETRES ? 2.54 : unit == INCHES || !unit;
    const int status = note_set_density(notes, factor * number_of(tags, EXIF_TAG_X_RESOLUTION),
                                        factor * number_of(tags, EXIF_TAG_Y_RESOLUTION));
    exif_data_unref(tags);
    return status;
}

/* Sets `tags` to NULL if there is no such note. */
static int parse_note(const AVDictionary *notes, ExifData **tags)
{
    AVBufferRef *note;
    TRY(note_get(notes, NOTE_EXIF, &note));
    *tags = note ? exif_parse(bytes_of(note)) : NULL;
    const int status = note && !*tags ? OUT_OF_MEMORY() : STATUS_OK;
    av_buffer_unref(&note);
    return status;
}

int exif_orientation(const AVDictionary *notes, int *orientation)
{
    ExifData *tags;
    TRY(parse_note(notes, &tags));
    const double value = tags ? number_of(tags, EXIF_TAG_ORIENTATION) : 1;
    *orientation = value >= 1 && value <= 8 ? (int)value : 1;
    exif_data_unref(tags);
    return STATUS_OK;
}

int exif_remove_previews(AVDictionary **notes)
{
    ExifData *tags;
    TRY(parse_note(*notes, &tags));
    if (!tags)
        return STATUS_OK;
    remove_entry(tags->ifd[EXIF_IFD_EXIF], EXIF_TAG_MAKER_NOTE);
    AVBufferRef *bytes = exif_serialize(tags);
    const int status = bytes ? note_set(notes, NOTE_EXIF, bytes_of(bytes)) : OUT_OF_MEMORY();
    av_buffer_unref(&bytes);
    exif_data_unref(tags);
    return status;
}

/* These return 0 if memory runs out. */
static int set_integer(ExifData *tags, ExifIfd directory, ExifTag tag, ExifFormat format, int value)
{
    const ExifEntry *entry = exif_add(tags, directory, tag, format, 1);
    if (entry && format == EXIF_FORMAT_SHORT)
        exif_set_short(entry->data, exif_data_get_byte_order(tags), (ExifShort)value);
    else if (entry)
        exif_set_long(entry->data, exif_data_get_byte_order(tags), value);
    return entry != NULL;
}

static int set_density(ExifData *tags, ExifTag tag, double density)
{
    const ExifEntry *entry = exif_add(tags, EXIF_IFD_0, tag, EXIF_FORMAT_RATIONAL, 1);
    const AVRational value = av_d2q(round(density * 100) / 100, INT_MAX / 2);
    if (entry)
        exif_set_rational(entry->data, exif_data_get_byte_order(tags),
                          (ExifRational){value.num, value.den});
    return entry != NULL;
}

static int correct_tags(ExifData *tags, const Caption *caption, int sets_density)
{
    const int width = caption->frame->width, height = caption->frame->height;
    const struct {
        ExifIfd directory;
        ExifTag tag;
        int value;
    } sizes[] = {
        {EXIF_IFD_0, EXIF_TAG_IMAGE_WIDTH, width},
        {EXIF_IFD_0, EXIF_TAG_IMAGE_LENGTH, height},
        {EXIF_IFD_EXIF, EXIF_TAG_PIXEL_X_DIMENSION, width},
        {EXIF_IFD_EXIF, EXIF_TAG_PIXEL_Y_DIMENSION, height},
    };
    int done = 1;
    for (int i = 0; i < COUNT(sizes); i++)
        if (exif_content_get_entry(tags->ifd[sizes[i].directory], sizes[i].tag))
            done &= set_integer(tags, sizes[i].directory, sizes[i].tag, EXIF_FORMAT_LONG,
                                sizes[i].value);
    if (caption->orientation > 1 || number_of(tags, EXIF_TAG_ORIENTATION))
        done &= set_integer(tags, EXIF_IFD_0, EXIF_TAG_ORIENTATION, EXIF_FORMAT_SHORT,
                            caption->orientation);
    if (sets_density)
        done &= set_density(tags, EXIF_TAG_X_RESOLUTION, caption->density) &&
                set_density(tags, EXIF_TAG_Y_RESOLUTION, caption->density) &&
                set_integer(tags, EXIF_IFD_0, EXIF_TAG_RESOLUTION_UNIT, EXIF_FORMAT_SHORT, INCHES);

    /* These give places in the old picture's pixels. */
    remove_entry(tags->ifd[EXIF_IFD_EXIF], EXIF_TAG_SUBJECT_AREA);
    remove_entry(tags->ifd[EXIF_IFD_EXIF], EXIF_TAG_SUBJECT_LOCATION);
    ExifContent *thumbnail = tags->ifd[EXIF_IFD_1];
    for (unsigned left = thumbnail->count; left; left--)
        exif_content_remove_entry(thumbnail, thumbnail->entries[left - 1]);
    free(tags->data);
    tags->data = NULL;
    tags->size = 0;
    return done;
}

int exif_correct(Caption *caption, int holds_density)
{
    AVBufferRef **note = &caption->notes[NOTE_EXIF];
    const int sets_density = holds_density && !is_default_density(caption->density);
    if (!*note && !sets_density && caption->orientation == 1)
        return STATUS_OK;
    ExifData *tags = exif_parse(bytes_of(*note));
    av_buffer_unref(note);
    if (tags && correct_tags(tags, caption, sets_density))
        *note = exif_serialize(tags);
    exif_data_unref(tags);
    return *note ? STATUS_OK : OUT_OF_MEMORY();
}

#else

int exif_to_notes(av_unused AVDictionary **notes, Bytes stored)
{
    static _Thread_local int was_said;
    if (from_byte_order_mark(stored).size && !was_said++)
        warning("vinfer was built without libexif: EXIF tags are left out, and only a JPEG or TIFF "
                "picture is turned upright by them");
    return STATUS_OK;
}

int exif_orientation(av_unused const AVDictionary *notes, int *orientation)
{
    *orientation = 1;
    return STATUS_OK;
}

int exif_remove_previews(av_unused AVDictionary **notes)
{
    return STATUS_OK;
}

int exif_correct(av_unused Caption *caption, av_unused int holds_density)
{
    return STATUS_OK;
}

#endif
