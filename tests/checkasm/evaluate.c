/* A graph, straight from the definitions in graph.h, a whole picture at a time. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "checkasm.h"

typedef struct Picture {
    const Node *node;
    float *data;
} Picture;

static int fold(int position, int size, PadMode mode)
{
    while (position < 0 || position >= size) {
        if (mode == PAD_ZERO)
            return -1;
        if (mode == PAD_EDGE || size == 1)
            return position < 0 ? 0 : size - 1;
        const int repeat = mode == PAD_SYMMETRIC;
        position = position < 0 ? -position - repeat : 2 * (size - 1) + repeat - position;
    }
    return position;
}

static float sample(const Picture *picture, int c, int y, int x, PadMode mode)
{
    const Node *node = picture->node;
    y = fold(y, node->height, mode);
    x = fold(x, node->width, mode);
    return x < 0 || y < 0 ? 0 : picture->data[((size_t)c * node->height + y) * node->width + x];
}

static float convolve(const Node *node, const Picture *input, int c, int y, int x)
{
    const Conv *conv = &node->conv;
    const int inputs = input->node->channels / conv->groups,
              first = c / (node->channels / conv->groups) * inputs;
    const float *weight =
        conv->weights + (size_t)c * inputs * conv->kernel_height * conv->kernel_width;
    double sum = conv->bias ? conv->bias[c] : 0;
    for (int k = 0; k < inputs; k++)
        for (int i = 0; i < conv->kernel_height; i++)
            for (int j = 0; j < conv->kernel_width; j++)
                sum +=
                    *weight++ * sample(input, first + k,
                                       y * conv->stride - conv->padding.top + i * conv->dilation_y,
                                       x * conv->stride - conv->padding.left + j * conv->dilation_x,
                                       conv->padding.mode);
    return (float)sum;
}

/* The C kernels are the definition of the pointwise operators, so only PReLU and tanh stand here.
 */
static float activate(const Activation *activation, int c, float x)
{
    x = x * (activation->scale ? activation->scale[c] : 1) +
        (activation->bias ? activation->bias[c] : 0);
    if (activation->function == FUNCTION_NONE)
        return x;
    if (activation->function == FUNCTION_ROUND)
        return rintf(fminf(fmaxf(x, activation->low), activation->high));
    if (activation->function == FUNCTION_CLIP)
        return fminf(fmaxf(x, activation->low), activation->high);
    return activation->function == FUNCTION_TANH ? tanhf(x) : x < 0 ? x * activation->slopes[c] : x;
}

static float interpolate(const Picture *input, int c, double y, double x, PadMode mode)
{
    double sum = 0;
    for (int i = (int)floor(y); i <= (int)floor(y) + 1; i++)
        for (int j = (int)floor(x); j <= (int)floor(x) + 1; j++)
            sum += (1 - fabs(y - i)) * (1 - fabs(x - j)) * sample(input, c, i, j, mode);
    return (float)sum;
}

static double warped(const Warp *warp, double place, int size)
{
    return warp->aligns_corners ? (place + 1) / 2 * (size - 1) : ((place + 1) * size - 1) / 2;
}

static float reduce(const Node *node, const Picture *input, int c, int y, int x)
{
    const Node *from = input->node;
    const int rows = from->height / node->height, columns = from->width / node->width;
    double sum = 0, squares = 0, largest = -INFINITY;
    for (int i = 0; i < rows * columns; i++) {
        const double value =
            sample(input, c % from->channels, y + i / columns, x + i % columns, PAD_ZERO);
        sum += value;
        squares += value * value;
        largest = fmax(largest, value);
    }
    const double mean = sum / rows / columns;
    if (node->statistic == STATISTIC_MAX)
        return (float)largest;
    return (float)(c < from->channels ? mean : squares / rows / columns - mean * mean);
}

static float combine(Binary binary, float left, float right)
{
    return binary == BINARY_ADD        ? left + right
           : binary == BINARY_SUBTRACT ? left - right
                                       : left * right;
}

static float value_at(const Picture *pictures, const Node *node, int c, int y, int x)
{
    const Picture *input = &pictures[node->inputs[0]];
    const int b = node->block;
    switch (node->op) {
    case OP_CONV:
        return convolve(node, input, c, y, x);
    case OP_ACTIVATION:
        return activate(&node->activation, c, sample(input, c, y, x, PAD_ZERO));
    case OP_BINARY:
        return combine(node->binary, sample(input, c, y, x, PAD_ZERO),
                       sample(&pictures[node->inputs[1]], c, y, x, PAD_ZERO));
    case OP_SELECT:
        return sample(&pictures[node->inputs[node->sources[c].input]], node->sources[c].channel, y,
                      x, PAD_ZERO);
    case OP_PAD:
        return sample(input, c, y - node->padding.top, x - node->padding.left, node->padding.mode);
    case OP_DEPTH_TO_SPACE:
        return sample(input, (c * b + y % b) * b + x % b, y / b, x / b, PAD_ZERO);
    case OP_SPACE_TO_DEPTH:
        return sample(input, c / (b * b), y * b + c / b % b, x * b + c % b, PAD_ZERO);
    case OP_RESIZE:
        return interpolate(input, c, resize_position(&node->resize.y, y),
                           resize_position(&node->resize.x, x), PAD_EDGE);
    case OP_CONSTANT:
        return node->values[((size_t)y * node->channels + c) * node->width + x];
    case OP_BROADCAST:
        return sample(input, c, y, x, PAD_EDGE);
    case OP_REDUCE:
        return reduce(node, input, c, y, x);
    case OP_WARP:
        return interpolate(
            input, c,
            warped(&node->warp, sample(&pictures[node->inputs[1]], 1, y, x, PAD_ZERO),
                   input->node->height),
            warped(&node->warp, sample(&pictures[node->inputs[1]], 0, y, x, PAD_ZERO),
                   input->node->width),
            node->warp.repeats_edge ? PAD_EDGE : PAD_ZERO);
    default:
        return NAN;
    }
}

float *evaluate(const Graph *graph, const float *input)
{
    Picture *pictures = allocate(graph->node_count, sizeof *pictures);
    for (int n = 0; n < graph->node_count; n++) {
        const Node *node = &graph->nodes[n];
        float *to = allocate(node_size(node), sizeof *to);
        pictures[n] = (Picture){node, to};
        if (n == 0)
            memcpy(to, input, node_size(node) * sizeof *to);
        for (int c = 0; n > 0 && c < node->channels; c++)
            for (int y = 0; y < node->height; y++)
                for (int x = 0; x < node->width; x++)
                    *to++ = value_at(pictures, node, c, y, x);
    }
    for (int n = 0; n + 1 < graph->node_count; n++)
        free(pictures[n].data);
    float *output = pictures[graph->node_count - 1].data;
    free(pictures);
    return output;
}
