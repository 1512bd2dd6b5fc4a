/* derain: removing rain or haze. */
#include "filters/picture/bypass.h"
#include "filters/picture/process.h"

typedef struct DerainSettings {
    int filter_type;
    int residual;
} DerainSettings;

static const VinferNamedValue filter_types[] = {
    {"derain", 0, "the model removes rain"},
    {"dehaze", 1, "the model removes haze"},
    {0},
};

static const VinferOption options[] = {
    {.name = "filter_type",
     .type = VINFER_OPTION_INT,
     .offset = offsetof(DerainSettings, filter_type),
     .default_value = "derain",
     .max = 1,
     .help = "what the model does; a label only",
     .values = filter_types},
    RESIDUAL_OPTION(DerainSettings),
    {0},
};

static int open_filter(Filter *filter, VinferError *error)
{
    const DerainSettings *settings = filter->settings;
    return picture_open(filter, (PictureRecipe){.residual = settings->residual}, error);
}

const FilterClass derain_filter = {
    .info = {"derain", "Remove rain or haze with a model."},
    .options = &(const VinferOptionGroup){"derain", options, sizeof(DerainSettings)},
    .positional =
        (const char *const[]){"filter_type", "dnn_backend", "model", "input", "output", NULL},
    .state_size = sizeof(PictureState),
    .enables_any_size = true, /* as in release 0.1.0 */
    .open = open_filter,
    .plan = picture_plan,
    .bypass = picture_bypass,
    .close = picture_close,
    PICTURE_FILTER_MEMBERS,
};
