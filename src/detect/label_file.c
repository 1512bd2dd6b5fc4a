/* Label files, in the encodings and line endings that editors save. */
#include <string.h>

#include <libavutil/intreadwrite.h>
#include <libavutil/mem.h>

#include "base/error.h"
#include "detect/labels.h"
#include "detect/unicode.h"

/* These write at most three bytes for each that they read, and give the end of what they wrote. */

static char *from_utf16(char *to, const uint8_t *data, size_t size, bool big_endian)
{
    for (size_t i = 0; i + 2 <= size; i += 2) {
        uint32_t code = big_endian ? AV_RB16(data + i) : AV_RL16(data + i);
        if (i + 4 <= size) {
            const uint32_t next = big_endian ? AV_RB16(data + i + 2) : AV_RL16(data + i + 2);
            if (is_surrogate_pair(code, next)) {
                code = join_surrogates(code, next);
                i += 2;
            }
        }
        to = utf8_write(to, code);
    }
    return to;
}

static uint32_t from_windows_1252(uint8_t byte)
{
    static const uint16_t unlike_latin1[32] = {
        0x20ac, 0xfffd, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
        0x2039, 0x0152, 0xfffd, 0x017d, 0xfffd, 0xfffd, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0xfffd, 0x017e, 0x0178,
    };
    return byte >= 0x80 && byte < 0xa0 ? unlike_latin1[byte - 0x80] : byte;
}

/* FFmpeg takes any bytes, so those that are not UTF-8 are not refused, but guessed at. */
static char *from_utf8(char *to, const uint8_t *data, size_t size, bool *guessed)
{
    for (const uint8_t *at = data, *end = data + size; at < end;) {
        const uint8_t *start = at;
        int32_t code;
        if (!utf8_read(&at, end, &code)) {
            code = (int32_t)from_windows_1252(*start);
            at = start + 1;
            *guessed = true;
        }
        to = utf8_write(to, code);
    }
    return to;
}

static int decode_text(char *text, const uint8_t *data, size_t size, bool *guessed,
                       VinferError *error)
{
    const unsigned mark = size >= 2 ? AV_RB16(data) : 0;
    const bool utf16 = mark == 0xfeff || mark == 0xfffe;
    if (utf16 && size % 2)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "it ends in the middle of a UTF-16 character; save it again");
    char *end =
        utf16 ? from_utf16(text, data, size, mark == 0xfeff) : from_utf8(text, data, size, guessed);
    if (memchr(text, 0, end - text))
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "it holds NUL bytes, so it is not text; save it as UTF-8, or as UTF-16 "
                           "with a byte order mark");
    *end = 0;
    return VINFER_OK;
}

/* The length of the invisible character that ends a line, or 0. */
static size_t trailing_space(const char *line, size_t length)
{
    static const char *const spaces[] = {" ", "\t", "\x1a", u8"\u00a0", u8"\u3000"};
    for (size_t i = 0; i < FF_ARRAY_ELEMS(spaces); i++) {
        const size_t size = strlen(spaces[i]);
        if (size <= length && !memcmp(line + length - size, spaces[i], size))
            return size;
    }
    return 0;
}

/* Cuts the next line out of *text, without its byte order mark and trailing spaces. */
static char *next_line(char **text)
{
    static const char mark[] = u8"\ufeff";
    char *line = *text;
    while (!strncmp(line, mark, sizeof mark - 1))
        line += sizeof mark - 1;
    size_t length = strcspn(line, "\r\n");
    char *end = line + length;
    /* Converting CRLF text to CRLF again gives CR CR LF. */
    if (!strncmp(end, "\r\r\n", 3))
        *text = end + 3;
    else
        *text = end + (!strncmp(end, "\r\n", 2) ? 2 : *end != 0);
    for (size_t space; (space = trailing_space(line, length));)
        length -= space;
    line[length] = 0;
    return line;
}

static int split_lines(Labels *labels, const char *path, const Log *log, VinferError *error)
{
    int first_blank = 0;
    bool warned = false;
    char *text = labels->text;
    for (int number = 1; *text; number++) {
        const char *line = next_line(&text);
        if (!*line) {
            first_blank = first_blank ? first_blank : number;
            continue;
        }
        if (first_blank && !warned) {
            log_message(log, VINFER_LOG_WARNING,
                        "%s: line %d is blank and is skipped, which shifts '%.80s' to class %d and "
                        "the later labels with it; write any word there to keep their places",
                        path, first_blank, line, labels->count);
            warned = true;
        }
        TRY(labels_set(labels, labels->count, line, error));
    }
    if (!labels->count)
        log_message(log, VINFER_LOG_WARNING, "%s is empty; it should have one label a line", path);
    return VINFER_OK;
}

static int parse(Labels *labels, const uint8_t *data, size_t size, const char *path, const Log *log,
                 VinferError *error)
{
    if (size > MAX_LABEL_FILE_SIZE)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED, "it is larger than %d MiB",
                           MAX_LABEL_FILE_SIZE >> 20);
    if (!(labels->text = av_malloc(3 * size + 1)))
        return OUT_OF_MEMORY(error);
    bool guessed = false;
    TRY(decode_text(labels->text, data, size, &guessed, error));
    if (guessed)
        log_message(log, VINFER_LOG_WARNING,
                    "%s is not UTF-8, and is read as Windows-1252; save it as UTF-8 if its labels "
                    "come out wrong",
                    path);
    return split_lines(labels, path, log, error);
}

int labels_parse_file(Labels *labels, const uint8_t *data, size_t size, const char *path,
                      const Log *log, VinferError *error)
{
    const int status = parse(labels, data, size, path, log, error);
    if (status < 0) {
        labels_free(labels);
        error_prepend(error, "cannot use the labels file %s: ", path);
    }
    return status;
}
