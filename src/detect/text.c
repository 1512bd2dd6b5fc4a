#include "detect/text.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/mem.h>
#include <utf8proc.h>

#include "base/error.h"
#include "base/numbers.h"

/* Moves *to past what it writes: at most three bytes for each that it reads. A code unit that
 * stands for no character becomes U+FFFD. */
static void convert(iconv_t converter, char **to, const uint8_t *data, size_t size, size_t unit)
{
    char *from = (char *)data;
    size_t room = 3 * size;
    while (iconv(converter, &from, &size, to, &room) == (size_t)-1) {
        *to = stpcpy(*to, u8"\ufffd");
        from += unit;
        size -= unit;
        room = 3 * size;
    }
}

static int to_utf8(char **to, const uint8_t *data, size_t size, bool *guessed, VinferError *error)
{
    const unsigned mark = size >= 2 ? AV_RB16(data) : 0;
    const bool utf16 = mark == 0xfeff || mark == 0xfffe;
    if (utf16 && size % 2)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "it ends in the middle of a UTF-16 character; save it again");
    const char *encoding = !utf16 ? "WINDOWS-1252" : mark == 0xfeff ? "UTF-16BE" : "UTF-16LE";
    iconv_t converter = NULL;
    for (size_t at = 0; at < size;) {
        utf8proc_int32_t code;
        const ptrdiff_t valid =
            utf16 ? 0 : utf8proc_iterate(data + at, (ptrdiff_t)(size - at), &code);
        const size_t length = utf16 ? size : valid > 0 ? (size_t)valid : 1;
        if (valid > 0) {
            memcpy(*to, data + at, length);
            *to += length;
        } else {
            if (!converter && (intptr_t)(converter = iconv_open("UTF-8", encoding)) == -1)
                return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                                   "this system cannot read %s; save it as UTF-8", encoding);
            convert(converter, to, data + at, length, utf16 ? 2 : 1);
            *guessed = !utf16;
        }
        at += length;
    }
    if (converter)
        iconv_close(converter);
    return VINFER_OK;
}

/* The length of the invisible character that ends a line, or 0. */
static size_t trailing_space(const char *line, size_t length)
{
    static const char *const spaces[] = {" ", "\t", "\x1a", u8"\u00a0", u8"\u3000"};
    for (int i = 0; i < COUNT_OF(spaces); i++) {
        const size_t size = strlen(spaces[i]);
        if (size <= length && !memcmp(line + length - size, spaces[i], size))
            return size;
    }
    return 0;
}

/* The text needs room for one byte more. */
static void clean_lines(char *text)
{
    static const char mark[] = u8"\ufeff";
    const char *line = text, *const stop = text + strlen(text);
    while (line < stop) {
        while (!strncmp(line, mark, sizeof mark - 1))
            line += sizeof mark - 1;
        size_t length = strcspn(line, "\r\n");
        const char *next = line + length;
        /* Converting CRLF text to CRLF again gives CR CR LF. */
        next += !strncmp(next, "\r\r\n", 3) ? 3 : !strncmp(next, "\r\n", 2) ? 2 : *next != 0;
        for (size_t space; (space = trailing_space(line, length));)
            length -= space;
        memmove(text, line, length);
        text += length;
        *text++ = '\n';
        line = next;
    }
    *text = 0;
}

int text_decode(char **text, const uint8_t *data, size_t size, bool *guessed, VinferError *error)
{
    char *end = *text = av_malloc(3 * size + 2);
    if (!end)
        return OUT_OF_MEMORY(error);
    TRY(to_utf8(&end, data, size, guessed, error));
    if (memchr(*text, 0, end - *text))
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "it holds NUL bytes, so it is not text; save it as UTF-8, or as UTF-16 "
                           "with a byte order mark");
    *end = 0;
    clean_lines(*text);
    return VINFER_OK;
}

/* NULL for bytes that are not UTF-8. */
static char *fold_case(const char *text)
{
    utf8proc_uint8_t *folded = NULL;
    utf8proc_map((const utf8proc_uint8_t *)text, 0, &folded,
                 UTF8PROC_NULLTERM | UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD);
    return (char *)folded;
}

bool same_in_any_case(const char *a, const char *b)
{
    char *first = fold_case(a), *second = fold_case(b);
    const bool same = first && second ? !strcmp(first, second) : !av_strcasecmp(a, b);
    free(first);
    free(second);
    return same;
}
