/* Builds a Graph. Each build_ call gives a node's index or a negative VinferStatus, and passes on a
 * status that it is given in place of a node, so that calls can be nested. A call that would do
 * nothing gives its input. Nodes never change, and the arrays that they are given must last as long
 * as the arena. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "model/graph/arena.h"
#include "model/graph/graph.h"

/* Stated in docs/native-operators.md. */
#define MAX_GRAPH_NODES 16384
#define MAX_GRAPH_SIDE (1 << 18)
#define MAX_GRAPH_CHANNELS 8192
#define MAX_SELECT_INPUTS 256
#define MAX_KERNEL_SIDE 255
#define MAX_KERNEL_REACH 4096 /* of a dilated kernel, and of padding */
#define MAX_BLOCK 32
#define MAX_CONV_WEIGHTS (1 << 24)

/* Functions that only exist while building, as parts of GELU and Mish. */
#define FUNCTION_ERF ((Function)(FUNCTION_GELU + 64))
#define FUNCTION_SOFTPLUS ((Function)(FUNCTION_GELU + 65))

typedef struct Builder {
    Arena *arena; /* failures are described in its error */
    Node *nodes;
    int count;
} Builder;

#define BUILD_FAIL(builder, kind, ...) \
    VINFER_FAIL((builder)->arena->error, VINFER_ERROR_##kind, __VA_ARGS__)

static inline int builder_past_limit(Builder *builder, int limit, const char *what)
{
    return BUILD_FAIL(builder, UNSUPPORTED, "the native engine's limit of %d %s is passed", limit,
                      what);
}

/* `count` times `value`, or NULL as from arena_alloc. */
float *builder_fill(Builder *builder, int count, double value);

/* Simplifies what `output` needs, and copies it out of the arena. */
int builder_finish(Builder *builder, int output, Graph **result);

/* ---- One node each ---- */

int build_input(Builder *builder, int channels, int height, int width); /* the first call */
int build_conv(Builder *builder, int input, Conv conv, int outputs);
int build_activation(Builder *builder, int input, Activation activation);
int build_plain_binary(Builder *builder, Binary binary, int left, int right);
int build_pad(Builder *builder, int input, Padding padding);
int build_depth_to_space(Builder *builder, int input, int block);
int build_space_to_depth(Builder *builder, int input, int block);

/* Here each source's `input` is a node. The array is rewritten. */
int build_select(Builder *builder, ChannelSource *sources, int channels);

/* ---- Pointwise arithmetic ---- */

int build_affine(Builder *builder, int input, double scale, double bias);
int build_function(Builder *builder, int input, Function function);
int build_sloped(Builder *builder, int input, Function function, double slope); /* PRELU, ELU */
int build_clip(Builder *builder, int input, double low, double high);
int build_tanh(Builder *builder, int input); /* also of a softplus */

/* A picture the size of `like`, with one value for each channel. */
int build_flat(Builder *builder, int like, float *values, int channels);

/* Recognises activations that are spelled as arithmetic on one picture. */
int build_binary(Builder *builder, Binary binary, int left, int right);

/* `above` where `test` is positive, and `below` elsewhere, if that is an activation of `test`. */
int build_choice(Builder *builder, int test, int above, int below);

/* ---- Changes of size ---- */

int build_strided_conv(Builder *builder, int input, Conv conv, int outputs, int stride);

/* The weights are [input][output / groups][kernel_height][kernel_width]. Of the padding, top and
 * left say where in the full result the output of height x width starts. */
int build_transposed_conv(Builder *builder, int input, Conv conv, int outputs, int stride,
                          int height, int width);

typedef enum Interpolation {
    INTERPOLATE_FLOOR, /* the first four take the nearest sample, rounding so */
    INTERPOLATE_CEIL,
    INTERPOLATE_HALF_DOWN,
    INTERPOLATE_HALF_UP,
    INTERPOLATE_LINEAR,
    INTERPOLATE_CUBIC,
} Interpolation;

/* Output sample n lies at (n + shift_out) * down / up - shift_in of the input. */
typedef struct Resize {
    Interpolation interpolation;
    int up, down; /* one of them is 1 */
    int height, width;
    double shift_out, shift_in;
    double cubic_a;
    int cubic_steps;       /* if not 0, positions are rounded to so many steps in a sample */
    bool excludes_outside; /* renormalise at the border, rather than repeat it */
} Resize;

int build_resize(Builder *builder, int input, const Resize *resize);

/* ---- Reading nodes ---- */

static inline bool padding_is_none(Padding padding)
{
    return !padding.top && !padding.left && !padding.bottom && !padding.right;
}

static inline bool padding_equals(Padding a, Padding b)
{
    return a.top == b.top && a.left == b.left && a.bottom == b.bottom && a.right == b.right &&
           a.mode == b.mode;
}

static inline bool padding_adds(Padding padding)
{
    return padding.top > 0 || padding.left > 0 || padding.bottom > 0 || padding.right > 0;
}

static inline bool padding_crops(Padding padding)
{
    return padding.top < 0 || padding.left < 0 || padding.bottom < 0 || padding.right < 0;
}

static inline float activation_scale(const Activation *activation, int channel)
{
    return activation->scale ? activation->scale[channel] : 1;
}

static inline float activation_bias(const Activation *activation, int channel)
{
    return activation->bias ? activation->bias[channel] : 0;
}

static inline bool node_is_affine(const Node *node)
{
    return node->op == OP_ACTIVATION && node->activation.function == FUNCTION_NONE;
}

/* The weights of one output channel. */
static inline int conv_filter_size(const Conv *conv, int inputs)
{
    return inputs / conv->groups * conv->kernel_height * conv->kernel_width;
}

bool floats_are_all(const float *values, int count, float value);

/* Refuses a convolution that passes a limit, before its weights are allocated. */
int builder_check_conv(Builder *builder, const Conv *conv, int inputs, int64_t outputs);
