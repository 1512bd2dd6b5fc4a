#include "model/lower/view.h"

#include <string.h>

#define MAX_ELEMENTS ((int64_t)1 << 56)

int64_t shape_count(const Shape *shape)
{
    int64_t count = 1;
    bool is_empty = false;
    for (int d = 0; d < shape->rank; d++) {
        const int64_t size = shape->size[d];
        if (size < 0 || size > MAX_DIMENSION || size > MAX_ELEMENTS / count)
            return -1;
        is_empty |= size == 0;
        count *= size ? size : 1;
    }
    return is_empty ? 0 : count;
}

bool shape_equals(const Shape *a, const Shape *b)
{
    return a->rank == b->rank && !memcmp(a->size, b->size, a->rank * sizeof *a->size);
}

ShapeText shape_text(const Shape *shape)
{
    VinferTensor tensor = {.rank = shape->rank};
    memcpy(tensor.shape, shape->size, sizeof tensor.shape);
    return tensor_shape_text(&tensor);
}

int layout_dimension(Layout layout, int rank, PictureAxis axis)
{
    return rank - 3 + (layout == LAYOUT_NHWC ? ((int)axis + 2) % 3 : (int)axis);
}

static void add_digit(View *view, Digit digit)
{
    if (digit.size > 1)
        view->digits[view->digit_count++] = digit;
}

View view_of_array(const Shape *shape)
{
    View view = {.shape = *shape};
    add_digit(&view, (Digit){AXIS_CHANNEL, shape_count(shape), 1});
    return view;
}

View view_of_picture(Layout layout, int channels, int height, int width)
{
    const int sizes[AXIS_COUNT] = {channels, height, width};
    View view = {.shape = {4, {1}}};
    for (int d = 1; d < 4; d++) {
        const PictureAxis axis = (PictureAxis)((layout == LAYOUT_NHWC ? d : d - 1) % 3);
        view.shape.size[d] = sizes[axis];
        add_digit(&view, (Digit){axis, sizes[axis], 1});
    }
    return view;
}

View view_of_frames(int channels, int depth, int height, int width)
{
    View view = {.shape = {4, {channels / depth, height, width, depth}}};
    add_digit(&view, (Digit){AXIS_CHANNEL, channels / depth, depth});
    add_digit(&view, (Digit){AXIS_Y, height, 1});
    add_digit(&view, (Digit){AXIS_X, width, 1});
    add_digit(&view, (Digit){AXIS_CHANNEL, depth, 1});
    return view;
}

void digits_locate(const Digit *digits, int count, int64_t index, int64_t position[AXIS_COUNT])
{
    for (int i = count - 1; i >= 0; i--) {
        position[digits[i].axis] += index % digits[i].size * digits[i].stride;
        index /= digits[i].size;
    }
}

/* Takes the next digit, joined with those that continue it. */
static Digit take_run(const View *view, int *next)
{
    Digit run = view->digits[(*next)++];
    for (; *next < view->digit_count; ++*next) {
        const Digit *digit = &view->digits[*next];
        if (digit->axis != run.axis || digit->size * digit->stride != run.stride)
            break;
        run = (Digit){run.axis, run.size * digit->size, digit->stride};
    }
    return run;
}

bool view_align(const View *view, Alignment *alignment)
{
    int count = 0, next = 0;
    Digit rest = {.size = 1};
    for (int d = 0; d < view->shape.rank; d++) {
        alignment->first[d] = count;
        for (int64_t wanted = view->digit_count ? view->shape.size[d] : 1; wanted > 1;) {
            if (rest.size == 1)
                rest = take_run(view, &next);
            const int64_t size = wanted < rest.size ? wanted : rest.size;
            if (wanted % size || rest.size % size)
                return false;
            wanted /= size;
            rest.size /= size;
            alignment->digits[count++] = (Digit){rest.axis, size, rest.stride * rest.size};
        }
    }
    alignment->first[view->shape.rank] = count;
    return count < MAX_DIGITS; /* leaves room for one more */
}

static void add_dimension(View *view, const Alignment *alignment, int dimension)
{
    for (int i = alignment->first[dimension]; i < alignment->first[dimension + 1]; i++)
        add_digit(view, alignment->digits[i]);
}

bool view_transpose(View *view, const int *order)
{
    Alignment alignment;
    if (!view_align(view, &alignment))
        return false;
    const Shape shape = view->shape;
    view->digit_count = 0;
    for (int d = 0; d < shape.rank; d++) {
        view->shape.size[d] = shape.size[order[d]];
        add_dimension(view, &alignment, order[d]);
    }
    return true;
}

bool view_slice(View *view, int dimension, int64_t start, int64_t count, int64_t step)
{
    if (count == view->shape.size[dimension] && (step == 1 || count <= 1))
        return true;
    Alignment alignment;
    if (!view_align(view, &alignment))
        return false;
    Digit *digit = &alignment.digits[alignment.first[dimension]];
    const int digits = alignment.first[dimension + 1] - alignment.first[dimension];
    if (digits > 1)
        return false;
    if (digits == 1 && count > 0) {
        view->origin[digit->axis] += start * digit->stride;
        *digit = (Digit){digit->axis, count, count > 1 ? digit->stride * step : 0};
    }
    view->shape.size[dimension] = count;
    view->digit_count = 0;
    for (int d = 0; count > 0 && d < view->shape.rank; d++)
        add_dimension(view, &alignment, d);
    return true;
}

bool view_tile(View *view, int dimension, int64_t times)
{
    Alignment alignment;
    if (times == 1)
        return true;
    if (!view_align(view, &alignment))
        return false;
    view->shape.size[dimension] *= times;
    view->digit_count = 0;
    for (int d = 0; d < view->shape.rank && shape_count(&view->shape) > 0; d++) {
        if (d == dimension)
            add_digit(view, (Digit){AXIS_CHANNEL, times, 0});
        add_dimension(view, &alignment, d);
    }
    return true;
}

void view_compact(View *view)
{
    Alignment alignment;
    if (!view->digit_count || !view_align(view, &alignment))
        return;
    view->digit_count = 0;
    for (int d = 0; d < view->shape.rank; d++) {
        bool varies = false;
        for (int i = alignment.first[d]; i < alignment.first[d + 1]; i++)
            varies |= alignment.digits[i].stride != 0;
        if (varies)
            add_dimension(view, &alignment, d);
        else
            view->shape.size[d] = 1;
    }
}
