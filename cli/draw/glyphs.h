/* The built-in font: Latin, Greek and Cyrillic. */
#pragma once

#include <stdint.h>

enum { GLYPH_WIDTH = 10, GLYPH_HEIGHT = 20 };

typedef struct Glyph {
    uint16_t code;
    /* Two base-32 digits for each row, the low one first. Bit 0 is the leftmost pixel. */
    char rows[2 * GLYPH_HEIGHT + 1];
} Glyph;

/* By code; the last is U+FFFD, the replacement character. */
extern const Glyph glyphs[];
extern const int glyph_count;
