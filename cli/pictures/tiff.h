/* What the three parts of the TIFF format share: tiff.c has the files and pages, tiff_pixels.c
 * decodes a page, and tiff_notes.c moves notes between a page's tags and a frame. */
#pragma once

#include <tiffio.h>

#include "pictures/picture.h"

/* Decodes the current page into the reader's frame. `complaint` is libtiff's latest. */
int tiff_read_pixels(PictureReader *reader, TIFF *file, const char *complaint);

/* Leaves the current page current. */
int tiff_read_notes(TIFF *file, AVFrame *frame);

/* Begins a new page with the caption's notes. Returns 0 if that fails. */
int tiff_begin_page(TIFF *file, const Caption *caption);
