#include "filters/api/choices.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/nearest.h"
#include "base/numbers.h"
#include "base/options/number.h"
#include "base/options/options.h"
#include "base/options/pairs.h"
#include "execute/registry.h"
#include "filters/api/catalog.h"

struct BackendChoices {
    BackendChoices *next;
    const VinferBackend *backend;
    void *settings;
    bool was_set[]; /* for each option of its group */
};

/* Where an option's value goes. */
typedef struct OptionTarget {
    const VinferOption *option;
    void *settings;
    bool *was_set; /* NULL where nothing asks */
} OptionTarget;

int choices_init(Choices *choices, const FilterClass *class, VinferError *error)
{
    *choices = (Choices){.class = class};
    void *base;
    TRY(settings_create(&base, &base_options, error));
    choices->base = base;
    void *picture;
    TRY(settings_create(&picture, &picture_options, error));
    choices->picture = picture;
    void *timeline;
    TRY(settings_create(&timeline, &timeline_options, error));
    choices->timeline = timeline;
    return settings_create(&choices->own, class->options, error);
}

void choices_free(Choices *choices)
{
    while (choices->backends) {
        BackendChoices *entry = choices->backends;
        choices->backends = entry->next;
        settings_free(&entry->settings, entry->backend->options);
        free(entry);
    }
    void *base = choices->base;
    settings_free(&base, &base_options);
    void *picture = choices->picture;
    settings_free(&picture, &picture_options);
    void *timeline = choices->timeline;
    settings_free(&timeline, &timeline_options);
    settings_free(&choices->own, choices->class->options);
    av_dict_free(&choices->given);
    *choices = (Choices){0};
}

/* ---- Backends' groups ---- */

static int backend_entry(Choices *choices, const VinferBackend *backend, BackendChoices **found,
                         VinferError *error)
{
    for (*found = choices->backends; *found; *found = (*found)->next)
        if ((*found)->backend == backend)
            return VINFER_OK;

    size_t count = 0;
    while (backend->options && backend->options->options && backend->options->options[count].name)
        count++;
    BackendChoices *entry = calloc(1, sizeof *entry + count * sizeof(bool));
    if (!entry)
        return OUT_OF_MEMORY(error);
    const int status = settings_create(&entry->settings, backend->options, error);
    if (status < 0) {
        free(entry);
        return status;
    }
    entry->backend = backend;
    entry->next = choices->backends;
    *found = choices->backends = entry;
    return VINFER_OK;
}

int choices_of_backend(Choices *choices, const VinferBackend *backend, void **settings,
                       VinferError *error)
{
    BackendChoices *entry;
    TRY(backend_entry(choices, backend, &entry, error));
    *settings = entry->settings;
    return VINFER_OK;
}

void choices_warn_unused(const Choices *choices, const char *backend, const Log *log)
{
    for (const BackendChoices *entry = choices->backends; entry; entry = entry->next) {
        const VinferOptionGroup *group = entry->backend->options;
        if (!group || !group->options || !strcmp(entry->backend->name, backend))
            continue;
        for (int i = 0; group->options[i].name; i++)
            if (entry->was_set[i])
                log_message(log, VINFER_LOG_WARNING,
                            "option '%s' is ignored: it belongs to dnn_backend=%s, and the backend "
                            "is %s",
                            group->options[i].name, entry->backend->name, backend);
    }
}

/* ---- One option ---- */

static int no_such_option(const Choices *choices, const char *name, VinferError *error)
{
    const char *filter = choices->class->info.name;
    if (!strcmp(name, "enable"))
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "%s does not support timeline editing, since it changes the size or the "
                           "number of frames: remove the option 'enable'",
                           filter);
    Nearest nearest = {.wanted = name};
    const VinferOptionGroup *group;
    for (int i = 0; (group = vinfer_option_group(filter, i)); i++)
        for (const VinferOption *option = group->options; option && option->name; option++)
            nearest_offer(&nearest, option->name);
    vinfer_describe(error, "%s has no option '%.200s'", filter, name);
    nearest_suggest(&nearest, error);
    if (!nearest.name)
        error_append(error, "; 'vinfer -h filter=%s' lists those it has", filter);
    return VINFER_ERROR_USAGE;
}

/* Where two backends have an option of one name, the backend that was named gets it. */
static const VinferBackend *backend_with_option(const Choices *choices, const char *name)
{
    const VinferBackend *backend, *first = NULL;
    for (int i = 0; (backend = backend_at(i)); i++) {
        if (!option_find(backend->options, name))
            continue;
        if (!choices->backend || !strcmp(backend->name, choices->backend))
            return backend;
        if (!first)
            first = backend;
    }
    return first;
}

static int find_target(Choices *choices, const char *name, OptionTarget *target, VinferError *error)
{
    *target = (OptionTarget){option_find(choices->class->options, name), choices->own, NULL};
    if (!target->option)
        *target = (OptionTarget){option_find(&base_options, name), choices->base, NULL};
    if (!target->option && choices->class->bypass)
        *target = (OptionTarget){option_find(&timeline_options, name), choices->timeline, NULL};
    if (target->option)
        return VINFER_OK;

    /* A module that was named keeps its own options, even those with the name of a picture's. */
    const VinferOption *of_picture =
        choices->class->purpose != PURPOSE_ANALYSIS ? option_find(&picture_options, name) : NULL;
    const bool names_module =
        choices->backend && !known_module(choices->backend) && !is_built_in(choices->backend);
    const VinferBackend *backend =
        !of_picture || names_module ? backend_with_option(choices, name) : NULL;
    if (of_picture && (!backend || strcmp(backend->name, choices->backend) != 0)) {
        *target =
            (OptionTarget){of_picture, choices->picture,
                           strcmp(name, "output_mean") ? NULL : &choices->picture->has_output_mean};
        return VINFER_OK;
    }
    if (!backend)
        return no_such_option(choices, name, error);
    BackendChoices *entry;
    TRY(backend_entry(choices, backend, &entry, error));
    const VinferOption *option = option_find(backend->options, name);
    *target = (OptionTarget){option, entry->settings,
                             &entry->was_set[option - backend->options->options]};
    return VINFER_OK;
}

static int set_plain(Choices *choices, const char *name, const char *text, VinferError *error)
{
    if (av_dict_set(&choices->given, name, text, AV_DICT_MATCH_CASE) < 0)
        return OUT_OF_MEMORY(error);
    if (!strcmp(name, "dnn_backend"))
        return catalog_backend(&choices->backend, text, error);
    OptionTarget target;
    TRY(find_target(choices, name, &target, error));
    TRY(option_set(target.option, target.settings, text, error));
    if (target.was_set)
        *target.was_set = true;
    return VINFER_OK;
}

int choices_set_binary(Choices *choices, const char *name, const void *data, size_t size,
                       VinferError *error)
{
    if (!strcmp(name, "dnn_backend"))
        return VINFER_FAIL(error, VINFER_ERROR_USAGE, "option 'dnn_backend' is not binary");
    OptionTarget target;
    TRY(find_target(choices, name, &target, error));
    TRY(option_set_binary(target.option, target.settings, data, size, error));
    if (target.was_set)
        *target.was_set = true;
    return VINFER_OK;
}

/* ---- A model's own options ---- */

int choices_follow_metadata(Choices *choices, const Network *network, VinferError *error)
{
    static const char *const names[] = {
        "frames", "lookahead", "planes",       "align",       "state",       "feed",
        "scale",  "mean",      "output_scale", "output_mean", "guess_range", "channel_order"};
    for (int i = 0; i < COUNT_OF(names) && choices->class->purpose != PURPOSE_ANALYSIS; i++) {
        char key[32];
        (void)snprintf(key, sizeof key, "vinfer.%s", names[i]);
        const char *text = network_metadata(network, key);
        if (!text || av_dict_get(choices->given, names[i], NULL, AV_DICT_MATCH_CASE))
            continue;
        OptionTarget target;
        TRY(find_target(choices, names[i], &target, error));
        if (option_set(target.option, target.settings, text, error) < 0) {
            error_prepend(error, "%s: in its metadata %s: ", network_info(network)->path, key);
            return VINFER_ERROR_INVALID;
        }
        if (target.was_set)
            *target.was_set = true;
    }
    return VINFER_OK;
}

static int set_defaults(Choices *choices, const Pairs *pairs, VinferError *error)
{
    for (const Pair *pair = pairs->items; pair < pairs->items + pairs->count; pair++) {
        if (!pair->key)
            return VINFER_FAIL(error, VINFER_ERROR_USAGE, "'%.200s' is not key=value", pair->value);
        if (!av_dict_get(choices->given, pair->key, NULL, AV_DICT_MATCH_CASE))
            TRY(set_plain(choices, pair->key, pair->value, error));
    }
    return VINFER_OK;
}

int choices_follow_catalogue(Choices *choices, const VinferNamedModel *entry, VinferError *error)
{
    Pairs pairs;
    int status = pairs_split(&pairs, entry->options ? entry->options : "", ":", error);
    if (status >= 0) {
        status = set_defaults(choices, &pairs, error);
        pairs_free(&pairs);
    }
    if (status >= 0 || status == VINFER_ERROR_MEMORY)
        return status;
    const char *filter = choices->class->info.name;
    if (entry->filter && strcmp(entry->filter, filter) != 0)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID, "'%s' is a model for %s, not for %s",
                           entry->name, entry->filter, filter);
    error_prepend(error, "in the catalogue's options for '%s': ", entry->name);
    return VINFER_ERROR_INVALID;
}

/* ---- backend_configs ---- */

static bool holds_options(const char *name)
{
    return !strcmp(name, "backend_configs") || !strcmp(name, "options");
}

/* Values such as output=a&b hold the separator themselves: parts with no key rejoin the last. */
static char *rejoin(const Pairs *pairs, int *at)
{
    int end = *at;
    size_t size = 0;
    do
        size += strlen(pairs->items[end++].value) + 1;
    while (end < pairs->count && !pairs->items[end].key);

    char *text = malloc(size), *tail = text;
    if (!text)
        return NULL;
    for (; *at < end; ++*at) {
        const char *part = pairs->items[*at].value;
        if (tail != text && *part)
            *tail++ = '&';
        tail = stpcpy(tail, part);
    }
    return text;
}

static int set_nested(Choices *choices, const Pairs *pairs, VinferError *error)
{
    for (int at = 0; at < pairs->count;) {
        const Pair *pair = &pairs->items[at];
        if (!pair->key)
            return VINFER_FAIL(error, VINFER_ERROR_USAGE, "'%.200s' is not key=value", pair->value);
        if (holds_options(pair->key))
            return VINFER_FAIL(error, VINFER_ERROR_USAGE, "it cannot hold '%s' again", pair->key);
        char *text = rejoin(pairs, &at);
        if (!text)
            return OUT_OF_MEMORY(error);
        const int status = set_plain(choices, pair->key, text, error);
        free(text);
        TRY(status);
    }
    return VINFER_OK;
}

int choices_set(Choices *choices, const char *name, const char *text, VinferError *error)
{
    if (holds_options(name)) {
        Pairs pairs;
        TRY(pairs_split(&pairs, text, "&", error));
        const int status = set_nested(choices, &pairs, error);
        pairs_free(&pairs);
        if (status < 0) {
            error_prepend(error, "in '%s': ", name);
            return status;
        }
    }
    return set_plain(choices, name, text, error);
}

/* ---- A filter's arguments ---- */

static int choose_order(const FilterClass *class, const Pairs *pairs, const char *const **order,
                        VinferError *error)
{
    *order = class->positional;
    if (!class->older_positional || pairs->count < 2 || pairs->items[1].key)
        return VINFER_OK;
    double number;
    const int status = number_parse(&number, pairs->items[1].value, strlen(pairs->items[1].value));
    if (status == VINFER_ERROR_MEMORY)
        return OUT_OF_MEMORY(error);
    if (status < 0)
        *order = class->older_positional;
    return VINFER_OK;
}

static int name_pairs(const FilterClass *class, const Pairs *pairs, const char **names,
                      VinferError *error)
{
    const char *const *order;
    TRY(choose_order(class, pairs, &order, error));
    for (int i = 0; i < pairs->count; i++) {
        const Pair *pair = &pairs->items[i];
        if (pair->key)
            order = NULL;
        else if (!order || !*order)
            return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                               "'%.200s' needs an option name: write key=value, and escape any ':' "
                               "inside a value",
                               pair->value);
        names[i] = pair->key ? pair->key : *order++;
    }
    return VINFER_OK;
}

/* The backend decides whose an option is; and as in FFmpeg, backend_configs has the last word. */
static int turn_of(const char *name)
{
    return !strcmp(name, "dnn_backend") ? 0 : holds_options(name) ? 2 : 1;
}

static int set_pairs(Choices *choices, const Pairs *pairs, VinferError *error)
{
    const char *names[MAX_PAIRS];
    TRY(name_pairs(choices->class, pairs, names, error));
    for (int turn = 0; turn < 3; turn++)
        for (int i = 0; i < pairs->count; i++)
            if (turn_of(names[i]) == turn)
                TRY(choices_set(choices, names[i], pairs->items[i].value, error));
    return VINFER_OK;
}

int choices_parse(Choices *choices, const char *arguments, VinferError *error)
{
    Pairs pairs;
    TRY(pairs_split(&pairs, arguments, ":", error));
    const int status = set_pairs(choices, &pairs, error);
    pairs_free(&pairs);
    return status;
}
