#include "filters/picture/canvas.h"

int canvas_allocate(Canvas *canvas, const FramePlan *plan, VinferError *error)
{
    TRY(frame_pool_get(&plan->results, &canvas->result, error));
    canvas->picture = picture_of(canvas->result);
    if (!plan->full_chroma.buffers)
        return VINFER_OK;

    TRY(frame_pool_get(&plan->full_chroma, &canvas->full_chroma, error));
    Plane *planes = canvas->picture.planes, plane = picture_of(canvas->full_chroma).planes[0];
    plane.height = canvas->result->height;
    plane.max = planes[1].max * (65536 / (planes[1].max + 1)); /* the spare bits hold a fraction */
    planes[1] = planes[2] = plane;
    planes[2].data = plane_at(&plane, 0, plane.height);
    return VINFER_OK;
}

int canvas_share(Canvas *to, const Canvas *from, VinferError *error)
{
    canvas_free(to);
    to->picture = from->picture;
    to->result = av_frame_clone(from->result);
    to->full_chroma = from->full_chroma ? av_frame_clone(from->full_chroma) : NULL;
    return to->result && (to->full_chroma || !from->full_chroma) ? VINFER_OK : OUT_OF_MEMORY(error);
}

void canvas_complete(const Canvas *canvas, const FramePlan *plan)
{
    if (!plan->mapping.reduces_chroma)
        return;
    const Picture result = picture_of(canvas->result);
    for (int c = 1; c <= 2; c++) {
        const Plane *to = &result.planes[c];
        resample_rect(&plan->mapping.chroma_reducer, to, &canvas->picture.planes[c],
                      (Rect){0, 0, to->width, to->height});
    }
}

void canvas_free(Canvas *canvas)
{
    av_frame_free(&canvas->result);
    av_frame_free(&canvas->full_chroma);
}
