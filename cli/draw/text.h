/* One line of UTF-8 text in the built-in font, at any height in pixels. It is sharpest at multiples
 * of 20, and readable from about 14. */
#pragma once

#include "draw/canvas.h"

int text_width(const char *text, int height);

/* Whether the font has every character. Others are drawn as a replacement mark. */
int text_is_drawable(const char *text);

/* (x, y) is the top left corner. */
int text_draw(const DrawSurface *canvas, const char *text, int x, int y, int height, Paint paint);

/* The text on a plate of colour `rgb`, in black or white, whichever is easier to read. */
int label_width(const char *text, int height);
int label_draw(const DrawSurface *canvas, const char *text, int x, int y, int height, uint32_t rgb);
