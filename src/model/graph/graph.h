/* A picture network at one input size, in a few operators that mean the same for every file format.
 *
 * Every value is a picture with channels: batch and layout are gone, and whatever does not depend
 * on the pixels has been computed. The graph says what to compute, and nothing of how: it keeps
 * real strides and resizes, and each executor rewrites it for its own kernels (see simplify.h). */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include <vinfer/module.h>

typedef enum Operator {
    OP_INPUT,
    OP_CONV,
    OP_ACTIVATION,
    OP_BINARY,
    OP_SELECT,         /* concatenation, slicing, reordering and broadcasting of channels */
    OP_PAD,            /* and cropping */
    OP_DEPTH_TO_SPACE, /* out[c][y * b + i][x * b + j] = in[(c * b + i) * b + j][y][x] */
    OP_SPACE_TO_DEPTH, /* its inverse */
    OP_TRANSPOSED_CONV,
    OP_MAX_POOL,
    OP_RESIZE,
    OP_CONSTANT,
    OP_BROADCAST, /* repeats an input that has only one row, or one column, or both */
    OP_REDUCE,
    OP_WARP,
} Operator;

typedef enum PadMode {
    PAD_ZERO,
    PAD_EDGE,      /* a a | a b c */
    PAD_REFLECT,   /* c b | a b c */
    PAD_SYMMETRIC, /* b a | a b c */
} PadMode;

/* Negative amounts crop. Mirrored padding wider than the picture folds back and forth. */
typedef struct Padding {
    int top, left, bottom, right;
    PadMode mode;
} Padding;

typedef enum Function {
    FUNCTION_NONE,
    FUNCTION_PRELU, /* also ReLU, leaky ReLU and Abs */
    FUNCTION_CLIP,
    FUNCTION_TANH,
    FUNCTION_SIGMOID,
    FUNCTION_SILU,
    FUNCTION_ELU,
    FUNCTION_GELU,
    FUNCTION_SQRT,
    FUNCTION_EXP,
    FUNCTION_ROUND, /* a clip, then to the nearest integer; ties go to the even one */
    FUNCTION_LAST = FUNCTION_ROUND,
} Function;

/* function(x * scale[c] + bias[c]) */
typedef struct Activation {
    float *scale, *bias; /* each NULL or one for each channel */
    Function function;
    float *slopes;   /* PRELU, ELU: the factor below zero, for each channel */
    float low, high; /* CLIP, ROUND; may be infinite */
} Activation;

/* OP_MAX_POOL uses the kernel's size, the stride and the padding. OP_TRANSPOSED_CONV has its
 * weights as [input][output / groups][kernel_height][kernel_width], and the top and left of its
 * padding say where in the full result its own starts. */
typedef struct Conv {
    int kernel_height, kernel_width;
    int dilation_y, dilation_x;
    int stride;
    int groups;
    Padding padding;
    float *weights; /* [output][input / groups][kernel_height][kernel_width] */
    float *bias;    /* NULL or one for each output */
} Conv;

/* Both inputs have the node's shape. */
typedef enum Binary {
    BINARY_ADD,
    BINARY_SUBTRACT,
    BINARY_MULTIPLY,
    BINARY_DIVIDE,
    BINARY_MIN,
    BINARY_MAX,
} Binary;

typedef struct ChannelSource {
    int input; /* index into Node.inputs */
    int channel;
} ChannelSource;

typedef enum Interpolation {
    INTERPOLATE_FLOOR, /* the first four take the nearest sample, rounding so */
    INTERPOLATE_CEIL,
    INTERPOLATE_HALF_DOWN,
    INTERPOLATE_HALF_UP,
    INTERPOLATE_LINEAR,
    INTERPOLATE_CUBIC,
} Interpolation;

/* Output sample n lies at (n + shift_out) * down / up - shift_in of the input. */
typedef struct ResizeAxis {
    double up, down, shift_out, shift_in;
} ResizeAxis;

typedef struct Resize {
    Interpolation interpolation;
    ResizeAxis y, x;
    double cubic_a;
    int cubic_steps;       /* if not 0, positions are rounded to so many steps in a sample */
    bool excludes_outside; /* renormalise at the border, rather than repeat it */
} Resize;

typedef enum Statistic {
    STATISTIC_MEAN,
    STATISTIC_MAX,
    STATISTIC_MOMENTS, /* twice the channels: every mean, and then every variance */
} Statistic;

/* Samples the first input at the places that the second gives: x and y as its two channels, with
 * -1 and 1 for the picture's edges. */
typedef struct Warp {
    bool is_nearest;     /* otherwise bilinear */
    bool aligns_corners; /* an edge is the middle of the outermost pixel, not its far side */
    bool repeats_edge;   /* otherwise there are zeros outside */
} Warp;

typedef struct Node {
    Operator op;
    /* What holds its value exactly: an input's own type, an integer type after rounding, and
     * otherwise f32. An executor may keep any value in f32. */
    VinferType type;
    int channels, height, width; /* of its value; each at least 1 */
    int *inputs;                 /* earlier nodes */
    int input_count;
    union {
        int port; /* OP_INPUT: which of the model's inputs */
        Conv conv;
        Activation activation;
        Binary binary;
        ChannelSource *sources; /* OP_SELECT: one for each channel */
        Padding padding;
        int block; /* OP_DEPTH_TO_SPACE, OP_SPACE_TO_DEPTH */
        Resize resize;
        float *values;       /* OP_CONSTANT: [row][channel][column] */
        Statistic statistic; /* OP_REDUCE: over each axis that it brings down to 1 */
        Warp warp;
    };
} Node;

enum { MAX_GRAPH_OUTPUTS = 32 };

typedef struct GraphOutput {
    int node;
    int port; /* which of the model's outputs */
} GraphOutput;

/* Every node contributes to an output, and the inputs that do come first. The graph owns
 * all that its nodes point to. Immutable once built. */
typedef struct Graph {
    Node *nodes;
    int node_count;
    GraphOutput outputs[MAX_GRAPH_OUTPUTS];
    int output_count;
} Graph;

void graph_free(Graph **graph);

/* Multiply-adds of direct convolution, for each pixel of the first input. */
double graph_cost(const Graph *graph);

/* An array of floats that a node owns. *values may be NULL. */
typedef struct FloatArray {
    float **values;
    size_t count;
} FloatArray;

enum { MAX_FLOAT_ARRAYS = 3 };

/* Gives how many it has listed. `input_channels` are those of the node's first input. */
int node_list_floats(Node *node, int input_channels, FloatArray arrays[MAX_FLOAT_ARRAYS]);

static inline double resize_position(const ResizeAxis *axis, int sample)
{
    return (sample + axis->shift_out) * axis->down / axis->up - axis->shift_in;
}

/* How much an input sample counts for the output sample that lies at `position`. */
double resize_weight(const Resize *resize, double position, int sample);
