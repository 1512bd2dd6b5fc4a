#include "signature/names.h"

#include <string.h>

#include <libavutil/avstring.h>

enum { MAX_NAME = 128 };

static bool is_letter(char c)
{
    return av_tolower(c) >= 'a' && av_tolower(c) <= 'z';
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (is_letter(text[length]))
        length++;
    return length;
}

static bool is_listed(const char *word, size_t length, const char *words)
{
    for (; *words; words += strspn(words, " ")) {
        const size_t listed = strcspn(words, " ");
        if (listed == length && !av_strncasecmp(word, words, length))
            return true;
        words += listed;
    }
    return false;
}

bool name_has_word(const char *name, const char *words)
{
    while (name && *name) {
        const size_t length = word_length(name);
        if (length && is_listed(name, length, words))
            return true;
        name += length ? length : 1;
    }
    return false;
}

/* The name in lower case, without punctuation, the words in `dropped`, or TensorFlow's ":0". */
static void stem_of(char stem[MAX_NAME], const char *name, const char *dropped, bool keeps_digits)
{
    size_t count = 0;
    while (name && *name && *name != ':') {
        const size_t length = word_length(name);
        const bool kept =
            length ? !is_listed(name, length, dropped) : keeps_digits && av_isdigit(*name);
        for (const char *end = name + (length ? length : 1); name < end; name++)
            if (kept && count < MAX_NAME - 1)
                stem[count++] = (char)av_tolower(*name);
    }
    stem[count] = '\0';
}

bool names_differ_by_number(const char *a, const char *b)
{
    char first[MAX_NAME], second[MAX_NAME];
    stem_of(first, a, "", false);
    stem_of(second, b, "", false);
    return !strcmp(first, second);
}

bool names_pair_as_state(const char *input, const char *output)
{
    char in[MAX_NAME], out[MAX_NAME];
    stem_of(in, input, "i in input prev previous last old past init", true);
    stem_of(out, output, "o out output next new present updated", true);
    return in[0] && !strcmp(in, out);
}
