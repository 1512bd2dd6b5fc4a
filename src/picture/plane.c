#include "picture/plane.h"

#include <string.h>

#include <libavutil/pixdesc.h>

#include "base/numbers.h"

typedef union Samples {
    uint8_t u8[SPAN];
    uint16_t u16[SPAN];
    float f32[SPAN];
} Samples;

Picture picture_of(const AVFrame *frame)
{
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(frame->format);
    Picture picture = {.count = format->nb_components};
    for (int c = 0; c < picture.count; c++) {
        const AVComponentDescriptor *component = &format->comp[c];
        const bool chroma = picture.count >= 3 && (c == 1 || c == 2);
        uint8_t *data = frame->data[component->plane];
        picture.planes[c] = (Plane){
            .data = data ? data + component->offset : NULL,
            .stride = frame->linesize[component->plane],
            .width = divide_up(frame->width, chroma ? 1 << format->log2_chroma_w : 1),
            .height = divide_up(frame->height, chroma ? 1 << format->log2_chroma_h : 1),
            .size = divide_up(component->depth, 8),
            .step = component->step,
            .shift = component->shift,
            .max = component->depth == 32 ? 1 : (float)((1 << component->depth) - 1),
        };
    }
    return picture;
}

static void copy_samples(uint8_t *to, int to_step, const uint8_t *from, int from_step, int size,
                         ptrdiff_t count)
{
    if (to_step == size && from_step == size)
        memcpy(to, from, count * size);
    else if (size == 1)
        for (ptrdiff_t i = 0; i < count; i++)
            to[i * to_step] = from[i * from_step];
    else if (size == 2)
        for (ptrdiff_t i = 0; i < count; i++)
            memcpy(to + i * to_step, from + i * from_step, 2);
    else
        for (ptrdiff_t i = 0; i < count; i++)
            memcpy(to + i * to_step, from + i * from_step, 4);
}

static void load(const Plane *plane, float *values, const void *samples, int count, Affine affine)
{
    if (plane->size == 1)
        loops()->load_u8(values, samples, count, affine);
    else if (plane->size == 2)
        loops()->load_u16(values, samples, count, affine);
    else
        loops()->map(values, samples, count, affine);
}

static bool store(const Plane *plane, void *samples, const float *values, int count, Affine affine)
{
    if (plane->size == 1)
        return loops()->store_u8(samples, values, count, affine);
    if (plane->size == 2)
        return loops()->store_u16(samples, values, count, affine, plane->max);
    return loops()->map(samples, values, count, affine);
}

void plane_read(const Plane *plane, int x, int y, int count, float *values, Affine affine)
{
    if (plane_is_array(plane)) {
        load(plane, values, plane_at(plane, x, y), count, affine);
        return;
    }
    Samples samples;
    for (int done = 0; done < count; done += SPAN) {
        const int span = min_int(count - done, SPAN);
        copy_samples(samples.u8, plane->size, plane_at(plane, x + done, y), plane->step,
                     plane->size, span);
        if (plane->shift)
            for (int i = 0; i < span; i++)
                samples.u16[i] >>= plane->shift;
        load(plane, values + done, &samples, span, affine);
    }
}

bool plane_write(const Plane *plane, int x, int y, int count, const float *values, Affine affine)
{
    if (plane_is_array(plane))
        return store(plane, plane_at(plane, x, y), values, count, affine);
    Samples samples;
    bool invalid = false;
    for (int done = 0; done < count; done += SPAN) {
        const int span = min_int(count - done, SPAN);
        invalid |= store(plane, &samples, values + done, span, affine);
        if (plane->shift)
            for (int i = 0; i < span; i++)
                samples.u16[i] <<= plane->shift;
        copy_samples(plane_at(plane, x + done, y), plane->step, samples.u8, plane->size,
                     plane->size, span);
    }
    return invalid;
}

void plane_copy(const Plane *to, const Plane *from, Rect rect)
{
    for (int y = rect.y; y < rect.y + rect.height; y++)
        copy_samples(plane_at(to, rect.x, y), to->step, plane_at(from, rect.x, y), from->step,
                     to->size, rect.width);
}

Rect rect_intersection(Rect a, Rect b)
{
    const int x = max_int(a.x, b.x), y = max_int(a.y, b.y);
    return (Rect){x, y, min_int(a.x + a.width, b.x + b.width) - x,
                  min_int(a.y + a.height, b.y + b.height) - y};
}
