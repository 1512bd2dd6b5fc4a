/* Label files: one label a line, with or without its number, or a data set's description. */
#include <stdlib.h>
#include <string.h>

#include <libavutil/avstring.h>
#include <libavutil/mem.h>

#include "base/error.h"
#include "detect/labels.h"
#include "detect/text.h"

/* Cuts the next line out of *text. */
static char *next_line(char **text)
{
    char *line = *text;
    *text = strchr(line, '\n');
    *(*text)++ = 0;
    return line;
}

static int read_plain_lines(Labels *labels, const LabelFile *file, VinferError *error)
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
            log_message(file->log, VINFER_LOG_WARNING,
                        "%s: line %d is blank and is skipped, which shifts '%.80s' to class %d and "
                        "the later labels with it; write any word there to keep their places",
                        file->path, first_blank, line, labels->count);
            warned = true;
        }
        TRY(labels_set(labels, labels->count, line, error));
    }
    if (!labels->count)
        log_message(file->log, VINFER_LOG_WARNING, "%s is empty; it should have one label a line",
                    file->path);
    return VINFER_OK;
}

/* The name in "7 cat", "7: cat", "7,cat", "7. cat" and the like; NULL for any other line. */
static const char *after_number(const char *line, int *number)
{
    line += strspn(line, " \t");
    const size_t digits = strspn(line, "0123456789");
    if (!digits || digits > 7)
        return NULL;
    *number = (int)strtol(line, NULL, 10);
    const char *mark = line + digits + strspn(line + digits, " \t"), *name = mark;
    if (*mark && (strchr(":,;=)", *mark) || (strchr(".-", *mark) && av_isspace(mark[1]))))
        name += 1 + strspn(mark + 1, " \t");
    return name > line + digits && *name && *name != '\n' ? name : NULL;
}

/* Labels may begin with numbers of their own, as "20 km/h" and "2 stars" do. Class numbers are on
 * every line, rise, start from 0 or 1 and leave few gaps, and the names after them differ. */
static bool is_numbered(const char *text)
{
    int lines = 0, repeats = 0, first = 0, last = -1;
    const char *last_name = "";
    for (const char *line = text; *line; line = strchr(line, '\n') + 1) {
        if (*line == '\n')
            continue;
        int number;
        const char *name = after_number(line, &number);
        if (!name || number <= last)
            return false;
        first = lines++ ? first : number;
        repeats += !strncmp(name, last_name, strcspn(name, "\n") + 1);
        last = number;
        last_name = name;
    }
    return lines > first && first <= 1 && (first == 0 || last < 2 * lines) && 2 * repeats < lines;
}

static int read_numbered_lines(Labels *labels, VinferError *error)
{
    for (char *text = labels->text; *text;) {
        int number;
        char *name = (char *)after_number(next_line(&text), &number);
        if (!name)
            continue;
        const size_t last = strlen(name) - 1;
        if (last && strchr("'\"", *name) && name[last] == *name) {
            name[last] = 0;
            name++;
        }
        TRY(labels_set(labels, number, name, error));
    }
    return VINFER_OK;
}

/* Replaces the labels' text, if that is a whole Python dict or list, as JSON's are too. */
static int try_literal(Labels *labels, VinferError *error)
{
    Labels parsed = {0};
    const size_t length = strlen(labels->text);
    if (length < 3 || !strchr("}]", labels->text[length - 2]) || !strpbrk(labels->text, "'\""))
        return VINFER_OK;
    const int status = labels_parse_names(&parsed, labels->text, error);
    if (status >= 0 && parsed.count) {
        labels_free(labels);
        *labels = parsed;
    } else {
        labels_free(&parsed);
    }
    return status == VINFER_ERROR_INVALID ? VINFER_OK : status;
}

static int parse(Labels *labels, const LabelFile *file, VinferError *error)
{
    if (file->size > MAX_LABEL_FILE_SIZE)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED, "it is larger than %d MiB",
                           MAX_LABEL_FILE_SIZE >> 20);
    bool guessed = false;
    TRY(text_decode(&labels->text, file->data, file->size, &guessed, error));
    if (guessed)
        log_message(file->log, VINFER_LOG_WARNING,
                    "%s is not UTF-8, and is read as Windows-1252; save it as UTF-8 if its labels "
                    "come out wrong",
                    file->path);
    if (file->is_plain)
        return read_plain_lines(labels, file, error);
    if (av_strstart(labels->text, "names:", NULL) || strstr(labels->text, "\nnames:"))
        return labels_parse_yaml(labels, error);
    if (is_numbered(labels->text))
        return read_numbered_lines(labels, error);
    TRY(try_literal(labels, error));
    return labels->count ? VINFER_OK : read_plain_lines(labels, file, error);
}

int labels_parse_file(Labels *labels, const LabelFile *file, VinferError *error)
{
    const int status = parse(labels, file, error);
    if (status < 0) {
        labels_free(labels);
        error_prepend(error, "cannot use the labels file %s: ", file->path);
    }
    return status;
}
