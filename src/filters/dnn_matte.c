/* dnn_matte: a model's mask becomes each frame's alpha. */
#include "filters/picture/bypass.h"
#include "filters/picture/process.h"

static int open_filter(Filter *filter, VinferError *error)
{
    if (filter->picture->planes != PLANES_PIXELS)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "a matting model takes RGB or luma; leave out the planes option");
    return picture_open(filter, (PictureRecipe){0}, error);
}

const FilterClass dnn_matte_filter = {
    .info = {"dnn_matte", "Cut the subject out: a model's mask becomes the alpha."},
    .positional = (const char *const[]){"dnn_backend", "model", "input", "output", NULL},
    .purpose = PURPOSE_MATTE,
    .state_size = sizeof(PictureState),
    .task_size = sizeof(PictureTask),
    .open = open_filter,
    .prepare = picture_prepare,
    .plan = picture_plan,
    .finish = picture_finish,
    .bypass = picture_bypass,
    .close = picture_close,
    PICTURE_CALLBACKS,
};
