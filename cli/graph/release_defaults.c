#include "graph/release_defaults.h"

#include <libavutil/avstring.h>
#include <string.h>

/* In `replaces`, stands for an option that was not given. */
#define UNSET "(unset)"

typedef struct ReleaseDefault {
    const char *filters; /* names, joined by commas; NULL ends the table */
    const char *option;
    const char *replaces; /* values whose meaning has changed, joined by commas */
    const char *value;    /* asks for what they meant in the first release */
} ReleaseDefault;

static const ReleaseDefault defaults[] = {
    {"dnn_detect", "scene", UNSET, "0"},
    {"dnn_detect", "predict", UNSET, "frames"},
    {"dnn_detect", "shapes", UNSET, "0"},
    {"dnn_detect,dnn_classify", "plain_labels", UNSET, "1"},
    {"dnn_processing,sr,derain", "guess_range", UNSET, "0"},
    {"sr", "model", UNSET ",standard", "standard-v1"},
    {"sr", "model", "fast", "fast-v1"},
    {"dnn_processing,sr,derain", "precision", UNSET ",auto,0", "auto8"},
    {0},
};

static const char *given_value(const VinferFilter *filter, const char *option)
{
    const char *name, *value;
    for (int i = 0; (name = vinfer_filter_given(filter, i, &value)); i++)
        if (!strcmp(name, option))
            return value;
    return UNSET;
}

static int is_listed(const char *word, const char *list)
{
    return !strchr(word, ',') && av_match_list(word, list, ',') > 0;
}

int release_defaults_apply(VinferFilter *filter, const char *name, VinferError *error)
{
    int result = VINFER_OK;
    for (const ReleaseDefault *row = defaults; result >= 0 && row->filters; row++)
        if (is_listed(name, row->filters) &&
            is_listed(given_value(filter, row->option), row->replaces))
            result = vinfer_filter_set(filter, row->option, row->value, error);
    return result;
}
