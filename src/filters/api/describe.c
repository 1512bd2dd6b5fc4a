/* The public description of an open filter's signature. */
#include "base/error.h"
#include "base/numbers.h"
#include "filters/api/instance.h"
#include "signature/reach.h"

static const char *const role_names[] = {
    [INPUT_UNEXPLAINED] = "other", [INPUT_FRAMES] = "frames",     [INPUT_STRENGTH] = "strength",
    [INPUT_TIME] = "time",         [INPUT_CONSTANT] = "constant", [INPUT_DOWNSAMPLE] = "downsample",
    [INPUT_STATE] = "state",
};

static const char *const extra_names[] = {
    [EXTRA_STRENGTH] = "strength",
    [EXTRA_TIME] = "time",
    [EXTRA_TIME_AND_GRID] = "time and grid",
};

static void describe_ports(VinferFilter *instance)
{
    const Signature *signature = &instance->filter.signature;
    const VinferTensor *outputs = network_info(signature->network)->outputs;
    for (int i = 0; i < signature->input_count; i++) {
        const ModelInput *input = &signature->inputs[i];
        const bool holds_frames = input->role == INPUT_FRAMES;
        instance->roles[i] = (VinferInputRole){
            .name = input->declared.name,
            .role = role_names[input->role],
            .first_frame = input->first_frame,
            .frame_count = input->frame_count,
            .extra = holds_frames ? extra_names[signature->extra] : NULL,
            .output = input->role == INPUT_STATE ? outputs[input->output].name : NULL,
        };
    }
    instance->signature = (VinferSignature){
        .inputs = instance->roles,
        .input_count = signature->input_count,
        .layout = signature->layout == LAYOUT_NHWC ? "nhwc" : "nchw",
        .channels = signature->channels,
        .frames = signature->frames,
        .lookahead = signature->lookahead,
        .output = signature->config.purpose == PURPOSE_ANALYSIS
                      ? NULL
                      : outputs[signature->picture_output].name,
    };
}

/* The larger of the two axes' margins, or -1. */
static int measure_reach(const Signature *signature, int *margin, VinferError *error)
{
    Runner runner = {.signature = signature, .exact = true, .factor = signature->factor};
    TRY(network_open_trial(&runner.context, signature->network, error));
    int status = VINFER_OK;
    *margin = 0;
    for (int axis = 0; axis < AXES && status >= 0 && *margin >= 0; axis++) {
        Reach reach;
        if ((status = reach_measure(&reach, axis, signature->geometry.proven[axis], &runner,
                                    error)) >= 0)
            *margin = reach.unbounded ? -1 : max_int(*margin, reach.margin);
    }
    runner_free(&runner);
    network_close_context(&runner.context);
    return status;
}

static int describe_pictures(VinferSignature *described, const Signature *signature,
                             VinferError *error)
{
    const Geometry *geometry = &signature->geometry;
    described->output_channels = geometry->form.shape.channels;
    described->input_white = encode_pixel(&signature->input_encoding, 0, 255);
    described->output_white = encode_pixel(&signature->output_encoding, 0, 255);
    described->gives_logits = signature->mask_is_logits;
    described->size_multiple = geometry->multiple;
    for (int axis = 0; axis < AXES; axis++) {
        const Scaling scaling = geometry->scaling[axis];
        described->scale[axis] = (double)scaling.num / scaling.den;
        described->border[axis] = scaling.shaved;
        described->fixed_size[axis] = geometry->fixed[axis] ? geometry->proven[axis] : 0;
        if (!geometry->fixed[axis])
            described->size_remainder = geometry->proven[axis] % geometry->multiple;
    }
    described->reach = -1;
    if (signature->config.purpose == PURPOSE_MATTE) /* it is never cut into tiles */
        return VINFER_OK;
    return measure_reach(signature, &described->reach, error);
}

int vinfer_filter_signature(VinferFilter *filter, const VinferSignature **signature,
                            VinferError *error)
{
    TRY(instance_check_open(filter, error));
    const Signature *inner = &filter->filter.signature;
    if (!signature || (inner->config.purpose != PURPOSE_ANALYSIS && !inner->is_complete))
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "vinfer_filter_signature needs a place for its result, and a filter "
                           "that has been configured or sent a frame");
    describe_ports(filter);
    *signature = &filter->signature;
    return inner->is_complete ? describe_pictures(&filter->signature, inner, error) : VINFER_OK;
}
