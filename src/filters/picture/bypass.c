#include "filters/picture/bypass.h"

#include "base/numbers.h"
#include "filters/picture/source.h"
#include "picture/colour.h"
#include "picture/properties.h"

static const Scaling same_size[AXES] = {{1, 1, 0}, {1, 1, 0}};

static bool ends_with_alpha(const Picture *picture)
{
    return picture->count % 2 == 0;
}

static void make_opaque(const Plane *alpha)
{
    static const float zeros[SPAN];
    for (int y = 0; y < alpha->height; y++)
        for (int x = 0; x < alpha->width; x += SPAN)
            plane_write(alpha, x, y, min_int(alpha->width - x, SPAN), zeros,
                        (Affine){0, alpha->max});
}

static void copy_component(AVFrame *to, int to_index, const AVFrame *from, int from_index)
{
    Grid from_grid[AXES], to_grid[AXES];
    grid_of(from_grid, from, from_index, KERNEL_BICUBIC);
    grid_of(to_grid, to, to_index, KERNEL_BICUBIC);
    Resampler resampler;
    resampler_init(&resampler, from_grid, to_grid, same_size, KERNEL_BICUBIC);
    const Plane source = picture_of(from).planes[from_index];
    const Plane result = picture_of(to).planes[to_index];
    resample_rect(&resampler, &result, &source, (Rect){0, 0, result.width, result.height});
}

static void copy_picture(AVFrame *to, const AVFrame *from)
{
    const Picture source = picture_of(from), result = picture_of(to);
    const int last_colour = source.count - ends_with_alpha(&source) - 1;
    for (int c = 0; c < result.count - ends_with_alpha(&result); c++)
        copy_component(to, c, from, min_int(c, last_colour));
    if (ends_with_alpha(&source))
        copy_component(to, result.count - 1, from, source.count - 1);
    else if (ends_with_alpha(&result))
        make_opaque(&result.planes[result.count - 1]);
}

int picture_bypass(Filter *filter, Task *task, VinferError *error)
{
    const SourceFrame *source = (const SourceFrame *)window_at(&filter->window, 0)->prepared->data;
    const FramePlan *plan = source->plan;
    AVFrame *output = task->output;
    task->task_bytes = plan->task_bytes;
    if (plan->formats.output == task->input->format)
        return VINFER_OK;
    output->format = plan->formats.output;
    output->width = task->input->width;
    output->height = task->input->height;
    if (av_frame_get_buffer(output, 0) < 0)
        return OUT_OF_MEMORY(error);
    TRY(properties_copy(output, task->input, same_size, error));
    copy_picture(output, source->frame);
    return VINFER_OK;
}
