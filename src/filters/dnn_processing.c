/* dnn_processing: any model from a picture to a picture. */
#include "filters/picture/process.h"

typedef struct Settings {
    int residual;
} Settings;

static const VinferOption options[] = {
    RESIDUAL_OPTION(Settings),
    {0},
};

static int open_filter(Filter *filter, VinferError *error)
{
    const Settings *settings = filter->settings;
    return picture_open(filter, (Recipe){.residual = settings->residual}, error);
}

const FilterClass dnn_processing_filter = {
    .info = {"dnn_processing", "Run a picture-to-picture model on each frame."},
    .options = &(const VinferOptionGroup){"dnn_processing", options, sizeof(Settings)},
    .positional = (const char *const[]){"dnn_backend", "model", "input", "output",
                                        "backend_configs", "residual", NULL},
    .state_size = sizeof(PictureState),
    .open = open_filter,
    .plan = picture_plan,
    .close = picture_close,
    PICTURE_FILTER_MEMBERS,
};
