#include "filters/analysis/side_inputs.h"

#include "base/error.h"
#include "signature/names.h"

typedef enum SideInput {
    SIDE_NONE,         /* the picture, or an input that nothing explains */
    SIDE_WIDTH_HEIGHT, /* orig_target_sizes of RT-DETR, D-FINE and DEIM */
    SIDE_HEIGHT_WIDTH, /* PaddleDetection's im_shape */
    SIDE_SCALE,        /* its scale_factor: ones */
    SIDE_MASK,         /* DETR's pixel_mask: ones, since no pixel is padding */
} SideInput;

static SideInput kind_of(const ModelInput *input)
{
    const VinferTensor *tensor = &input->declared;
    if (input->role != INPUT_UNEXPLAINED || !type_size(tensor->type))
        return SIDE_NONE;
    if (tensor->rank == 3 && name_has_word(tensor->name, "mask"))
        return SIDE_MASK;
    if (tensor->rank < 1 || tensor->rank > 2 || (tensor->rank == 2 && tensor->shape[0] > 1))
        return SIDE_NONE;
    const int64_t length = tensor->shape[tensor->rank - 1];
    if (length != 2 && length != VINFER_DYNAMIC)
        return SIDE_NONE;
    if (name_has_word(tensor->name, "scale"))
        return SIDE_SCALE;
    if (name_has_word(tensor->name, "shape"))
        return SIDE_HEIGHT_WIDTH;
    return name_has_word(tensor->name, "size sizes") ? SIDE_WIDTH_HEIGHT : SIDE_NONE;
}

int side_inputs_check(const Signature *signature, VinferError *error)
{
    Signature rest = *signature;
    for (int i = 0; i < rest.input_count; i++)
        if (kind_of(&rest.inputs[i]))
            rest.inputs[i].role = INPUT_CONSTANT;
    return signature_check_explained(&rest, error);
}

bool side_inputs_have_size(const Signature *signature)
{
    for (int i = 0; i < signature->input_count; i++)
        if (kind_of(&signature->inputs[i]) && kind_of(&signature->inputs[i]) != SIDE_MASK)
            return true;
    return false;
}

int side_inputs_prepare(const Signature *signature, NetworkContext *context, int count, int width,
                        int height, VinferTensor **inputs, VinferError *error)
{
    Ports ports;
    signature_ports(signature, width, height, &ports);
    for (int i = 0; i < signature->input_count; i++) {
        const SideInput kind = kind_of(&signature->inputs[i]);
        const int64_t *declared = signature->inputs[i].declared.shape;
        VinferTensor *tensor = &ports.inputs[i].tensor;
        if (kind == SIDE_MASK) {
            tensor->shape[1] = declared[1] > 0 ? declared[1] : height;
            tensor->shape[2] = declared[2] > 0 ? declared[2] : width;
        } else if (kind) {
            tensor->shape[tensor->rank - 1] = 2;
            ports.inputs[i].is_constant = kind == SIDE_SCALE;
        }
    }
    TRY(network_inputs(context, &ports, count, inputs, error));
    const float sides[] = {(float)width, (float)height, (float)width};
    for (int i = 0; i < signature->input_count; i++) {
        const SideInput kind = kind_of(&signature->inputs[i]);
        const VinferTensor *tensor = &(*inputs)[i];
        if (kind != SIDE_WIDTH_HEIGHT && kind != SIDE_HEIGHT_WIDTH)
            continue;
        for (int item = 0; item < count; item++)
            elements_from_float((uint8_t *)tensor->data + type_size(tensor->type) * 2 * item,
                                tensor->type, sides + (kind == SIDE_HEIGHT_WIDTH), 2);
    }
    return VINFER_OK;
}
