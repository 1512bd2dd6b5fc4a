/* sr: super-resolution, with a built-in model unless one is given. */
#include "filters/picture/process.h"
#include "names/builtin_models.h"

typedef struct SrSettings {
    int scale_factor;
} SrSettings;

static const VinferOption options[] = {
    {.name = "scale_factor",
     .type = VINFER_OPTION_INT,
     .offset = offsetof(SrSettings, scale_factor),
     .default_value = "2",
     .min = 2,
     .max = 4,
     .help = "factor for a built-in model or one that keeps the size; others set their own"},
    {0},
};

static VinferBinary builtin(const Filter *filter)
{
    const SrSettings *settings = filter->settings;
    const VinferBinary own = builtin_model("sr", filter->base->model, settings->scale_factor);
    return own.data ? own : builtin_model("sr", filter->base->model, 2);
}

static int open_filter(Filter *filter, VinferError *error)
{
    const SrSettings *settings = filter->settings;
    PictureRecipe recipe = {.enlargement = settings->scale_factor};
    if (builtin_factor(filter->model) == 2 && settings->scale_factor > 2)
        recipe.factor = settings->scale_factor; /* it runs twice */
    return picture_open(filter, recipe, error);
}

const FilterClass sr_filter = {
    .info = {"sr", "Enlarge each frame with a super-resolution model."},
    .options = &(const VinferOptionGroup){"sr", options, sizeof(SrSettings)},
    .positional =
        (const char *const[]){"dnn_backend", "scale_factor", "model", "input", "output", NULL},
    .state_size = sizeof(PictureState),
    .builtin = builtin,
    .open = open_filter,
    .plan = picture_plan,
    .close = picture_close,
    PICTURE_FILTER_MEMBERS,
};
