/* What a tensor of the source graph is while it is being lowered: a constant whose numbers are
 * known, or a view (view.h) of a node's picture. Reshaping, slicing and the like only change the
 * view. Nodes are built when an operator needs a real picture, which is called settling the value.
 */
#pragma once

#include "model/constant.h"
#include "model/graph/builder.h"
#include "model/lower/view.h"

#define MAX_CONSTANT_ELEMENTS MAX_CONV_WEIGHTS

typedef struct Value {
    View view;
    Element element;
    const double *data; /* NULL for a picture */
    int node;
    Layout layout; /* a picture's last; it decides where its shape fits both */

    /* Two states of a picture that few operators accept: */
    int sign_test;              /* 1 or -1: true where the picture has this sign */
    int dilation_y, dilation_x; /* not 0: between SpaceToBatch and BatchToSpace */
} Value;

static inline int value_rank(const Value *value)
{
    return value->view.shape.rank;
}

static inline int64_t value_size(const Value *value, int dimension)
{
    return value->view.shape.size[dimension];
}

static inline int64_t value_count(const Value *value)
{
    return shape_count(&value->view.shape);
}

/* ---- Constants ---- */

/* Gives the zeroed elements of a new constant, to be filled in. */
int value_new(Builder *builder, Value *value, Element element, const Shape *shape, double **data);
int value_of_list(Builder *builder, Value *value, Element element, const double *numbers,
                  int count);
int value_of_scalar(Builder *builder, Value *value, Element element, double number);

/* Makes `data` the elements in row-major order. */
int value_make_dense(Builder *builder, Value *value);
int value_floats(Builder *builder, Value *value, float **floats);

/* ---- Pictures ---- */

/* `node` may be a status. */
int value_of_node(Builder *builder, Value *value, int node, Layout layout, Element element);

/* Builds what the view describes, so that `node` is the tensor in this layout; LAYOUT_UNKNOWN takes
 * the one that fits. Gives the node. */
int value_settle(Builder *builder, Value *value, Layout layout);
bool value_can_settle(const Value *value);

/* Gives a settled picture another node, of any size, and keeps its rank and layout. */
int value_replace_node(Builder *builder, Value *value, int node);

/* One number for each channel of a settled picture, from a constant that broadcasts to it. */
int value_channel_floats(Builder *builder, const Value *constant, const Value *picture,
                         float **floats);

/* Whether a constant that broadcasts to a settled picture is the same at every pixel. */
bool value_is_flat(const Value *constant, const Value *picture);

/* A node of so many channels that holds a constant, broadcast to the size of a settled picture. */
int value_build_constant(Builder *builder, const Value *constant, const Value *picture,
                         int channels);

/* ---- Both ---- */

int value_reshape(Builder *builder, Value *value, const Shape *shape);
int value_transpose(Builder *builder, Value *value, const int *order);
int value_slice(Builder *builder, Value *value, int dimension, int64_t start, int64_t count,
                int64_t step);
int value_tile(Builder *builder, Value *value, int dimension, int64_t times);
int value_broadcast(Builder *builder, Value *value, const Shape *shape);
int value_concat(Builder *builder, Value *result, Value *parts, int count, int dimension);

/* Widens `shape` so that `other` broadcasts to it too. */
int shape_broadcast(Builder *builder, Shape *shape, const Shape *other);
