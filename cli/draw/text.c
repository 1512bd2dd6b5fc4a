#include "draw/text.h"

#include <stdlib.h>
#include <string.h>

#include <libavutil/avstring.h>
#include <libavutil/mem.h>

#include "base/message.h"
#include "draw/glyphs.h"

static int compare_code(const void *code, const void *glyph)
{
    return *(const int32_t *)code - ((const Glyph *)glyph)->code;
}

/* Moves past one character. NULL if the font lacks it. */
static const Glyph *next_glyph(const char **text)
{
    const uint8_t *at = (const uint8_t *)*text;
    int32_t code;
    const int valid = av_utf8_decode(&code, &at, at + strnlen(*text, 4), 0) >= 0;
    *text = valid ? (const char *)at : *text + 1;
    if (valid && (code < ' ' || code == 0xa0))
        code = ' ';
    return valid ? bsearch(&code, glyphs, glyph_count, sizeof *glyphs, compare_code) : NULL;
}

static int advance(int height)
{
    return (height * GLYPH_WIDTH + GLYPH_HEIGHT - 1) / GLYPH_HEIGHT;
}

int text_width(const char *text, int height)
{
    int64_t width = 0;
    for (; *text; width += advance(height))
        (void)next_glyph(&text);
    return (int)FFMIN(width, INT_MAX / 2);
}

int text_is_drawable(const char *text)
{
    while (*text)
        if (!next_glyph(&text))
            return 0;
    return 1;
}

static int is_ink(const Glyph *glyph, int x, int y)
{
    const char digit = glyph->rows[2 * y + x / 5];
    return (digit <= '9' ? digit - '0' : digit - 'a' + 10) >> x % 5 & 1;
}

/* How much of output pixel `to` lies over font pixel `from`, out of `from_size`. */
static int overlap(int to, int to_size, int from, int from_size)
{
    return FFMIN((to + 1) * from_size, (from + 1) * to_size) -
           FFMAX(to * from_size, from * to_size);
}

/* Each pixel gets the share of its area that is ink. */
static void render(uint8_t *mask, const Glyph *glyph, int width, int height)
{
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            int ink = 0;
            for (int v = y * GLYPH_HEIGHT / height; v * height < (y + 1) * GLYPH_HEIGHT; v++)
                for (int u = x * GLYPH_WIDTH / width; u * width < (x + 1) * GLYPH_WIDTH; u++)
                    if (is_ink(glyph, u, v))
                        ink +=
                            overlap(x, width, u, GLYPH_WIDTH) * overlap(y, height, v, GLYPH_HEIGHT);
            mask[y * width + x] = (uint8_t)(ink * 255 / (GLYPH_WIDTH * GLYPH_HEIGHT));
        }
    }
}

int text_draw(const DrawSurface *canvas, const char *text, int x, int y, int height, Paint paint)
{
    const int width = advance(height);
    uint8_t *mask = av_malloc_array(width, height);
    if (!mask)
        return OUT_OF_MEMORY();
    for (; *text && x < canvas->frame->width; x += width) {
        const Glyph *glyph = next_glyph(&text);
        render(mask, glyph ? glyph : &glyphs[glyph_count - 1], width, height);
        canvas_blend(canvas, (Area){x, y, width, height}, mask, paint);
    }
    av_free(mask);
    return STATUS_OK;
}

static int margin(int height)
{
    return (height + 4) / 10 * 2;
}

int label_width(const char *text, int height)
{
    return text_width(text, height) + 2 * margin(height);
}

int label_draw(const DrawSurface *canvas, const char *text, int x, int y, int height, uint32_t rgb)
{
    const int is_light = 3 * (rgb >> 16 & 255) + 6 * (rgb >> 8 & 255) + (rgb & 255) > 1280;
    canvas_fill(canvas, (Area){x, y, label_width(text, height), height}, canvas_paint(canvas, rgb));
    return text_draw(canvas, text, x + margin(height), y, height,
                     canvas_paint(canvas, is_light ? 0x000000 : 0xffffff));
}
