#include "execute/vulkan/encode.h"

#include <math.h>

#include "base/numbers.h"

/* A tenth of a second or less, on the slowest of each kind that has Vulkan 1.2. */
double watchdog_cost(const PhysicalDevice *device)
{
    return device->info.kind == DEVICE_DISCRETE ? 4e10 : 4e9;
}

Quads encode_view(const StepEncoder *encoder, const GpuView *view)
{
    if (!view->channels)
        return (Quads){0};
    const GpuStorage *storage = &encoder->steps->storages[view->storage];
    const Address start = storage->constant ? encoder->constants + storage->offset
                                            : encoder->buffers[storage->buffer];
    return (Quads){
        .address = start + view->offset * quad_size(storage->is_half),
        .width = view->width,
        .height = view->height,
        .channels = view->channels,
        .x_step = (int)view->x_step,
        .y_step = (int)view->y_step,
        .plane_step = (int)view->plane_step,
        .is_half = storage->is_half,
    };
}

void encode_constants(const GpuSteps *steps, uint8_t *to)
{
    for (int i = 0; i < steps->storage_count; i++) {
        const Node *node = steps->storages[i].constant;
        if (!node)
            continue;
        const float *value = node->values;
        float *quads = (float *)(to + steps->storages[i].offset);
        for (int y = 0; y < node->height; y++)
            for (int c = 0; c < node->channels; c++)
                for (int x = 0; x < node->width; x++)
                    quads[(((size_t)c / 4 * node->height + y) * node->width + x) * 4 + c % 4] =
                        *value++;
    }
}

/* ---- Links ---- */

static int binary_code(const GpuLink *link)
{
    static const int codes[][2] = {
        [BINARY_ADD] = {LINK_ADD, LINK_ADD},
        [BINARY_SUBTRACT] = {LINK_SUBTRACT, LINK_SUBTRACT_FROM},
        [BINARY_MULTIPLY] = {LINK_MULTIPLY, LINK_MULTIPLY},
        [BINARY_DIVIDE] = {LINK_DIVIDE, LINK_DIVIDE_INTO},
        [BINARY_MIN] = {LINK_MIN, LINK_MIN},
        [BINARY_MAX] = {LINK_MAX, LINK_MAX},
    };
    return codes[link->node->binary][link->operand_is_first];
}

/* Gives the link's code. */
static int encode_activation(Script *script, const Node *node, Link *link, VinferError *error)
{
    static const int codes[] = {
        [FUNCTION_NONE] = LINK_IDENTITY,   [FUNCTION_PRELU] = LINK_PRELU,
        [FUNCTION_CLIP] = LINK_CLIP,       [FUNCTION_TANH] = LINK_TANH,
        [FUNCTION_SIGMOID] = LINK_SIGMOID, [FUNCTION_SILU] = LINK_SILU,
        [FUNCTION_ELU] = LINK_ELU,         [FUNCTION_GELU] = LINK_GELU,
        [FUNCTION_SQRT] = LINK_SQRT,       [FUNCTION_EXP] = LINK_EXP,
        [FUNCTION_ROUND] = LINK_ROUND,
    };
    _Static_assert(COUNT_OF(codes) == FUNCTION_LAST + 1, "each function has a link");
    const Activation *activation = &node->activation;
    link->low = activation->low;
    link->high = activation->high;
    TRY(link->table =
            script_reserve(script, sizeof(float[3][4]) * plane_count(node->channels), error));
    float(*table)[3][4] = script_at(script, link->table);
    for (int c = 0; c < node->channels; c++) {
        table[c / 4][0][c % 4] = activation->scale ? activation->scale[c] : 1;
        table[c / 4][1][c % 4] = activation->bias ? activation->bias[c] : 0;
        table[c / 4][2][c % 4] = activation->slopes ? activation->slopes[c] : 0;
    }
    return codes[activation->function] + (activation->scale || activation->bias ? LINK_AFFINE : 0);
}

/* ---- Tables, as shaders/sample.comp describes them ---- */

static int encode_select(Script *script, const StepEncoder *encoder, const GpuStep *step,
                         StepParameters *parameters, VinferError *error)
{
    const Node *node = &step->node;
    const int planes = plane_count(node->channels);
    TRY(parameters->weights = script_reserve(script, sizeof(Quads) * node->input_count, error));
    TRY(parameters->table = script_reserve(script, sizeof(int[2][4]) * planes, error));
    Quads *inputs = script_at(script, parameters->weights);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = encode_view(encoder, &step->inputs[i]);
    int(*table)[2][4] = script_at(script, parameters->table);
    for (int c = 0; c < node->channels; c++) {
        table[c / 4][0][c % 4] = node->sources[c].input;
        table[c / 4][1][c % 4] = node->sources[c].channel;
    }
    return SAMPLE_SELECT;
}

typedef struct ResizeTaps {
    int places[4];
    float weights[4];
} ResizeTaps;

static ResizeTaps resize_taps(const Resize *resize, double position, int count, int size)
{
    int first = (int)floor(position) - (count == 4);
    first += count == 1 && resize_weight(resize, position, first) == 0;
    ResizeTaps taps = {0};
    const bool excludes = count == 4 && resize->excludes_outside;
    double weights[4], total = 0;
    for (int i = 0; i < count; i++) {
        taps.places[i] = clamp_int(first + i, 0, size - 1);
        weights[i] = excludes && taps.places[i] != first + i
                         ? 0
                         : resize_weight(resize, position, first + i);
        total += weights[i];
    }
    for (int i = 0; i < count; i++)
        taps.weights[i] = count == 1 ? 1 : (float)(excludes ? weights[i] / total : weights[i]);
    return taps;
}

static int encode_resize(Script *script, const GpuStep *step, StepParameters *parameters,
                         VinferError *error)
{
    const Node *node = &step->node;
    const Resize *resize = &node->resize;
    const int count = parameters->kernel_width = resize->interpolation == INTERPOLATE_CUBIC    ? 4
                                                 : resize->interpolation == INTERPOLATE_LINEAR ? 2
                                                                                               : 1;
    TRY(parameters->table =
            script_reserve(script, sizeof(ResizeTaps) * (node->width + node->height), error));
    ResizeTaps *taps = script_at(script, parameters->table);
    for (int x = 0; x < node->width; x++)
        *taps++ = resize_taps(resize, resize_position(&resize->x, x), count, step->inputs->width);
    for (int y = 0; y < node->height; y++)
        *taps++ = resize_taps(resize, resize_position(&resize->y, y), count, step->inputs->height);
    return SAMPLE_RESIZE;
}

static void encode_padding(const Padding *padding, StepParameters *parameters)
{
    parameters->left = padding->left;
    parameters->top = padding->top;
    parameters->border = border_code(padding->mode);
}

/* Gives the kind of sampling. */
static int encode_sampling(Script *script, const StepEncoder *encoder, const GpuStep *step,
                           StepParameters *parameters, VinferError *error)
{
    const Node *node = &step->node;
    switch (node->op) {
    case OP_SELECT:
        return encode_select(script, encoder, step, parameters, error);
    case OP_RESIZE:
        return encode_resize(script, step, parameters, error);
    case OP_PAD:
        encode_padding(&node->padding, parameters);
        return SAMPLE_PAD;
    case OP_DEPTH_TO_SPACE:
    case OP_SPACE_TO_DEPTH:
        parameters->block = node->block;
        return node->op == OP_DEPTH_TO_SPACE ? SAMPLE_DEPTH_TO_SPACE : SAMPLE_SPACE_TO_DEPTH;
    case OP_MAX_POOL:
        encode_padding(&node->conv.padding, parameters);
        parameters->kernel_width = node->conv.kernel_width;
        parameters->kernel_height = node->conv.kernel_height;
        parameters->stride = node->conv.stride;
        return SAMPLE_MAX_POOL;
    case OP_WARP:
        parameters->flags = (node->warp.is_nearest ? WARP_IS_NEAREST : 0) |
                            (node->warp.aligns_corners ? WARP_ALIGNS_CORNERS : 0) |
                            (node->warp.repeats_edge ? WARP_REPEATS_EDGE : 0);
        return SAMPLE_WARP;
    default:
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED, "operator %d has no shader", node->op);
    }
}

/* ---- Steps ---- */

static Dispatch encode_reduction(const GpuStep *step, StepParameters *parameters)
{
    static const int kinds[] = {[STATISTIC_MEAN] = REDUCE_MEAN,
                                [STATISTIC_MAX] = REDUCE_MAX,
                                [STATISTIC_MOMENTS] = REDUCE_VARIANCE};
    const GpuView *from = step->inputs;
    const bool along_rows = step->node.height == from->height && step->node.width == 1;
    parameters->flags = along_rows ? REDUCE_ALONG_ROWS : 0;
    Dispatch dispatch = plain_dispatch(SHADER_REDUCE, kinds[step->node.statistic], from->width,
                                       from->height, plane_count(from->channels));
    dispatch.groups[0] = 1;
    dispatch.groups[1] = along_rows ? from->height : from->width;
    return dispatch;
}

static int encode_step(Script *script, const StepEncoder *encoder, const GpuStep *step,
                       VinferError *error)
{
    const Node *node = &step->node;
    StepParameters parameters = {
        .from = encode_view(encoder, &step->inputs[0]),
        .second = encode_view(encoder, &step->inputs[node->input_count - 1]),
        .to = encode_view(encoder, &step->result),
    };
    Dispatch dispatch;
    if (node->op == OP_CONV || node->op == OP_TRANSPOSED_CONV) {
        TRY(convolution_encode(script, step, encoder->device, encoder->path, &dispatch, &parameters,
                               error));
    } else if (node->op == OP_REDUCE) {
        dispatch = encode_reduction(step, &parameters);
    } else {
        const int kind = encode_sampling(script, encoder, step, &parameters, error);
        TRY(kind);
        dispatch = plain_dispatch(SHADER_SAMPLE, kind, node->width, node->height,
                                  plane_count(node->channels));
    }
    for (int i = 0; i < step->link_count; i++) {
        const GpuLink *link = &step->links[i];
        parameters.links[i].operand = encode_view(encoder, &link->operand);
        TRY(dispatch.variant.constants[CONSTANT_LINKS + i] =
                link->node->op == OP_BINARY
                    ? binary_code(link)
                    : encode_activation(script, link->node, &parameters.links[i], error));
    }
    dispatch.waits = step->waits;
    return script_add(script, dispatch, &parameters, sizeof parameters,
                      watchdog_cost(encoder->device), error);
}

int encode_steps(Script *script, const StepEncoder *encoder, VinferError *error)
{
    for (int i = 0; i < encoder->steps->step_count; i++)
        TRY(encode_step(script, encoder, &encoder->steps->steps[i], error));
    return VINFER_OK;
}
