/* An input's layout and channels, for models that leave them open. */
#include <string.h>

#include "model/source.h"

#define MAX_STEPS 32 /* between an input and its first convolution */

static const char copies[] = "Identity Cast Convert ReadVariableOp DequantizeLinear FakeQuantize";
static const char keep_channels[] =
    "Add AddV2 BiasAdd Sub Subtract Mul Multiply Div Divide RealDiv Neg Pow Power Clip Clamp "
    "ClipByValue Min Max Minimum Maximum Relu ReLU Pad PadV2 MirrorPad SpaceToBatchND Resize "
    "Upsample Interpolate ResizeBilinear ResizeBicubic ResizeNearestNeighbor QuantizeLinear "
    "BatchNormalization BatchNormInference FusedBatchNorm FusedBatchNormV3 ReverseV2";
static const char keep_layout[] = "Concat ConcatV2 Slice StridedSlice Split SplitV VariadicSplit "
                                  "Gather GatherV2 SpaceToDepth";

static const Constant *constant_input(const Model *model, const SourceNode *node, int index)
{
    for (int step = 0; step < MAX_STEPS; step++, index = 0) {
        if (index >= node->input_count || node->inputs[index].node < 0)
            return NULL;
        node = &model->nodes[node->inputs[index].node];
        if (node->role == ROLE_CONSTANT)
            return node->constant;
        if (!is_one_of(node->op, copies))
            return NULL;
    }
    return NULL;
}

/* The channel axis of a convolution's input, or 0 for another node. */
static int convolution_axis(const Model *model, const SourceNode *node, double *channels)
{
    const bool tensorflow = is_one_of(node->op, "Conv2D DepthwiseConv2dNative");
    if (!tensorflow && !is_one_of(node->op, "Conv QLinearConv ConvInteger Convolution "
                                            "GroupConvolution"))
        return 0;
    const Constant *weights = constant_input(model, node, strcmp(node->op, "QLinearConv") ? 1 : 3);
    *channels = 0;
    if (weights && weights->rank == 5 && !strcmp(node->op, "GroupConvolution"))
        *channels = (double)weights->shape[0] * (double)weights->shape[2];
    else if (weights && weights->rank == 4)
        *channels = (double)weights->shape[tensorflow ? 2 : 1] * source_number(node, "group", 1);
    return tensorflow && !strcmp(source_text(node, "data_format", "NHWC"), "NHWC") ? 3 : 1;
}

static int axis_before_transpose(const Model *model, const SourceNode *node, int axis)
{
    double order[4];
    const Attribute *attribute = source_attribute(node, "perm");
    const Constant *constant = constant_input(model, node, 1);
    if (attribute && attribute->count == 4)
        memcpy(order, attribute->numbers, sizeof order);
    else if (!constant || constant_decode(constant, order, 4, NULL) < 0)
        return 0;
    return order[axis] >= 0 && order[axis] < 4 ? (int)order[axis] : 0;
}

/* Follows a convolution's picture back to `input`. Returns its channel axis there, or 0. */
static int trace(const Model *model, const SourceNode *node, int input, double *channels)
{
    int axis = convolution_axis(model, node, channels);
    for (int step = 0; axis && step < MAX_STEPS; step++) {
        const int index = constant_input(model, node, 0) ? 1 : 0;
        if (index >= node->input_count || node->inputs[index].node < 0)
            return 0;
        if (node->inputs[index].node == input)
            return axis;
        node = &model->nodes[node->inputs[index].node];
        if (!strcmp(node->op, "Transpose"))
            axis = axis_before_transpose(model, node, axis);
        else if (is_one_of(node->op, keep_layout))
            *channels = 0;
        else if (!is_one_of(node->op, keep_channels) && !is_one_of(node->op, copies))
            return 0;
    }
    return 0;
}

static int declared_axis(const VinferTensor *tensor)
{
    if (tensor->rank != 4)
        return 0;
    const bool first = tensor->shape[1] >= 1 && tensor->shape[1] <= 4;
    const bool last = tensor->shape[3] >= 1 && tensor->shape[3] <= 4;
    if (first == last)
        return 0;
    return first ? 1 : 3;
}

void model_infer_input(const Model *model, const char *input, Layout *layout, int *channels)
{
    *layout = LAYOUT_UNKNOWN;
    *channels = 0;
    int index;
    if (source_find_input(model, input, &index, NULL) < 0)
        return;
    const VinferTensor *tensor = &model->inputs.tensors[index];

    int axis = 0;
    double count = 0;
    for (int i = 0; i < model->node_count && !axis; i++)
        axis = trace(model, &model->nodes[i], model->inputs.ports[index].node, &count);
    if (axis != 1 && axis != 3) {
        axis = declared_axis(tensor);
        count = 0;
    }
    if (!axis)
        return;
    if (tensor->rank == 4 && tensor->shape[axis] > 0)
        count = (double)tensor->shape[axis];
    *layout = axis == 1 ? LAYOUT_NCHW : LAYOUT_NHWC;
    *channels = count >= 1 && count <= INT32_MAX ? (int)count : 0;
}
