/* sr: super-resolution, with a built-in model unless one is given. */
#include <string.h>

#include "filters/builtin_models.h"
#include "filters/picture/process.h"

typedef struct Settings {
    int scale_factor;
} Settings;

static const VinferOption options[] = {
    {.name = "scale_factor",
     .type = VINFER_OPTION_INT,
     .offset = offsetof(Settings, scale_factor),
     .default_value = "2",
     .min = 2,
     .max = 4,
     .help = "enlargement for a model that keeps the size; any other sets its own"},
    {0},
};

static int configure(Filter *filter, VinferError *error)
{
    const Settings *settings = filter->settings;
    const char *name = filter->base->model;
    if (filter->model.data)
        return VINFER_OK;
    if (!name || !strcmp(name, "standard"))
        filter->model = builtin_standard;
    else if (!strcmp(name, "fast"))
        filter->model = builtin_fast;

    if (filter->model.data && settings->scale_factor != BUILTIN_FACTOR)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "scale_factor=%d: the built-in models double the size; use the chain "
                           "%s, or `vinfer upscale --scale %d`",
                           settings->scale_factor,
                           settings->scale_factor == 4 ? "sr,sr" : "sr,sr,scale=iw*3/4:ih*3/4",
                           settings->scale_factor);
    return VINFER_OK;
}

static int open_filter(Filter *filter, VinferError *error)
{
    const Settings *settings = filter->settings;
    return picture_open(filter, false, settings->scale_factor, error);
}

const FilterClass sr_filter = {
    .info = {"sr", "Enlarge each frame with a super-resolution model."},
    .options = &(const VinferOptionGroup){"sr", options, sizeof(Settings)},
    .positional =
        (const char *const[]){"dnn_backend", "scale_factor", "model", "input", "output", NULL},
    .state_size = sizeof(PictureState),
    .configure = configure,
    .open = open_filter,
    .plan = picture_plan,
    .close = picture_close,
    PICTURE_FILTER_MEMBERS,
};
