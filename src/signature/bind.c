/* Measures a model at one size, and fixes the shapes and levels of its ports for the runs. */
#include <math.h>

#include "base/error.h"
#include "base/numbers.h"
#include "signature/runner.h"

/* ---- The output's form ---- */

static bool is_frame_channels(const Signature *signature, int64_t channels)
{
    if (signature->config.picture->planes == PLANES_YUV420)
        return channels == MAX_FRAME_CHANNELS;
    return channels == 1 || channels == (signature->config.purpose == PURPOSE_MATTE ? 2 : 3);
}

/* Some models give back the whole window. */
static bool is_window_channels(const Signature *signature, int64_t channels)
{
    return signature->frames > 1 && channels == (int64_t)signature->frames * signature->channels &&
           signature->config.purpose == PURPOSE_PICTURE;
}

static int read_form(const Signature *signature, Port output, OutputForm *form, VinferError *error)
{
    /* Dimensions of 1 may have been dropped: the batch, and a lone channel. */
    const VinferTensor *tensor = &output.tensor;
    bool valid = tensor->rank >= 2;
    for (int axis = 0; axis < tensor->rank; axis++)
        valid &= tensor->shape[axis] >= 1 && tensor->shape[axis] <= INT32_MAX;
    valid &= tensor->rank < 4 || tensor->shape[0] == 1;
    if (valid && !output.layout && !(output.layout = form->layout)) {
        output.layout = LAYOUT_NCHW;
        const int channels = port_shape(&output).channels;
        if (!is_frame_channels(signature, channels) && !is_window_channels(signature, channels))
            output.layout = LAYOUT_NHWC;
    }
    if (valid) {
        *form = (OutputForm){port_shape(&output), 1, tensor->type, output.layout};
        if (is_window_channels(signature, form->shape.channels)) {
            form->frames = signature->frames;
            form->shape.channels = signature->channels;
        }
        if (is_frame_channels(signature, form->shape.channels))
            return VINFER_OK;
    }
    const bool is_matte = signature->config.purpose == PURPOSE_MATTE;
    return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                       "%s: the output '%s' is %s %s, which is not %s; choose another with "
                       "output=, or use %s",
                       signature->path, tensor->name ? tensor->name : "", type_name(tensor->type),
                       tensor_shape_text(tensor).text,
                       is_matte                            ? "a mask of 1 or 2 channels"
                       : signature->config.picture->planes ? "the 6 planes of 4:2:0"
                                                           : "a picture of 1 or 3 channels",
                       is_matte ? "dnn_processing"
                                : "dnn_detect or dnn_classify, or dnn_matte for a mask");
}

int runner_try(Runner *runner, int width, int height, OutputForm *form, VinferError *error)
{
    const Signature *signature = runner->signature;
    Ports ports;
    Measurement measurement;
    signature_ports(signature, width, height, &ports);
    const int status = network_measure(runner->context, &ports, runner->exact, &measurement, error);
    runner->refused = status >= 0 || measurement.refused;
    TRY(status);
    TRY(read_form(signature, ports.outputs[signature->picture_output], form, error));
    if (runner->factor) {
        form->shape.width = width * runner->factor;
        form->shape.height = height * runner->factor;
    }
    return VINFER_OK;
}

/* ---- Binding ---- */

static Port port_of_form(const OutputForm *form)
{
    const PictureShape shape = form->shape;
    const int channels = shape.channels * form->frames;
    return (Port){.tensor = form->layout == LAYOUT_NHWC
                                ? (VinferTensor){NULL,
                                                 form->type,
                                                 4,
                                                 {1, shape.height, shape.width, channels},
                                                 NULL}
                                : (VinferTensor){NULL,
                                                 form->type,
                                                 4,
                                                 {1, channels, shape.height, shape.width},
                                                 NULL},
                  .layout = form->layout};
}

/* The levels of black and white, over all of a tensor's channels. */
static void set_levels(Port *port, const Encoding *encoding)
{
    port->black = INFINITY;
    port->white = -INFINITY;
    for (int c = 0; c < encoding->channels; c++)
        for (int pixel = 0; pixel <= 255; pixel += 255) {
            port->black = fminf(port->black, encode_pixel(encoding, c, (float)pixel));
            port->white = fmaxf(port->white, encode_pixel(encoding, c, (float)pixel));
        }
}

static int check_promise(const Signature *signature, const Ports *ports, const OutputForm *form,
                         VinferError *error)
{
    OutputForm got = *form;
    TRY(read_form(signature, ports->outputs[signature->picture_output], &got, error));
    if (got.shape.width == form->shape.width && got.shape.height == form->shape.height &&
        got.shape.channels == form->shape.channels)
        return VINFER_OK;
    const PictureShape input = port_shape(&ports->inputs[signature->picture_input]);
    return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                       "%s: the model gave %dx%d for a picture of %dx%d, where trials at other "
                       "sizes promised %dx%d; scale or pad the video to a size it was made for",
                       signature->path, got.shape.width, got.shape.height, input.width,
                       input.height, form->shape.width, form->shape.height);
}

/* Zeros of a state's full size mean what one pixel of zeros does, so every run has the same shapes:
 * those in which the model gives its state back. */
static int carry_state(Runner *runner, Ports *ports, Measurement *measurement, VinferError *error)
{
    const Signature *signature = runner->signature;
    TRY(network_measure(runner->context, ports, runner->exact, measurement, error));
    for (int i = 0; i < signature->input_count; i++) {
        if (signature->inputs[i].role != INPUT_STATE)
            continue;
        VinferTensor *input = &ports->inputs[i].tensor;
        const VinferTensor *output = &ports->outputs[signature->inputs[i].output].tensor;
        if (output->rank != input->rank)
            return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                               "%s: the output '%s' %s cannot be the input '%s' %s; name the right "
                               "pairs with state='INPUT=OUTPUT'",
                               signature->path, output->name, tensor_shape_text(output).text,
                               input->name, tensor_shape_text(input).text);
        for (int axis = 0; axis < input->rank; axis++)
            input->shape[axis] = output->shape[axis];
    }
    return VINFER_OK;
}

static int bind_pass(Runner *runner, Call *call, int pass, const OutputForm *form,
                     const int frame[AXES], VinferError *error)
{
    const Signature *signature = runner->signature;
    const NetworkInfo *info = network_info(signature->network);
    Ports *ports = &call->passes[pass];
    signature_ports(signature, call->width << pass, call->height << pass, ports);
    for (int i = 0; i < signature->input_count; i++) {
        if (signature->inputs[i].role == INPUT_FRAMES && !runner->unbounded && frame)
            set_levels(&ports->inputs[i], &signature->input_encoding);
        if (signature->inputs[i].role == INPUT_DOWNSAMPLE && frame)
            ports->inputs[i].value = downsample_ratio(frame[AXIS_X], frame[AXIS_Y]);
    }
    Measurement measurement = {0};
    const bool has_state = signature->has_state && frame;
    if (has_state)
        TRY(carry_state(runner, ports, &measurement, error));
    if (info->measures) {
        TRY(network_measure(runner->context, ports, runner->exact, &measurement, error));
        TRY(check_promise(signature, ports, form, error));
    }
    call->job_bytes += measurement.job_bytes;
    call->device_share += measurement.device_share;

    /* Only the picture and the state are wanted. */
    bool is_wanted[MAX_PORTS] = {0};
    ports->output_count = min_int(info->output_count, MAX_PORTS);
    for (int i = 0; has_state && i < signature->input_count; i++) {
        Port *output = &ports->outputs[signature->inputs[i].output];
        if (signature->inputs[i].role != INPUT_STATE)
            continue;
        is_wanted[signature->inputs[i].output] = true;
        output->layout = output->layout ? output->layout : ports->inputs[i].layout;
    }
    Port *picture = &ports->outputs[signature->picture_output];
    if (!info->measures)
        *picture = port_of_form(form);
    if (frame)
        set_levels(picture, &signature->output_encoding);
    for (int i = 0; i < ports->output_count; i++)
        if (!is_wanted[i] && i != signature->picture_output)
            ports->outputs[i].layout = LAYOUT_UNKNOWN;
    return VINFER_OK;
}

int runner_bind(Runner *runner, Call *call, int width, int height, const OutputForm *form,
                const int frame[AXES], VinferError *error)
{
    *call = (Call){.width = width, .height = height, .form = *form};
    if (!runner->factor)
        return bind_pass(runner, call, 0, form, frame, error);
    OutputForm doubled = *form;
    for (int pass = 0; pass < 2; pass++) {
        doubled.shape = (PictureShape){1, 2 * width << pass, 2 * height << pass};
        TRY(bind_pass(runner, call, pass, &doubled, frame, error));
    }
    return VINFER_OK;
}

int64_t runner_state_bytes(const Signature *signature, const Call *call)
{
    int64_t bytes = 0;
    for (int i = 0; i < signature->input_count; i++)
        if (signature->inputs[i].role == INPUT_STATE)
            bytes += state_bytes(port_shape(&call->passes[0].inputs[i]));
    return bytes;
}

int runner_create_state(const Signature *signature, const Call *call, State *state,
                        VinferError *error)
{
    for (int i = 0; i < signature->input_count; i++)
        if (signature->inputs[i].role == INPUT_STATE)
            TRY(state_add(state, i, port_shape(&call->passes[0].inputs[i]), error));
    return VINFER_OK;
}
