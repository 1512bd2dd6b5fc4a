#include "filters/api/catalog.h"

#include <pthread.h>
#include <string.h>

#include "base/error.h"
#include "base/nearest.h"
#include "base/numbers.h"
#include "base/options/options.h"
#include "execute/registry.h"
#include "stream/timeline.h"

static const FilterClass *const classes[] = {
    &dnn_processing_filter, &sr_filter,           &derain_filter,
    &dnn_detect_filter,     &dnn_classify_filter, &dnn_interpolate_filter,
    &dnn_matte_filter,      &restore_filter,
};

enum {
    MAX_OWN_OPTIONS = 32,
    MAX_BACKEND_NAMES = 128,
    FIRST_MODULE_NUMBER = 256, /* for modules that FFmpeg has no number for */
};

#define BACKEND_OPTION(named_values)                                                         \
    (VinferOption)                                                                           \
    {                                                                                        \
        "dnn_backend", VINFER_OPTION_INT, 0, "auto", BACKEND_AUTO, INT32_MAX, "DNN backend", \
            .values = (named_values)                                                         \
    }

/* What dnn_backend takes depends on the modules installed, so these tables are made at run time. */
static pthread_once_t tables_made = PTHREAD_ONCE_INIT;
static VinferNamedValue backend_names[MAX_BACKEND_NAMES + 1];
static VinferOption own_options[COUNT_OF(classes)][MAX_OWN_OPTIONS + 1];
static VinferOptionGroup own_groups[COUNT_OF(classes)];

static bool is_listed(const char *name)
{
    for (const VinferNamedValue *named = backend_names; named->name; named++)
        if (!strcmp(named->name, name))
            return true;
    return false;
}

static void make_tables(void)
{
    int count = 0;
    for (const VinferNamedValue *named = backend_numbers; named->name; named++)
        if (!is_listed(named->name))
            backend_names[count++] = *named;
    const VinferBackend *backend;
    for (int i = 0, number = FIRST_MODULE_NUMBER;
         count < MAX_BACKEND_NAMES && (backend = backend_at(i)); i++)
        if (!is_listed(backend->name))
            backend_names[count++] = (VinferNamedValue){backend->name, number++, "added module"};

    for (int i = 0; i < COUNT_OF(classes); i++) {
        own_options[i][0] = BACKEND_OPTION(backend_names);
        const VinferOption *option = classes[i]->options ? classes[i]->options->options : NULL;
        int at = 1;
        while (at < MAX_OWN_OPTIONS - 1 && option && option->name)
            own_options[i][at++] = *option++;
        if (classes[i]->bypass)
            own_options[i][at] = *timeline_options.options;
        own_groups[i] = (VinferOptionGroup){classes[i]->info.name, own_options[i], 0};
    }
}

static int class_index(const char *name)
{
    for (int i = 0; name && i < COUNT_OF(classes); i++)
        if (!strcmp(classes[i]->info.name, name))
            return i;
    return -1;
}

int catalog_find(const FilterClass **class, const char *name, VinferError *error)
{
    const int index = class_index(name);
    if (index >= 0) {
        *class = classes[index];
        return VINFER_OK;
    }
    Nearest nearest = {.wanted = name ? name : ""};
    vinfer_describe(error, "there is no filter '%.200s': the filters are ", nearest.wanted);
    for (int i = 0; i < COUNT_OF(classes); i++) {
        error_append(error, "%s%s", i ? ", " : "", classes[i]->info.name);
        nearest_offer(&nearest, classes[i]->info.name);
    }
    nearest_suggest(&nearest, error);
    return VINFER_ERROR_USAGE;
}

static int find_backend_name(const char **name, const VinferNamedValue *names, const char *text,
                             VinferError *error)
{
    int number;
    TRY(option_set(&BACKEND_OPTION(names), &number, text, error));
    while (names->value != number)
        names++;
    *name = number == BACKEND_AUTO ? NULL : names->name;
    return VINFER_OK;
}

int catalog_backend(const char **name, const char *text, VinferError *error)
{
    /* No module is loaded for the usual names. */
    const int status = find_backend_name(name, backend_numbers, text, error);
    if (status != VINFER_ERROR_USAGE)
        return status;
    pthread_once(&tables_made, make_tables);
    return find_backend_name(name, backend_names, text, error);
}

const VinferFilterInfo *vinfer_filter_info(int index)
{
    return index >= 0 && index < COUNT_OF(classes) ? &classes[index]->info : NULL;
}

const VinferOptionGroup *vinfer_option_group(const char *filter, int index)
{
    const int class = class_index(filter);
    if (class < 0 || index < 0)
        return NULL;
    if (index == 0) {
        pthread_once(&tables_made, make_tables);
        return &own_groups[class];
    }
    if (index == 1)
        return &base_options;
    const VinferBackend *backend;
    int at = 2;
    for (int i = 0; (backend = backend_at(i)); i++)
        if (backend->options && at++ == index)
            return backend->options;
    return at == index && classes[class]->purpose != PURPOSE_ANALYSIS ? &picture_options : NULL;
}
