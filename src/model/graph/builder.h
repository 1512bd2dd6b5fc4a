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
#define MAX_POOL_SIDE 16      /* of a maximum's window */
#define MAX_BLOCK 32
#define MAX_CONV_WEIGHTS (1 << 24)

/* Functions that only exist while building, as parts of GELU and Mish. */
#define FUNCTION_ERF ((Function)(FUNCTION_LAST + 64))
#define FUNCTION_SOFTPLUS ((Function)(FUNCTION_LAST + 65))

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

/* Copies what the outputs need out of the arena. */
int builder_finish(Builder *builder, const GraphOutput *outputs, int output_count, Graph **result);

/* ---- One node each ---- */

int build_input(Builder *builder, int port, VinferType type, int channels, int height, int width);
int build_constant(Builder *builder, float *values, int channels, int height, int width);
int build_conv(Builder *builder, int input, Conv conv, int outputs); /* a stride of 0 means 1 */
int build_transposed_conv(Builder *builder, int input, Conv conv, int outputs, int height,
                          int width);
int build_max_pool(Builder *builder, int input, Conv window);
int build_resize(Builder *builder, int input, const Resize *resize, int height, int width);
int build_broadcast(Builder *builder, int input, int height, int width);
int build_reduce(Builder *builder, int input, Statistic statistic, bool over_rows,
                 bool over_columns);
int build_warp(Builder *builder, int input, int places, Warp warp);
int build_activation(Builder *builder, int input, Activation activation);
int build_plain_binary(Builder *builder, Binary binary, int left, int right);
int build_pad(Builder *builder, int input, Padding padding);
int build_depth_to_space(Builder *builder, int input, int block);
int build_space_to_depth(Builder *builder, int input, int block);

/* Here each source's `input` is a node. The array is rewritten. */
int build_select(Builder *builder, ChannelSource *sources, int channels);

/* `count` channels of `input`: from `first` on, `step` apart. */
int build_channel_range(Builder *builder, int input, int first, int count, int step);

/* Reads channels as rows of `columns`, and gives them column by column. */
int build_transposed_channels(Builder *builder, int input, int columns);

/* The same node on other inputs, which may be in another builder or graph than its own. */
int rebuild_node(Builder *builder, const Node *node, const int *inputs);

/* ---- Pointwise arithmetic ---- */

int build_affine(Builder *builder, int input, double scale, double bias);
int build_function(Builder *builder, int input, Function function);
int build_sloped(Builder *builder, int input, Function function, double slope); /* PRELU, ELU */
int build_clip(Builder *builder, int input, double low, double high);
int build_round(Builder *builder, int input, double low, double high);
int build_reciprocal(Builder *builder, int input);
int build_tanh(Builder *builder, int input); /* also of a softplus */

/* `factor` times the sum over each of so many groups of neighbouring channels. */
int build_channel_sums(Builder *builder, int input, int groups, double factor);
int build_channel_bound(Builder *builder, int input,
                        Binary bound); /* the minimum or maximum of all */

/* Each channel, `times` times in a row. */
int build_repeated_channels(Builder *builder, int input, int times);

/* A picture the size of `like`, with one value for each channel. */
int build_flat(Builder *builder, int like, float *values, int channels);

/* Recognises activations that are spelled as arithmetic on one picture. */
int build_binary(Builder *builder, Binary binary, int left, int right);

/* `above` where `test` is positive, and `below` elsewhere, if that is an activation of `test`. */
int build_choice(Builder *builder, int test, int above, int below);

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
