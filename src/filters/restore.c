/* restore: takes out noise and compression damage, with a built-in model unless one is given. */
#include "filters/picture/bypass.h"
#include "filters/picture/process.h"
#include "names/builtin_models.h"

typedef struct RestoreSettings {
    int scale_factor;
} RestoreSettings;

static const VinferOption options[] = {
    {.name = "scale_factor",
     .type = VINFER_OPTION_INT,
     .offset = offsetof(RestoreSettings, scale_factor),
     .default_value = "1",
     .min = 1,
     .max = 2,
     .help = "2 makes the built-in model double the size as it restores"},
    {0},
};

static VinferBinary builtin(const Filter *filter)
{
    const RestoreSettings *settings = filter->settings;
    return builtin_model("restore", filter->base->model, settings->scale_factor);
}

static int open_filter(Filter *filter, VinferError *error)
{
    const RestoreSettings *settings = filter->settings;
    if (settings->scale_factor > 1 && !builtin_factor(filter->model))
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "scale_factor is for the built-in model; yours sets its own");
    return picture_open(filter, (PictureRecipe){0}, error);
}

const FilterClass restore_filter = {
    .info = {"restore", "Take out noise and compression damage."},
    .options = &(const VinferOptionGroup){"restore", options, sizeof(RestoreSettings)},
    .positional = (const char *const[]){"amount", "scale_factor", NULL},
    .state_size = sizeof(PictureState),
    .builtin = builtin,
    .open = open_filter,
    .plan = picture_plan,
    .bypass = picture_bypass,
    .close = picture_close,
    PICTURE_FILTER_MEMBERS,
};
