/* Finds the form of a model's input: from its declaration, its first convolution, or trial runs. */
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "execute/internal.h"

enum { MAX_CHANNELS = 4, USUAL_SIDE = 64, MAX_DECLARED_SIZE = 1 << 16 };

typedef struct Form {
    Layout layout;
    int channels, width, height; /* VINFER_DYNAMIC while open */
} Form;

static Form declared_form(const VinferTensor *input, Layout layout)
{
    int shape[4];
    for (int axis = 0; axis < 4; axis++)
        shape[axis] =
            input->rank == 4 && input->shape[axis] > 0 ? (int)input->shape[axis] : VINFER_DYNAMIC;
    return layout == LAYOUT_NHWC ? (Form){layout, shape[3], shape[2], shape[1]}
                                 : (Form){layout, shape[1], shape[3], shape[2]};
}

static int check_declaration(const Network *network, VinferError *error)
{
    const VinferTensor *input = &network->declared.input;
    bool plausible = input->rank == 4 || input->rank < 0;
    for (int axis = 0; plausible && axis < input->rank; axis++)
        plausible = input->shape[axis] <= MAX_DECLARED_SIZE;
    if (!plausible)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s: the input '%s' has the shape %s, but a batch of pictures has four "
                           "dimensions, each at most %d",
                           network->info.path, input->name, tensor_shape_text(input).text,
                           MAX_DECLARED_SIZE);
    if (input->type != VINFER_TYPE_F32 && input->type != VINFER_TYPE_F16 &&
        input->type != VINFER_TYPE_F64 && input->type != VINFER_TYPE_U8)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s: the input '%s' has the element type %s, in which no backend is "
                           "given pictures; export the model with an f32, f16 or u8 input",
                           network->info.path, input->name, type_name(input->type));
    return VINFER_OK;
}

static int run_trial(const Network *network, void *context, Form form, int side, VinferError *error)
{
    const VinferTensor *declared = &network->declared.input;
    /* Like a real run, so that what a backend compiles for it may serve again. */
    VinferRun run = {.input = *declared,
                     .exact = network->config.settings->precision == PRECISION_EXACT,
                     .contexts = network->info.contexts};
    picture_shape(&run.input, form.layout, network_declared_batch(network), form.channels,
                  form.width > 0 ? form.width : side, form.height > 0 ? form.height : side);
    if (!(run.input.data = calloc(tensor_elements(&run.input), type_size(run.input.type))))
        return OUT_OF_MEMORY(error);
    const int status = network->backend->run(context, &run, error);
    free(run.input.data);
    if (status < 0)
        error_prepend(error, "with the input %s: ", tensor_shape_text(&run.input).text);
    return status;
}

/* Keeps the forms that run at this size, with 3 channels before 1 where that is open. */
static int try_forms(const Network *network, void *context, Form *forms, int count, int side,
                     VinferError *first_failure)
{
    Form kept[2];
    int kept_count = 0;
    for (int channels = 3; channels > 0 && !kept_count; channels -= 2)
        for (int i = 0; i < count; i++) {
            Form form = forms[i];
            if (form.channels > 0 && channels != 3)
                continue;
            form.channels = form.channels > 0 ? form.channels : channels;
            VinferError failure;
            if (run_trial(network, context, form, side, &failure) >= 0)
                kept[kept_count++] = form;
            else if (!first_failure->message[0])
                *first_failure = failure;
        }
    for (int i = 0; i < kept_count; i++)
        forms[i] = kept[i];
    return kept_count;
}

/* Leaves the one form that runs in forms[0]. */
static int find_by_trial(const Network *network, void *context, Form *forms, int count,
                         VinferError *error)
{
    /* After the first come the sizes that networks are most often fixed at without saying so. */
    static const int sides[] = {USUAL_SIDE, 224, 256, 640, 512, 128, 32, 299, 320, 416};
    const bool sized = forms[0].width > 0 && forms[0].height > 0;
    VinferError failure = {""};
    for (int i = 0; i < (sized ? 1 : COUNT_OF(sides)); i++) {
        const int working = try_forms(network, context, forms, count, sides[i], &failure);
        if (working > 1)
            return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                               "%s does not tell where the channels of its input '%s' are, and "
                               "runs either way; add layout=nchw or layout=nhwc",
                               network->info.path, network->declared.input.name);
        if (!working)
            continue;
        if (i && run_trial(network, context, forms[0], 2 * sides[i], &failure) < 0) {
            forms[0].width = forms[0].width > 0 ? forms[0].width : sides[i];
            forms[0].height = forms[0].height > 0 ? forms[0].height : sides[i];
        }
        return VINFER_OK;
    }
    return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                       "no trial run with 3 channels or 1 worked; %.1800s", failure.message);
}

static bool is_picture_channels(int channels)
{
    return channels == 1 || channels == 3;
}

/* The one or two forms that the options, the declaration and the first convolution allow. */
static int possible_forms(const Network *network, Form forms[2], VinferError *error)
{
    const VinferTensor *input = &network->declared.input;
    Layout inferred =
        network->info.format == VINFER_FORMAT_TORCHSCRIPT ? LAYOUT_NCHW : LAYOUT_UNKNOWN;
    int channels = 0;
    if (network->file.model)
        model_infer_input(network->file.model, network->model_config.input, &inferred, &channels);
    const Layout asked = (Layout)network->config.settings->layout;
    if (asked && inferred && asked != inferred)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s takes its input '%s' %s as %s; leave out the layout option",
                           network->info.path, input->name, tensor_shape_text(input).text,
                           inferred == LAYOUT_NCHW ? "nchw" : "nhwc");

    int count = 0;
    const Layout known = asked ? asked : inferred;
    for (Layout layout = LAYOUT_NCHW; layout <= LAYOUT_NHWC; layout++) {
        Form form = declared_form(input, layout);
        if (form.channels < 0 && channels > 0)
            form.channels = channels;
        if ((!known || layout == known) && form.channels <= MAX_CHANNELS)
            forms[count++] = form;
    }
    if (!count)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s: the input '%s' %s has more channels than a picture, which has 1 "
                           "or 3%s",
                           network->info.path, input->name, tensor_shape_text(input).text,
                           asked ? "; check the layout option" : "");
    if (count == 2 &&
        is_picture_channels(forms[0].channels) != is_picture_channels(forms[1].channels)) {
        forms[0] = forms[is_picture_channels(forms[1].channels)];
        count = 1;
    }
    return count;
}

int network_settle_input(Network *network, VinferError *error)
{
    TRY(check_declaration(network, error));
    Form forms[2];
    const int count = possible_forms(network, forms, error);
    TRY(count);
    if (count > 1 || forms[0].channels < 0) {
        if (network->info.streams_rows)
            return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                               "the input's channels cannot be told");
        void *context;
        TRY(network->backend->open_context(&context, network->model, error));
        const int status = find_by_trial(network, context, forms, count, error);
        network->backend->close_context(context);
        TRY(status);
    }
    network->info.type = network->declared.input.type;
    network->info.layout = forms[0].layout;
    network->info.channels = forms[0].channels;
    network->info.width = forms[0].width;
    network->info.height = forms[0].height;
    return VINFER_OK;
}

int network_check_compiles(Network *network, VinferError *error)
{
    const NetworkInfo *info = &network->info;
    const Form form = {info->layout, info->channels, info->width, info->height};
    void *context;
    TRY(network->backend->open_context(&context, network->model, error));
    const int status = run_trial(network, context, form, USUAL_SIDE, error);
    network->backend->close_context(context);
    /* Any other failure may be due to the size. */
    return status == VINFER_ERROR_UNSUPPORTED ? status : VINFER_OK;
}

int network_declared_batch(const Network *network)
{
    const VinferTensor *input = &network->declared.input;
    return input->rank > 0 && input->shape[0] > 0 ? (int)input->shape[0] : 1;
}

void picture_shape(VinferTensor *tensor, Layout layout, int batch, int channels, int width,
                   int height)
{
    const bool last = layout == LAYOUT_NHWC;
    tensor->rank = 4;
    tensor->shape[0] = batch;
    tensor->shape[1] = last ? height : channels;
    tensor->shape[2] = last ? width : height;
    tensor->shape[3] = last ? channels : width;
}
