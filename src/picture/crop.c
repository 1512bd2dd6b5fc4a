/* Each output row is blended from source rows first, which vectorises, and only then gathered
 * across, which does not. */
#include "picture/crop.h"

#include <math.h>

#include <libavutil/mem.h>
#include <libavutil/pixdesc.h>

#include "base/error.h"
#include "base/numbers.h"

/* A triangle filter along one axis of one component. Output i is centred on input sample
 * first + i * advance; no sample outside low to high is read. */
typedef struct CropAxis {
    double first, advance;
    float radius;
    int low, high, taps;
} CropAxis;

typedef struct Component {
    CropAxis across, down;
    int owner;      /* the first component in the same plane, which blends the rows for both */
    int *starts;    /* for each output, the place in the owner's `row` of its first tap */
    float *weights; /* across.taps for each output */
    int spacing;    /* from a sample to the next in `row` */

    /* Of an owner: the part of the plane's rows that is needed, as if it were one component. */
    Plane flat;
    float *row;
} Component;

typedef struct Cropper {
    Component components[3];
    int count, width;
    float *spare, *row_weights;
    float *codes, *values; /* a row of each component, and one of the tensor */
} Cropper;

CropSource crop_source(const AVFrame *frame)
{
    return (CropSource){frame, picture_of(frame), colour_of(frame)};
}

static CropAxis axis_for(Grid grid, int start, int length, int outputs, bool antialias)
{
    const double advance = (double)length / outputs;
    CropAxis axis = {
        .first = (start + advance / 2 - grid.first) / grid.spacing,
        .advance = advance / grid.spacing,
        .low = start / grid.spacing,
        .high = (start + length - 1) / grid.spacing,
    };
    axis.radius = antialias && axis.advance > 1 ? (float)axis.advance : 1;
    axis.taps = min_int((int)ceilf(2 * axis.radius), axis.high - axis.low + 1);
    return axis;
}

/* Fills the weights of one output, and gives the input sample that the first is for. */
static int axis_weights(const CropAxis *axis, int output, float *weights)
{
    const double centre = av_clipd(axis->first + output * axis->advance, axis->low, axis->high);
    const int start =
        clamp_int((int)floor(centre - axis->radius) + 1, axis->low, axis->high - axis->taps + 1);
    float sum = 0;
    for (int i = 0; i < axis->taps; i++) {
        const float weight = axis->radius - (float)fabs(start + i - centre);
        weights[i] = weight > 0 ? weight : 0;
        sum += weights[i];
    }
    for (int i = 0; i < axis->taps; i++)
        weights[i] /= sum;
    return start;
}

/* Widens an owner's flat plane to hold the samples that a component needs. */
static void include_samples(Plane *flat, const Plane *plane, const CropAxis *across)
{
    uint8_t *start = plane_at(plane, across->low, 0);
    uint8_t *end = plane_at(plane, across->high, 0) + plane->size;
    if (flat->data) {
        end = FFMAX(end, plane_at(flat, flat->width, 0));
        start = FFMIN(start, flat->data);
    }
    *flat = *plane;
    flat->data = start;
    flat->step = plane->size;
    flat->width = (int)((end - start) / plane->size);
}

static void measure(Cropper *cropper, const CropSource *source, Rect from, Rect to, bool antialias)
{
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(source->frame->format);
    cropper->count = source->colour.family == FAMILY_GRAY ? 1 : 3;
    cropper->width = to.width;
    for (int c = 0; c < cropper->count; c++) {
        const Plane *plane = &source->picture.planes[c];
        Component *component = &cropper->components[c];
        Grid grid[AXES];
        grid_of(grid, source->frame, c, KERNEL_BICUBIC);
        component->across = axis_for(grid[AXIS_X], from.x, from.width, to.width, antialias);
        component->down = axis_for(grid[AXIS_Y], from.y, from.height, to.height, antialias);
        component->spacing = plane->step / plane->size;
        while (format->comp[component->owner].plane != format->comp[c].plane)
            component->owner++;
        include_samples(&cropper->components[component->owner].flat, plane, &component->across);
    }
}

static void *take(uint8_t *memory, size_t *used, size_t count)
{
    _Static_assert(sizeof(int) == sizeof(float), "both come from here");
    void *start = memory ? memory + *used : NULL;
    *used += FFALIGN(count * sizeof(float), 64);
    return start;
}

/* Shares out `memory`, or only counts what is needed if that is NULL. */
static size_t lay_out(Cropper *cropper, uint8_t *memory, int tensor_width)
{
    size_t used = 0;
    int widest = 0, most_taps = 0;
    for (int c = 0; c < cropper->count; c++) {
        Component *component = &cropper->components[c];
        component->starts = take(memory, &used, cropper->width);
        component->weights = take(memory, &used, (size_t)cropper->width * component->across.taps);
        component->row = take(memory, &used, component->flat.width);
        widest = max_int(widest, component->flat.width);
        most_taps = max_int(most_taps, component->down.taps);
    }
    cropper->spare = take(memory, &used, max_int(widest, 3 * tensor_width));
    cropper->row_weights = take(memory, &used, most_taps);
    cropper->codes = take(memory, &used, (size_t)3 * cropper->width);
    cropper->values = take(memory, &used, (size_t)3 * tensor_width);
    return used;
}

static void find_taps(Cropper *cropper, const Picture *picture)
{
    for (int c = 0; c < cropper->count; c++) {
        Component *component = &cropper->components[c];
        const Plane *plane = &picture->planes[c];
        const Plane *flat = &cropper->components[component->owner].flat;
        const int origin = (int)((plane->data - flat->data) / plane->size);
        for (int x = 0; x < cropper->width; x++) {
            float *weights = component->weights + x * component->across.taps;
            component->starts[x] =
                origin + axis_weights(&component->across, x, weights) * component->spacing;
        }
    }
}

static void blend_rows(const Cropper *cropper, const Component *owner, int y)
{
    const Plane *flat = &owner->flat;
    const float *weights = cropper->row_weights;
    const int top = axis_weights(&owner->down, y, cropper->row_weights);
    plane_read(flat, 0, top, flat->width, owner->row, (Affine){weights[0], 0});
    for (int i = 1; i < owner->down.taps; i++) {
        if (weights[i] == 0)
            continue;
        plane_read(flat, 0, top + i, flat->width, cropper->spare, (Affine){1, 0});
        loops()->add(owner->row, cropper->spare, flat->width, weights[i]);
    }
}

static inline void gather_taps(float *restrict to, const float *restrict row,
                               const Component *component, int count, int taps)
{
    const int *starts = component->starts, spacing = component->spacing;
    const float *weights = component->weights;
    for (int x = 0; x < count; x++, weights += taps) {
        const float *from = row + starts[x];
        float sum = from[0] * weights[0];
        for (int i = 1; i < taps; i++)
            sum += from[i * spacing] * weights[i];
        to[x] = sum;
    }
}

/* Leaves row `y` of each component in cropper->codes. */
static void scale_row(const Cropper *cropper, int y)
{
    for (int c = 0; c < cropper->count; c++) {
        const Component *component = &cropper->components[c];
        const float *row = cropper->components[component->owner].row;
        float *to = cropper->codes + c * cropper->width;
        if (component->owner == c)
            blend_rows(cropper, component, y);
        if (component->across.taps == 2) /* the usual case, unrolled */
            gather_taps(to, row, component, cropper->width, 2);
        else
            gather_taps(to, row, component, cropper->width, component->across.taps);
    }
}

static Mix luma_mix(const Colour *colour)
{
    Mix luma = {0};
    for (int c = 0; c < 3; c++) {
        for (int i = 0; i < 3; i++)
            luma.weights[i] += luma_of_rgb.weights[c] * colour->to_rgb[c].weights[i];
        luma.bias += luma_of_rgb.weights[c] * colour->to_rgb[c].bias;
    }
    return luma;
}

/* From the codes of the components to one channel of the tensor. */
static Mix channel_mix(const Colour *colour, const CropStyle *style, int channel)
{
    Mix mix = style->channels == 1 ? luma_mix(colour)
                                   : colour->to_rgb[style->bgr ? 2 - channel : channel];
    const float gain = 255 / style->scale[channel];
    const float black = -style->mean[channel] / style->scale[channel];
    for (int i = 0; i < 3; i++)
        mix.weights[i] *= gain;
    mix.bias = mix.bias * gain + black;
    mix.low = fminf(black, black + gain);
    mix.high = fmaxf(black, black + gain);
    return mix;
}

static void pad(float *values, int start, int end, float value)
{
    for (int x = start; x < end; x++)
        values[x] = value;
}

static void store_row(const Cropper *cropper, const CropStyle *style, const VinferTensor *input,
                      int item, int y, int width, int height)
{
    const size_t size = type_size(input->type);
    uint8_t *data = (uint8_t *)input->data + (size_t)item * style->channels * width * height * size;
    if (style->layout == LAYOUT_NCHW || style->channels == 1) {
        for (int c = 0; c < style->channels; c++)
            elements_from_float(data + ((size_t)c * height + y) * width * size, input->type,
                                cropper->values + c * width, width);
        return;
    }
    for (int c = 0; c < 3; c++)
        for (int x = 0; x < width; x++)
            cropper->spare[3 * x + c] = cropper->values[c * width + x];
    elements_from_float(data + (size_t)y * 3 * width * size, input->type, cropper->spare,
                        (size_t)3 * width);
}

int crop_to_tensor(const CropSource *source, Rect from, const CropStyle *style,
                   const VinferTensor *input, int item, Rect to, CropScratch *scratch,
                   VinferError *error)
{
    const int first_axis = style->layout == LAYOUT_NCHW ? input->rank - 2 : 1;
    const int height = (int)input->shape[first_axis], width = (int)input->shape[first_axis + 1];
    Cropper cropper = {0};
    measure(&cropper, source, from, to, style->antialias);
    av_fast_malloc((void *)&scratch->data, &scratch->size, lay_out(&cropper, NULL, width));
    if (!scratch->data)
        return OUT_OF_MEMORY(error);
    lay_out(&cropper, scratch->data, width);
    find_taps(&cropper, &source->picture);

    Mix mixes[3];
    for (int c = 0; c < style->channels; c++)
        mixes[c] = channel_mix(&source->colour, style, c);
    const int code_stride = cropper.count == 1 ? 0 : to.width;
    for (int y = 0; y < height; y++) {
        const bool inside = y >= to.y && y < to.y + to.height;
        if (inside)
            scale_row(&cropper, y - to.y);
        for (int c = 0; c < style->channels; c++) {
            float *values = cropper.values + c * width;
            const float padding = (style->padding - style->mean[c]) / style->scale[c];
            pad(values, 0, inside ? to.x : width, padding);
            if (inside) {
                loops()->mix(values + to.x, cropper.codes, code_stride, to.width, &mixes[c]);
                pad(values, to.x + to.width, width, padding);
            }
        }
        store_row(&cropper, style, input, item, y, width, height);
    }
    return VINFER_OK;
}

void crop_scratch_free(CropScratch *scratch)
{
    av_free(scratch->data);
    *scratch = (CropScratch){0};
}
