/* A picture network at one input size, in the few operators that the engine runs.
 *
 * Every value is a picture of f32 channels: batch and layout are gone, constants are folded into
 * the nodes, and each file format's spellings have become these. */
#pragma once

#include <stddef.h>

#include <vinfer/vinfer.h>

typedef enum Operator {
    OP_INPUT,
    OP_CONV,
    OP_ACTIVATION,
    OP_BINARY,
    OP_SELECT,         /* concatenation, slicing, reordering and broadcasting of channels */
    OP_PAD,            /* and cropping */
    OP_DEPTH_TO_SPACE, /* out[c][y * b + i][x * b + j] = in[(c * b + i) * b + j][y][x] */
    OP_SPACE_TO_DEPTH, /* its inverse */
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
} Function;

/* function(x * scale[c] + bias[c]) */
typedef struct Activation {
    float *scale, *bias; /* each NULL or one for each channel */
    Function function;
    float *slopes;   /* PRELU, ELU: the factor below zero, for each channel */
    float low, high; /* CLIP; may be infinite */
} Activation;

/* Stride 1. */
typedef struct Conv {
    int kernel_height, kernel_width;
    int dilation_y, dilation_x;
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

typedef struct Node {
    Operator op;
    int channels, height, width; /* of its value; each at least 1 */
    int *inputs;                 /* earlier nodes */
    int input_count;
    union {
        Conv conv;
        Activation activation;
        Binary binary;
        ChannelSource *sources; /* OP_SELECT: one for each channel */
        Padding padding;
        int block; /* OP_DEPTH_TO_SPACE, OP_SPACE_TO_DEPTH */
    };
} Node;

/* The first node is the only input and the last is the output, to which every node contributes.
 * The graph owns all that its nodes point to. Immutable once built. */
typedef struct Graph {
    Node *nodes;
    int node_count;
} Graph;

void graph_free(Graph **graph);

/* Multiply-adds of direct convolution, for each pixel of the input. */
double graph_cost(const Graph *graph);
