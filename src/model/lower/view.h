/* A tensor as a rearrangement of a picture, or of a flat array, whose data need not be touched.
 *
 * An element's row-major index is written in mixed radix, and each digit steps along one axis of
 * the picture. A reshape leaves the digits alone; a transpose reorders them; a broadcast adds one
 * that steps by 0. So any chain of these, such as an exporter's pixel shuffle, ends as one short
 * description, which is turned into nodes when an operator needs a real picture. */
#pragma once

#include <stdbool.h>

#include "base/tensor.h"

#define MAX_DIGITS 20
#define MAX_DIMENSION INT32_MAX

typedef enum PictureAxis {
    AXIS_CHANNEL,
    AXIS_Y,
    AXIS_X,
    AXIS_COUNT
} PictureAxis; /* an array has the first */

typedef struct Shape {
    int rank;
    int64_t size[VINFER_MAX_RANK];
} Shape;

typedef struct Digit {
    PictureAxis axis;
    int64_t size, stride; /* size > 1 */
} Digit;

typedef struct View {
    Shape shape;
    Digit digits[MAX_DIGITS]; /* the slowest first; none if the tensor is empty */
    int digit_count;
    int64_t origin[AXIS_COUNT];
} View;

/* Digits cut so that dimension d has those from first[d] to before first[d + 1]. */
typedef struct Alignment {
    Digit digits[MAX_DIGITS + VINFER_MAX_RANK];
    int first[VINFER_MAX_RANK + 1];
} Alignment;

/* The number of elements, or -1 for a shape with a negative or absurd dimension. */
int64_t shape_count(const Shape *shape);
bool shape_equals(const Shape *a, const Shape *b);
ShapeText shape_text(const Shape *shape);

/* The dimension that holds an axis of a picture; negative if the rank is too low. */
int layout_dimension(Layout layout, int rank, PictureAxis axis);

View view_of_array(const Shape *shape);
View view_of_picture(Layout layout, int channels, int height, int width);
/* [frames][height][width][depth], of a picture whose channels are the frames' in turn. */
View view_of_frames(int channels, int depth, int height, int width);

/* Adds the position of an element within `count` digits. */
void digits_locate(const Digit *digits, int count, int64_t index, int64_t position[AXIS_COUNT]);

/* These take valid arguments. They fail, changing nothing, where a dimension's edge falls inside a
 * digit: never on the view of a whole array or picture. */
bool view_align(const View *view, Alignment *alignment);
bool view_transpose(View *view, const int *order);
bool view_slice(View *view, int dimension, int64_t start, int64_t count, int64_t step);
bool view_tile(View *view, int dimension, int64_t times);

/* Shrinks to 1 each dimension along which the tensor only repeats. */
void view_compact(View *view);
