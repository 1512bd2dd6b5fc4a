#include "signature/self_check.h"

#include <math.h>

#include "base/error.h"
#include "base/numbers.h"
#include "signature/geometry.h"

/* More than one of a GPU's tiles each way, and no multiple of them. */
enum { CHECK_WIDTH = 52, CHECK_HEIGHT = 38 };

/* Shading, edges and fine texture, which move by a pixel from frame to frame. */
static void read_picture(void *opaque, int frame, int x, int y, int count, float *values,
                         int stride)
{
    const Encoding *encoding = opaque;
    for (int c = 0; c < encoding->channels; c++)
        for (int i = 0; i < count; i++) {
            const float across = (float)(x + i + frame), down = (float)y, turn = 0.4f * (float)c;
            const float shading = sinf(0.11f * across + 0.07f * down + turn);
            const float edges = sinf(0.31f * across - turn) * cosf(0.23f * down) > 0.2f ? 1 : -1;
            const float texture = sinf(1.7f * across + 0.05f * across * down + 2.3f * down);
            values[(ptrdiff_t)c * stride + i] =
                encode_pixel(encoding, c, roundf(128 + 70 * shading + 40 * edges + 12 * texture));
        }
}

int self_check_run(Runner *runner, VinferError *error)
{
    const Signature *signature = runner->signature;
    const Geometry *geometry = &signature->geometry;
    if (!network_info(signature->network)->checks_itself)
        return VINFER_OK;
    int size[AXES] = {CHECK_WIDTH, CHECK_HEIGHT};
    for (int axis = 0; axis < AXES; axis++)
        size[axis] = geometry->fixed[axis] ? geometry->proven[axis]
                                           : max_int(size[axis], geometry->proven[axis]);
    TRY(geometry_fit(geometry, runner, size, error));
    const OutputForm form = geometry_output(geometry, size[AXIS_X], size[AXIS_Y]);
    Call call;
    TRY(runner_bind(runner, &call, size[AXIS_X], size[AXIS_Y], &form, size, error));

    Encoding encoding = signature->input_encoding;
    const PictureJob job = {.opaque = &encoding, .read = read_picture, .time = 0.5f};
    runner->is_check = true;
    const int status = runner_pass(runner, &call, 0, &job, 1, error);
    runner->is_check = false;
    return status;
}
