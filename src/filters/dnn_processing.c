/* dnn_processing: any model from a picture to a picture. */
#include "filters/picture/bypass.h"
#include "filters/picture/process.h"

typedef struct ProcessingSettings {
    int residual;
} ProcessingSettings;

static const VinferOption options[] = {
    RESIDUAL_OPTION(ProcessingSettings),
    {0},
};

static int open_filter(Filter *filter, VinferError *error)
{
    const ProcessingSettings *settings = filter->settings;
    return picture_open(filter, (PictureRecipe){.residual = settings->residual}, error);
}

const FilterClass dnn_processing_filter = {
    .info = {"dnn_processing", "Run a picture-to-picture model on each frame."},
    .options = &(const VinferOptionGroup){"dnn_processing", options, sizeof(ProcessingSettings)},
    .positional = (const char *const[]){"dnn_backend", "model", "input", "output",
                                        "backend_configs", "residual", NULL},
    .state_size = sizeof(PictureState),
    .open = open_filter,
    .plan = picture_plan,
    .bypass = picture_bypass,
    .close = picture_close,
    PICTURE_FILTER_MEMBERS,
};
