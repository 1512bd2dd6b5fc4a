/* EXIF tags, through libexif. The bytes start at the byte-order mark, as in a note. */
#pragma once

#include "pictures/picture.h"

/* How libexif and JPEG announce the tags. */
#define EXIF_HEADER "Exif\0"

/* Takes the tags as any container stores them, with or without a header. The resolution that they
 * give becomes a note too, unless there is one. */
int exif_to_notes(AVDictionary **notes, Bytes stored);

/* From 1 to 8; 1 if the notes do not say. */
int exif_orientation(const AVDictionary *notes, int *orientation);

/* Removes the maker's note, which can hold a preview of the picture. */
int exif_remove_previews(AVDictionary **notes);

/* Makes the caption's tags state its size and orientation, and drops their thumbnail. Tags are made
 * if there are none and the orientation, or with `holds_density` the resolution, needs them. */
int exif_correct(Caption *caption, int holds_density);

/* Whether a resolution is only what programs write when they have none. */
int is_default_density(double density);

#ifdef HAVE_LIBEXIF
#include <libexif/exif-data.h>

/* Both give NULL if memory runs out. Free the tags with exif_data_unref. */
ExifData *exif_parse(Bytes bytes);
AVBufferRef *exif_serialize(ExifData *tags);

/* Adds a zeroed entry, in place of any with this tag. */
ExifEntry *exif_add(ExifData *tags, ExifIfd directory, int tag, ExifFormat format, size_t count);
#endif
