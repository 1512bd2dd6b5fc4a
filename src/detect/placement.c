#include "detect/placement.h"

#include <math.h>

#include "base/numbers.h"

static double scale_factor(const Framing *framing, int input_width, int input_height, int width,
                           int height)
{
    double factor = INFINITY;
    if (input_width > 0)
        factor = (double)input_width / width;
    if (input_height > 0)
        factor = fmin(factor, (double)input_height / height);
    if (isinf(factor)) {
        factor = framing->long_side ? (double)framing->long_side / max_int(width, height) : 1;
        if (framing->short_side)
            factor = fmin(factor, (double)framing->short_side / min_int(width, height));
    }
    return framing->fitting == FITTING_PAD ? fmin(factor, 1) : factor;
}

Placement place_frame(const Framing *framing, int input_width, int input_height, int frame_width,
                      int frame_height)
{
    const double factor =
        scale_factor(framing, input_width, input_height, frame_width, frame_height);
    const int multiple = max_int(framing->multiple, 1);
    Placement at = {
        .width = max_int((int)lrint(frame_width * factor), 1),
        .height = max_int((int)lrint(frame_height * factor), 1),
    };
    if (framing->square)
        at.width = at.height = framing->long_side;
    at.input_width = input_width > 0 ? input_width : round_up(at.width, multiple);
    at.input_height = input_height > 0 ? input_height : round_up(at.height, multiple);
    if (framing->fitting == FITTING_STRETCH) {
        at.width = at.input_width;
        at.height = at.input_height;
    } else if (framing->fitting == FITTING_CENTRE) {
        at.x = (at.input_width - at.width) / 2;
        at.y = (at.input_height - at.height) / 2;
    }
    return at;
}

void placement_undo(const Placement *at, BoxList *boxes)
{
    for (int i = 0; i < boxes->count; i++) {
        Box *box = &boxes->items[i];
        box->x0 = (box->x0 - at->x) / at->width;
        box->x1 = (box->x1 - at->x) / at->width;
        box->y0 = (box->y0 - at->y) / at->height;
        box->y1 = (box->y1 - at->y) / at->height;
    }
}

static int to_pixel(float fraction, int size)
{
    return (int)lrint(fmin(fmax(fraction, 0), 1) * size);
}

bool box_to_pixels(const Box *box, int frame_width, int frame_height, VinferObject *object)
{
    object->x = to_pixel(box->x0, frame_width);
    object->y = to_pixel(box->y0, frame_height);
    object->width = to_pixel(box->x1, frame_width) - object->x;
    object->height = to_pixel(box->y1, frame_height) - object->y;
    return object->width > 0 && object->height > 0;
}
