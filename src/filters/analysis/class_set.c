#include "filters/analysis/class_set.h"

#include <stdlib.h>
#include <string.h>

#include <libavutil/avstring.h>
#include <libavutil/mem.h>

#include "base/error.h"
#include "base/nearest.h"
#include "detect/text.h"

static int fail_to_find(const char *word, const Labels *labels, VinferError *error)
{
    if (!labels->count)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "classes: the model does not name its classes, so '%s' is unknown; set "
                           "`labels` to a file, or give the class's number",
                           word);
    Nearest nearest = {.wanted = word};
    for (int i = 0; i < labels->count; i++)
        if (labels->names[i])
            nearest_offer(&nearest, labels->names[i]);
    vinfer_describe(error, "classes: no class has the label '%s'", word);
    nearest_suggest(&nearest, error);
    return VINFER_ERROR_INVALID;
}

/* A label that looks like a number is still taken for the label. */
static int add_class(ClassSet *set, const char *word, const Labels *labels, VinferError *error)
{
    bool is_label = false;
    for (int i = 0; i < labels->count && i < set->size; i++) {
        if (labels->names[i] && same_in_any_case(labels->names[i], word))
            is_label = set->has[i] = true;
    }
    if (is_label)
        return VINFER_OK;
    if (word[strspn(word, "0123456789")])
        return fail_to_find(word, labels, error);
    const long long number = strtoll(word, NULL, 10);
    if (number >= set->size)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "classes: there is no class %s; the last is %d", word, set->size - 1);
    set->has[number] = true;
    return VINFER_OK;
}

static char *without_spaces(char *word)
{
    word += strspn(word, " ");
    for (size_t length = strlen(word); length && word[length - 1] == ' ';)
        word[--length] = 0;
    return word;
}

int class_set_parse(ClassSet *set, const char *text, const ClassNames *names, int class_count,
                    VinferError *error)
{
    if (!text || !*text)
        return VINFER_OK;
    set->size = class_count ? class_count : MAX_LABELS;
    set->has = av_calloc(set->size, sizeof *set->has);
    char *copy = av_strdup(text), *rest = copy;
    int status = set->has && copy ? VINFER_OK : OUT_OF_MEMORY(error);
    while (status >= 0 && rest) {
        const char *word = without_spaces(strsep(&rest, "|"));
        status = *word
                     ? add_class(set, word, class_names_in_use(names), error)
                     : VINFER_FAIL(error, VINFER_ERROR_USAGE,
                                   "classes: '%s' has an empty name; write it as person|car", text);
    }
    av_free(copy);
    return status;
}

void class_set_apply(const ClassSet *set, BoxList *boxes)
{
    int kept = 0;
    for (int i = 0; i < boxes->count; i++) {
        const int class_id = boxes->items[i].class_id;
        if (!set->has || (class_id < set->size && set->has[class_id]))
            boxes->items[kept++] = boxes->items[i];
    }
    boxes->count = kept;
}

void class_set_free(ClassSet *set)
{
    av_free(set->has);
    *set = (ClassSet){0};
}
