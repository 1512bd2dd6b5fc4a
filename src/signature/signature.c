#include "signature/signature.h"

#include <math.h>

#include "base/error.h"
#include "base/numbers.h"
#include "signature/runner.h"
#include "signature/steps.h"

float downsample_ratio(int width, int height)
{
    return fminf(1, 512.0f / (float)max_int(width, height));
}

static int64_t side_of(const ModelInput *input, int64_t declared, int declared_picture, int picture)
{
    /* Where a runtime reshapes a model of fixed size, what had the picture's size follows it. */
    if (input->role == INPUT_FRAMES || (declared > 1 && declared == declared_picture))
        return picture;
    if (declared > 0)
        return declared;
    if (input->role != INPUT_STATE)
        return picture;
    return input->size.num ? scaled_position(input->size, picture) : 1;
}

static VinferTensor shape_input(const Signature *signature, const ModelInput *input, int width,
                                int height)
{
    VinferTensor tensor = input->declared;
    const int rank = tensor.rank;
    if (rank >= 4) {
        const bool last = signature->layout == LAYOUT_NHWC;
        int64_t *size = &tensor.shape[rank - (last ? 3 : 2)];
        size[0] = side_of(input, size[0], signature->height, height);
        size[1] = side_of(input, size[1], signature->width, width);
        tensor.shape[0] = 1;
        if (rank == 4 && input->channels)
            tensor.shape[last ? 3 : 1] = input->channels;
    }
    for (int axis = 0; axis < rank; axis++)
        if (tensor.shape[axis] < 1)
            tensor.shape[axis] = 1;
    return tensor;
}

void signature_ports(const Signature *signature, int width, int height, Ports *ports)
{
    ports->input_count = signature->input_count;
    ports->output_count = 0;
    for (int i = 0; i < signature->input_count; i++) {
        const ModelInput *input = &signature->inputs[i];
        const float values[] = {
            [INPUT_UNEXPLAINED] = 1,
            [INPUT_STRENGTH] = signature->config.picture->strength / 255,
            [INPUT_CONSTANT] = input->value,
            [INPUT_DOWNSAMPLE] = downsample_ratio(width, height),
            [INPUT_STATE] = 0,
        };
        const VinferTensor tensor = shape_input(signature, input, width, height);
        const bool varies =
            input->role == INPUT_FRAMES || input->role == INPUT_TIME || input->role == INPUT_STATE;
        /* A plane of one value is read by rows like a picture, since it is convolved like one. */
        const bool is_plane =
            tensor.rank >= 4 && tensor_elements(&tensor) > 1 && input->role != INPUT_UNEXPLAINED;
        ports->inputs[i] = (Port){
            .tensor = tensor,
            .layout = input->declared.rank >= 4 ? signature->layout : LAYOUT_NCHW,
            .is_constant = !varies && !is_plane,
            .value = values[input->role],
        };
    }
}

int measure_at(const Signature *signature, NetworkContext *context, int side, Ports *ports,
               Measurement *measurement, VinferError *error)
{
    signature_ports(signature, signature->width > 0 ? signature->width : side,
                    signature->height > 0 ? signature->height : side, ports);
    /* Like a real run, so that what a backend compiles for it may serve again. */
    const bool exact = signature->config.base->precision == PRECISION_EXACT;
    return network_measure(context, ports, exact, measurement, error);
}

/* Finds out whether the executor has every operator, while another can still be chosen. */
static int check_operators(const Signature *signature, NetworkContext *context, VinferError *error)
{
    /* A multiple of every usual block size. Some models need one more than such a multiple. */
    enum { MEASURED_SIDE = 192, RUN_SIDE = 64 };
    const NetworkInfo *info = network_info(signature->network);
    Ports ports;
    Measurement measurement;
    const int status = measure_at(signature, context, info->measures ? MEASURED_SIDE : RUN_SIDE,
                                  &ports, &measurement, error);
    if (status != VINFER_ERROR_INVALID)
        return status;
    VinferError ignored;
    if (!info->measures ||
        measure_at(signature, context, MEASURED_SIDE + 1, &ports, &measurement, &ignored) >= 0)
        return VINFER_OK;
    return VINFER_ERROR_UNSUPPORTED;
}

int signature_read(Signature *signature, const SignatureConfig *config, Network *network,
                   VinferError *error)
{
    const NetworkInfo *info = network_info(network);
    *signature = (Signature){.config = *config, .network = network, .path = info->path};
    TRY(roles_assign(signature, error));
    if (config->purpose != PURPOSE_ANALYSIS)
        TRY(signature_check_explained(signature, error));
    TRY(form_find(signature, error));
    TRY(state_sizes_find(signature, error));
    TRY(frames_divide(signature, error));
    if (!info->measures && !info->refuses_late)
        return VINFER_OK;
    NetworkContext *context;
    TRY(network_open_trial(&context, network, error));
    const int status = check_operators(signature, context, error);
    network_close_context(&context);
    return status;
}

int signature_check_explained(const Signature *signature, VinferError *error)
{
    for (int i = 0; i < signature->input_count; i++) {
        const VinferTensor *input = &signature->inputs[i].declared;
        if (signature->inputs[i].role != INPUT_UNEXPLAINED)
            continue;
        vinfer_describe(error, "%s: nothing says what the input '%s' %s %s should get",
                        signature->path, input->name, type_name(input->type),
                        tensor_shape_text(input).text);
        if (signature->config.purpose == PURPOSE_ANALYSIS)
            error_append(error, "; export the model with the picture as its only input");
        else
            error_append(error,
                         "; add feed='%s=VALUE' for a constant, or state='%s=OUTPUT' for an output "
                         "that comes back",
                         input->name, input->name);
        if (network_info(signature->network)->format == VINFER_FORMAT_TENSORFLOW)
            error_append(error, "; or, if only training reads it, add input=%s",
                         signature->inputs[signature->picture_input].declared.name);
        return VINFER_ERROR_INVALID;
    }
    return VINFER_OK;
}

int signature_complete(Signature *signature, Runner *runner, const int frame[AXES],
                       bool is_residual, VinferError *error)
{
    if (signature->is_complete)
        return VINFER_OK;
    TRY(geometry_find(&signature->geometry, runner, frame, error));
    signature->factor = runner->factor;
    range_assume(signature);
    if (!is_residual)
        TRY(range_find(signature, runner, error));
    signature->is_complete = true;
    return VINFER_OK;
}
