/* Finds the form of the picture input: from its declaration, its first convolution, or trials. */
#include "base/error.h"
#include "base/numbers.h"
#include "signature/steps.h"

enum { USUAL_SIDE = 64, MAX_DECLARED_SIZE = 1 << 16 };

typedef struct InputForm {
    Layout layout;
    int channels, width, height; /* VINFER_DYNAMIC while open */
} InputForm;

static bool is_colour_count(int64_t channels)
{
    return channels == 1 || channels == 3;
}

static int length_of(const VinferTensor *input, int from_end)
{
    const int64_t length = input->rank >= 4 ? input->shape[input->rank - from_end] : 0;
    return length > 0 && length <= MAX_DECLARED_SIZE ? (int)length : VINFER_DYNAMIC;
}

static InputForm declared_form(const VinferTensor *input, Layout layout)
{
    const int first = length_of(input, 3), middle = length_of(input, 2), last = length_of(input, 1);
    return layout == LAYOUT_NHWC ? (InputForm){layout, last, middle, first}
                                 : (InputForm){layout, first, last, middle};
}

/* For a tensor of more channels than one picture has: they are on the only axis of the two whose
 * length is stated, or on the shorter. */
static Layout layout_of_wide(const VinferTensor *input)
{
    const int first = length_of(input, 3), middle = length_of(input, 2), last = length_of(input, 1);
    if (middle < 0 && (first < 0) != (last < 0))
        return last < 0 ? LAYOUT_NCHW : LAYOUT_NHWC;
    if (first < 0 || last < 0 || first == last ||
        (input->rank == 4 && max_int(first, last) <= MAX_PLAIN_CHANNELS))
        return input->rank == 5 ? LAYOUT_NCHW : LAYOUT_UNKNOWN;
    return first < last ? LAYOUT_NCHW : LAYOUT_NHWC;
}

void form_declared(const Signature *signature, int input, Layout *layout, int *channels)
{
    const NetworkInfo *info = network_info(signature->network);
    const VinferTensor *tensor = &signature->inputs[input].declared;
    *layout = info->format == VINFER_FORMAT_TORCHSCRIPT ? LAYOUT_NCHW : LAYOUT_UNKNOWN;
    *channels = 0;
    if (info->model && tensor->rank != 5)
        model_infer_input(info->model,
                          info->input_count > 1 || info->named_inputs ? tensor->name : NULL, layout,
                          channels);
    if (!*layout && (!signature->config.base->layout || tensor->rank == 5))
        *layout = layout_of_wide(tensor);
    if (*layout && declared_form(tensor, *layout).channels > 0)
        *channels = declared_form(tensor, *layout).channels;
}

static int check_declaration(const Signature *signature, const VinferTensor *input,
                             VinferError *error)
{
    bool plausible =
        input->rank == 4 || (input->rank == 5 && signature->config.purpose != PURPOSE_ANALYSIS);
    for (int axis = 0; plausible && axis < input->rank; axis++)
        plausible = input->shape[axis] <= MAX_DECLARED_SIZE;
    if (!plausible)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s: the input '%s' has the shape %s, but a batch of pictures has four "
                           "dimensions, each at most %d",
                           signature->path, input->name, tensor_shape_text(input).text,
                           MAX_DECLARED_SIZE);
    if (input->type != VINFER_TYPE_F32 && input->type != VINFER_TYPE_F16 &&
        input->type != VINFER_TYPE_F64 && input->type != VINFER_TYPE_U8)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s: the input '%s' has the element type %s, in which no backend is "
                           "given pictures; export the model with an f32, f16 or u8 input",
                           signature->path, input->name, type_name(input->type));
    return VINFER_OK;
}

static void adopt(Signature *signature, InputForm form)
{
    signature->layout = form.layout;
    signature->width = form.width;
    signature->height = form.height;
    for (int i = 0; i < signature->input_count; i++)
        if (signature->inputs[i].role == INPUT_FRAMES)
            signature->inputs[i].channels = form.channels;
}

/* A search among forms by running them. */
typedef struct FormSearch {
    Signature *signature;
    NetworkContext *context;
    int frames; /* on the channels of one input */
    VinferError first_refusal;
    VinferError *error;
} FormSearch;

/* 1 if it runs, and 0 if it is refused. */
static int try_form(FormSearch *search, InputForm form, int side)
{
    adopt(search->signature, form);
    Ports ports;
    Measurement measurement;
    const int status =
        measure_at(search->signature, search->context, side, &ports, &measurement, search->error);
    if (status >= 0 || !measurement.refused)
        return status >= 0 ? 1 : status;
    if (!search->first_refusal.message[0])
        search->first_refusal = *search->error;
    return 0;
}

/* Keeps the forms that run at this size, with colour before luma where that is open. */
static int try_forms(FormSearch *search, InputForm *forms, int count, int side)
{
    InputForm kept[2];
    int kept_count = 0;
    for (int colours = 3; colours > 0 && !kept_count; colours -= 2)
        for (int i = 0; i < count; i++) {
            InputForm form = forms[i];
            if (form.channels > 0 && colours != 3)
                continue;
            form.channels = form.channels > 0 ? form.channels : colours * search->frames;
            const int runs = try_form(search, form, side);
            TRY(runs);
            if (runs)
                kept[kept_count++] = form;
        }
    for (int i = 0; i < kept_count; i++)
        forms[i] = kept[i];
    return kept_count;
}

/* Leaves the one form that runs in forms[0]. */
static int find_by_trial(FormSearch *search, InputForm *forms, int count)
{
    /* After the first come the sizes that networks are most often fixed at without saying so. */
    static const int sides[] = {USUAL_SIDE, 224, 256, 640, 512, 128, 32, 299, 320, 416};
    const Signature *signature = search->signature;
    const bool sized = forms[0].width > 0 && forms[0].height > 0;
    for (int i = 0; i < (sized ? 1 : COUNT_OF(sides)); i++) {
        const int working = try_forms(search, forms, count, sides[i]);
        TRY(working);
        if (working > 1)
            return VINFER_FAIL(search->error, VINFER_ERROR_INVALID,
                               "%s does not tell where the channels of its input '%s' are, and "
                               "runs either way; add layout=nchw or layout=nhwc",
                               signature->path,
                               signature->inputs[signature->picture_input].declared.name);
        if (!working)
            continue;
        const int is_open = i ? try_form(search, forms[0], 2 * sides[i]) : 1;
        if (!is_open) {
            forms[0].width = forms[0].width > 0 ? forms[0].width : sides[i];
            forms[0].height = forms[0].height > 0 ? forms[0].height : sides[i];
        }
        return min_int(is_open, VINFER_OK);
    }
    return VINFER_FAIL(search->error, VINFER_ERROR_UNSUPPORTED,
                       "no trial run with %d channels or %d worked%s; %.1700s", 3 * search->frames,
                       search->frames,
                       signature->config.purpose == PURPOSE_ANALYSIS || search->frames > 1
                           ? ""
                           : " (for several frames, add frames=N)",
                       search->first_refusal.message);
}

/* The one or two forms that the options, the declaration and the first convolution allow. */
static int possible_forms(const Signature *signature, InputForm forms[2], VinferError *error)
{
    const VinferTensor *input = &signature->inputs[signature->picture_input].declared;
    Layout inferred;
    int channels;
    form_declared(signature, signature->picture_input, &inferred, &channels);
    const Layout asked = (Layout)signature->config.base->layout;
    if (asked && inferred && asked != inferred)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s takes its input '%s' %s as %s; leave out the layout option",
                           signature->path, input->name, tensor_shape_text(input).text,
                           inferred == LAYOUT_NCHW ? "nchw" : "nhwc");

    int count = 0;
    const Layout known = asked ? asked : inferred;
    const bool may_be_wide = known && signature->config.purpose != PURPOSE_ANALYSIS;
    for (Layout layout = LAYOUT_NCHW; layout <= LAYOUT_NHWC; layout++) {
        InputForm form = declared_form(input, layout);
        if (form.channels < 0 && channels > 0)
            form.channels = channels;
        if ((!known || layout == known) && (may_be_wide || form.channels <= MAX_PLAIN_CHANNELS))
            forms[count++] = form;
    }
    if (!count)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s: the input '%s' %s has more channels than a picture, which has 1 "
                           "or 3%s",
                           signature->path, input->name, tensor_shape_text(input).text,
                           asked ? "; check the layout option" : "");
    if (count == 2 && is_colour_count(forms[0].channels) != is_colour_count(forms[1].channels)) {
        forms[0] = forms[is_colour_count(forms[1].channels)];
        count = 1;
    }
    return count;
}

/* Writes the lengths of the axes of time and colour into the declaration, where they are open. */
static int settle_time_axis(Signature *signature, InputForm *form, VinferError *error)
{
    VinferTensor *input = &signature->inputs[signature->picture_input].declared;
    const int frames = signature->config.picture->frames;
    int64_t *time = &input->shape[1], *colour = &input->shape[form->layout == LAYOUT_NHWC ? 4 : 2];
    signature->frames_within_colours = form->layout == LAYOUT_NCHW && is_colour_count(*time) &&
                                       !is_colour_count(*colour) &&
                                       !(*colour < 0 && (*time == frames || !frames));
    if (signature->frames_within_colours) {
        time = &input->shape[2];
        colour = &input->shape[1];
    }
    if (*time < 1 && !frames)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s: the input '%s' %s takes any number of frames; say how many with "
                           "frames=N",
                           signature->path, input->name, tensor_shape_text(input).text);
    *time = *time < 1 ? frames : *time;
    *colour = *colour < 1 ? 3 : *colour;
    if (*time > MAX_WINDOW || *colour > MAX_FRAME_CHANNELS)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s: the input '%s' %s is not a window of up to %d pictures",
                           signature->path, input->name, tensor_shape_text(input).text, MAX_WINDOW);
    signature->inputs[signature->picture_input].frame_count = (int)*time;
    form->channels = (int)(*time * *colour);
    return VINFER_OK;
}

int form_find(Signature *signature, VinferError *error)
{
    const VinferTensor *input = &signature->inputs[signature->picture_input].declared;
    TRY(check_declaration(signature, input, error));
    signature->type = input->type;
    InputForm forms[2];
    const int count = possible_forms(signature, forms, error);
    TRY(count);
    if (input->rank == 5)
        TRY(settle_time_axis(signature, forms, error));
    if (count > 1 || forms[0].channels < 0) {
        /* A graph may take any count of channels at no cost, so measuring it would prove nothing.
         */
        if (network_info(signature->network)->measures)
            return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                               "it cannot tell which axis of the input '%s' %s holds the channels",
                               input->name, tensor_shape_text(input).text);
        int holders = 0;
        for (int i = 0; i < signature->input_count; i++)
            holders += signature->inputs[i].role == INPUT_FRAMES;
        FormSearch search = {
            .signature = signature,
            .frames = max_int(signature->config.picture->frames / max_int(holders, 1), 1),
            .error = error};
        TRY(network_open_trial(&search.context, signature->network, error));
        const int status = find_by_trial(&search, forms, count);
        network_close_context(&search.context);
        TRY(status);
    }
    adopt(signature, forms[0]);
    return VINFER_OK;
}
