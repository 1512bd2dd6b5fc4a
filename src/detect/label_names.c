/* A model's `names` metadata: {0: 'cat', 1: "men's shoe"} or ['cat', 'dog'], as Python prints them.
 * The same in JSON is read too. */
#include <stdlib.h>
#include <string.h>

#include <libavutil/avstring.h>
#include <libavutil/common.h>
#include <libavutil/mem.h>
#include <utf8proc.h>

#include "base/error.h"
#include "detect/labels.h"

typedef struct NameReader {
    const char *at, *end;
    char *to; /* where the next string goes */
} NameReader;

static bool accept(NameReader *reader, char wanted)
{
    reader->at += strspn(reader->at, " \t\r\n");
    if (*reader->at != wanted)
        return false;
    reader->at++;
    return true;
}

static bool read_hex(const char **at, size_t digits, uint32_t *code)
{
    char copy[9] = {0};
    memcpy(copy, *at, strnlen(*at, digits));
    if (strspn(copy, "0123456789abcdefABCDEF") != digits)
        return false;
    *code = (uint32_t)strtoul(copy, NULL, 16);
    *at += digits;
    return true;
}

/* What follows a backslash. */
static bool read_escape(NameReader *reader, uint32_t *code)
{
    static const char letters[] = "\\'\"/nrtbf", meanings[] = "\\'\"/\n\r\t\b\f";
    const char letter = *reader->at;
    if (!letter)
        return false;
    reader->at++;
    const char *simple = strchr(letters, letter);
    if (simple) {
        *code = (uint8_t)meanings[simple - letters];
        return true;
    }
    const size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    if (!digits || !read_hex(&reader->at, digits, code))
        return false;
    /* JSON writes a character beyond U+FFFF as two escapes. */
    if (*code >> 10 == 0x36 && !strncmp(reader->at, "\\u", 2)) {
        const char *next = reader->at + 2;
        uint32_t low;
        if (read_hex(&next, 4, &low) && low >> 10 == 0x37) {
            *code = 0x10000 + ((*code & 0x3ff) << 10 | (low & 0x3ff));
            reader->at = next;
        }
    }
    return true;
}

static uint32_t read_character(NameReader *reader)
{
    utf8proc_int32_t code;
    const ptrdiff_t length =
        utf8proc_iterate((const uint8_t *)reader->at, reader->end - reader->at, &code);
    reader->at += FFMAX(length, 1);
    return length > 0 ? (uint32_t)code : 0xfffd;
}

static void write_character(NameReader *reader, uint32_t code)
{
    const bool valid = code && utf8proc_codepoint_valid((utf8proc_int32_t)code);
    reader->to +=
        utf8proc_encode_char(valid ? (utf8proc_int32_t)code : 0xfffd, (uint8_t *)reader->to);
}

/* A quoted string, or a whole number as text. NULL for anything else. */
static const char *read_value(NameReader *reader)
{
    const char *start = reader->to;
    if (accept(reader, '\'') || accept(reader, '"')) {
        const char quote = reader->at[-1];
        while (*reader->at != quote) {
            if (!*reader->at)
                return NULL;
            uint32_t code = read_character(reader);
            if (code == '\\' && !read_escape(reader, &code))
                return NULL;
            write_character(reader, code);
        }
        reader->at++;
    } else {
        while (av_isdigit(*reader->at))
            *reader->to++ = *reader->at++;
        if (reader->to == start)
            return NULL;
    }
    *reader->to++ = 0;
    return start;
}

static bool read_key(NameReader *reader, int *class_id)
{
    const char *key = read_value(reader);
    if (!key || !*key || key[strspn(key, "0123456789")] || !accept(reader, ':'))
        return false;
    *class_id = (int)av_clip64(strtoll(key, NULL, 10), 0, MAX_LABELS);
    return true;
}

static int read_items(Labels *labels, NameReader *reader, VinferError *error)
{
    const bool keyed = accept(reader, '{');
    const char close = keyed ? '}' : accept(reader, '[') ? ']' : accept(reader, '(') ? ')' : 0;
    for (int class_id = 0; close; class_id++) {
        if (accept(reader, close))
            return VINFER_OK;
        if (keyed && !read_key(reader, &class_id))
            break;
        const char *name = read_value(reader);
        if (!name)
            break;
        TRY(labels_set(labels, class_id, name, error));
        if (!accept(reader, ',') && *reader->at != close)
            break;
    }
    return VINFER_FAIL(error, VINFER_ERROR_INVALID, "it is not a Python dict or list of names");
}

int labels_parse_names(Labels *labels, const char *literal, VinferError *error)
{
    const size_t size = strlen(literal);
    if (size > MAX_LABEL_FILE_SIZE)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED, "it is larger than %d MiB",
                           MAX_LABEL_FILE_SIZE >> 20);
    /* A stray byte becomes the three of U+FFFD; nothing grows more. */
    if (!(labels->text = av_malloc(3 * size + 1)))
        return OUT_OF_MEMORY(error);
    NameReader reader = {literal, literal + size, labels->text};
    const int status = read_items(labels, &reader, error);
    if (status < 0)
        labels_free(labels);
    return status;
}
