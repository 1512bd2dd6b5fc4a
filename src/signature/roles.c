/* Gives each input its role. The options speak first, then names that have one meaning, and last
 * the shapes. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/numbers.h"
#include "base/options/number.h"
#include "signature/names.h"
#include "signature/steps.h"

static const char strength_words[] = "sigma noise strength level quality qf";
static const char time_words[] = "t time timestep step";
static const char state_words[] = "state states hidden memory";
static const char earlier_words[] = "prev previous past last before";
static const char later_words[] = "next future after";

/* ---- The options `feed` and `state` ---- */

typedef int (*TakeValue)(Signature *signature, ModelInput *input, const char *value,
                         VinferError *error);

static int take_constant(Signature *signature, ModelInput *input, const char *value,
                         VinferError *error)
{
    (void)signature;
    double number;
    if (number_parse(&number, value, strlen(value)) < 0 || !isfinite((float)number))
        return VINFER_FAIL(error, VINFER_ERROR_USAGE, "'%.200s' is not a number", value);
    input->role = INPUT_CONSTANT;
    input->value = (float)number;
    return VINFER_OK;
}

static bool is_state_output(const Signature *signature, int output)
{
    for (int i = 0; i < signature->input_count; i++)
        if (signature->inputs[i].role == INPUT_STATE && signature->inputs[i].output == output)
            return true;
    return false;
}

static int take_state(Signature *signature, ModelInput *input, const char *value,
                      VinferError *error)
{
    const int output = network_find_output(signature->network, value, error);
    TRY(output);
    if (output >= MAX_PORTS || is_state_output(signature, output))
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "'%s' is taken, or is not among the first %d outputs", value, MAX_PORTS);
    input->role = INPUT_STATE;
    input->output = output;
    return VINFER_OK;
}

static int take_entry(Signature *signature, char *entry, TakeValue take, VinferError *error)
{
    char *value = strchr(entry, '=');
    if (!value)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "'%.200s' needs an input's name, then '=' and what that gets", entry);
    *value++ = '\0';
    const int index = network_find_input(signature->network, entry, error);
    TRY(index);
    if (signature->inputs[index].role)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE, "the input '%.200s' is named twice", entry);
    return take(signature, &signature->inputs[index], value, error);
}

static int take_option(Signature *signature, const char *option, const char *text, TakeValue take,
                       VinferError *error)
{
    char *copy = strdup(text ? text : ""), *rest = copy;
    if (!copy)
        return OUT_OF_MEMORY(error);
    int status = VINFER_OK;
    for (char *entry; status >= 0 && (entry = strtok_r(rest, "|", &rest));)
        status = take_entry(signature, entry, take, error);
    free(copy);
    if (status < 0)
        error_prepend(error, "%s: in %s: ", signature->path, option);
    return status;
}

/* ---- Shapes ---- */

static bool is_single_value(const VinferTensor *tensor)
{
    for (int axis = 0; axis < tensor->rank; axis++)
        if (tensor->shape[axis] != 1 && (axis || tensor->shape[axis] > 0))
            return false;
    return tensor->rank >= 0;
}

static bool may_hold_frames(const ModelInput *input)
{
    const int rank = input->declared.rank;
    return !input->role && (rank < 0 || rank == 4 || rank == 5) &&
           !is_single_value(&input->declared);
}

static bool shapes_agree(const VinferTensor *a, const VinferTensor *b)
{
    if (a->rank < 0 || b->rank < 0)
        return true;
    for (int axis = 0; a->rank == b->rank && axis < a->rank; axis++)
        if (a->shape[axis] > 0 && b->shape[axis] > 0 && a->shape[axis] != b->shape[axis])
            return false;
    return a->rank == b->rank;
}

static int output_count(const Signature *signature)
{
    return min_int(network_info(signature->network)->output_count, MAX_PORTS);
}

/* Whether an axis that could hold its channels has one of these two lengths, or is open. */
static bool may_have_channels(const VinferTensor *output, int one, int other)
{
    const int rank = output->rank;
    if (rank < 4)
        return rank < 0 || rank >= 2;
    const int64_t first = output->shape[rank - 3], last = output->shape[rank - 1];
    return first == one || first == other || last == one || last == other ||
           (first < 0 && last < 0);
}

/* Whether it has more channels than a picture, and an output has its shape. */
static bool looks_like_state(const Signature *signature, const ModelInput *input)
{
    const VinferTensor *outputs = network_info(signature->network)->outputs;
    for (int i = 0; i < output_count(signature) && output_count(signature) > 1; i++)
        if (input->channels > MAX_PLAIN_CHANNELS && outputs[i].rank == input->declared.rank &&
            shapes_agree(&input->declared, &outputs[i]) && !may_have_channels(&outputs[i], 1, 3))
            return true;
    return name_has_word(input->declared.name, state_words);
}

/* ---- The picture ---- */

static int picture_rank(const Signature *signature, const ModelInput *input)
{
    if (!may_hold_frames(input))
        return 0;
    const char *name = input->declared.name;
    if (looks_like_state(signature, input) || name_has_word(name, strength_words) ||
        name_has_word(name, time_words))
        return 1;
    return input->channels == 1 ? 2 : 3;
}

static int choose_picture_input(Signature *signature, VinferError *error)
{
    ModelInput *inputs = signature->inputs;
    int best = 0;
    for (int i = 1; i < signature->input_count; i++)
        if (inputs[best].role ||
            (!network_info(signature->network)->named_inputs &&
             picture_rank(signature, &inputs[i]) > picture_rank(signature, &inputs[best])))
            best = i;
    if (inputs[best].role)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s: feed and state leave no input for the picture; take '%s' out of "
                           "them",
                           signature->path, inputs[best].declared.name);
    signature->picture_input = best;
    inputs[best].role = INPUT_FRAMES;
    return VINFER_OK;
}

static void choose_picture_output(Signature *signature)
{
    const NetworkInfo *info = network_info(signature->network);
    const bool is_matte = signature->config.purpose == PURPOSE_MATTE;
    int best_rank = 0;
    for (int i = 0; i < output_count(signature) && !info->named_outputs; i++) {
        const VinferTensor *output = &info->outputs[i];
        int rank = is_state_output(signature, i) ? 1 : 3;
        rank += may_have_channels(output, 1, is_matte ? 2 : 3);
        rank += is_matte && rank == 4 && name_has_word(output->name, "pha alpha mask matte");
        if (rank > best_rank) {
            best_rank = rank;
            signature->picture_output = i;
        }
    }
}

/* ---- State ---- */

static bool pairs_by_shape(const Signature *signature, const ModelInput *input, int output)
{
    const VinferTensor *tensor = &network_info(signature->network)->outputs[output];
    /* Interpolators may give masks and flows, which have the shapes of their inputs. */
    return signature->config.purpose != PURPOSE_INTERPOLATION &&
           output != signature->picture_output && tensor->rank >= 0 &&
           !name_has_word(input->declared.name, strength_words) &&
           (!is_single_value(&input->declared) || is_single_value(tensor)) &&
           (input->channels <= MAX_PLAIN_CHANNELS || !may_have_channels(tensor, 1, 3) ||
            (tensor->rank >= 4 && tensor->shape[1] < 0));
}

/* Several of one shape pair in their order. One output is always left for the picture. */
static void pair_state(Signature *signature, bool by_name)
{
    const VinferTensor *outputs = network_info(signature->network)->outputs;
    int spare = output_count(signature) - 1;
    for (int i = 0; i < signature->input_count; i++)
        spare -= signature->inputs[i].role == INPUT_STATE;
    for (int i = 0; i < signature->input_count; i++) {
        ModelInput *input = &signature->inputs[i];
        for (int o = 0; o < output_count(signature) && !input->role && spare > 0; o++)
            if (!is_state_output(signature, o) && shapes_agree(&input->declared, &outputs[o]) &&
                (by_name ? names_pair_as_state(input->declared.name, outputs[o].name)
                         : pairs_by_shape(signature, input, o))) {
                input->role = INPUT_STATE;
                input->output = o;
                spare--;
            }
    }
    choose_picture_output(signature);
}

/* ---- Further frames, a strength or a time ---- */

static int count_role(const Signature *signature, InputRole role)
{
    int count = 0;
    for (int i = 0; i < signature->input_count; i++)
        count += signature->inputs[i].role == role;
    return count;
}

/* Whether it has the shape of the picture input, and no name that says it is something else. */
static bool is_like_picture(const Signature *signature, const ModelInput *input)
{
    const ModelInput *picture = &signature->inputs[signature->picture_input];
    const char *name = input->declared.name;
    const bool is_time = signature->config.purpose == PURPOSE_INTERPOLATION &&
                         name_has_word(name, time_words) &&
                         !name_has_word(picture->declared.name, time_words);
    return may_hold_frames(input) && picture->declared.rank != 5 &&
           picture->channels <= MAX_FRAME_CHANNELS &&
           shapes_agree(&input->declared, &picture->declared) && !is_time &&
           !name_has_word(name, strength_words) && !name_has_word(name, state_words);
}

static int assign_further_frames(Signature *signature, VinferError *error)
{
    const ModelInput *picture = &signature->inputs[signature->picture_input];
    const int named = network_info(signature->network)->named_inputs;
    const int wanted = named > 1 ? named : signature->config.picture->frames;
    int alike[MAX_PORTS], count = 0;
    for (int i = 0; i < signature->input_count; i++)
        if (i < named ? !signature->inputs[i].role
                      : is_like_picture(signature, &signature->inputs[i]))
            alike[count++] = i;
    if (count == 1 && !wanted && picture->channels == 1 &&
        signature->config.purpose != PURPOSE_INTERPOLATION) {
        const char *first = picture->declared.name,
                   *second = signature->inputs[alike[0]].declared.name;
        if (!names_differ_by_number(first, second) && !name_has_word(first, earlier_words) &&
            !name_has_word(second, earlier_words) && !name_has_word(second, later_words))
            return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                               "%s: the input '%s' could be a second frame of luma (frames=2) or a "
                               "strength (frames=1); add the one that is right",
                               signature->path, second);
    }
    for (int i = 0; i < count && (!wanted || i + 1 < wanted); i++)
        signature->inputs[alike[i]].role = INPUT_FRAMES;
    return VINFER_OK;
}

static void assign_level(Signature *signature)
{
    const bool is_time = signature->config.purpose == PURPOSE_INTERPOLATION;
    const InputRole role = is_time ? INPUT_TIME : INPUT_STRENGTH;
    /* One that is named for it goes before one that only has the shape. */
    for (int by_name = 1; by_name >= 0; by_name--)
        for (int i = 0; i < signature->input_count && !count_role(signature, role); i++) {
            ModelInput *input = &signature->inputs[i];
            const VinferTensor *tensor = &input->declared;
            const bool is_named =
                name_has_word(tensor->name, is_time ? time_words : strength_words);
            const bool is_plane =
                tensor->rank == 4 && (input->channels == 1 || is_single_value(tensor));
            const bool fits =
                is_plane || (is_time && is_single_value(tensor)) ||
                (is_named && (tensor->rank < 0 || (tensor->rank == 4 && input->channels <= 3)));
            if (!input->role && fits && (is_named || !by_name) &&
                !name_has_word(tensor->name, state_words))
                input->role = role;
        }
}

/* Separate frames are oldest first, unless their names say otherwise or `input` orders them. */
static void order_frames(Signature *signature)
{
    const bool is_ordered = network_info(signature->network)->named_inputs > 1;
    int next = 0;
    for (int when = -1; when <= 1; when++)
        for (int i = 0; i < signature->input_count; i++) {
            ModelInput *input = &signature->inputs[i];
            const char *name = is_ordered ? "" : input->declared.name;
            if (input->role == INPUT_FRAMES &&
                when == name_has_word(name, later_words) - name_has_word(name, earlier_words)) {
                input->first_frame = next++;
                input->frame_count = 1;
            }
        }
}

/* ---- All of them ---- */

/* A runtime may leave open what the file states, such as that a tensor is one number. */
static void describe_inputs(Signature *signature)
{
    const NetworkInfo *info = network_info(signature->network);
    signature->input_count = info->input_count;
    for (int i = 0; i < info->input_count; i++) {
        ModelInput *input = &signature->inputs[i];
        VinferTensor stated;
        VinferError ignored;
        input->declared = info->inputs[i];
        if (input->declared.rank < 0 && info->model &&
            model_find_input(info->model, input->declared.name, &stated, &ignored) >= 0 &&
            !stated.rank)
            input->declared.rank = 0;
        Layout layout;
        form_declared(signature, i, &layout, &input->channels);
    }
}

/* An input of unknown rank is given four dimensions, or none if it is a constant. */
static void settle_ranks(Signature *signature)
{
    for (int i = 0; i < signature->input_count; i++) {
        ModelInput *input = &signature->inputs[i];
        VinferTensor *tensor = &input->declared;
        if (tensor->rank >= 0)
            continue;
        tensor->rank = input->role == INPUT_CONSTANT || input->role == INPUT_DOWNSAMPLE ? 0 : 4;
        for (int axis = 0; axis < tensor->rank; axis++)
            tensor->shape[axis] = input->role == INPUT_TIME ? 1 : VINFER_DYNAMIC;
    }
}

static int check_types(const Signature *signature, VinferError *error)
{
    for (int i = 0; i < signature->input_count; i++) {
        const VinferTensor *input = &signature->inputs[i].declared;
        if (!type_size(input->type) && i != signature->picture_input)
            return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                               "%s: the input '%s' has the element type %s, which no backend is "
                               "given; export the model with it as a constant, or as f32",
                               signature->path, input->name, type_name(input->type));
    }
    return VINFER_OK;
}

int roles_assign(Signature *signature, VinferError *error)
{
    const PictureSettings *settings = signature->config.picture;
    describe_inputs(signature);
    TRY(take_option(signature, "feed", settings->feed, take_constant, error));
    TRY(take_option(signature, "state", settings->state, take_state, error));
    TRY(choose_picture_input(signature, error));
    if (signature->config.purpose != PURPOSE_ANALYSIS) {
        for (int i = 0; i < signature->input_count; i++) {
            ModelInput *input = &signature->inputs[i];
            if (!input->role && name_has_word(input->declared.name, "downsample") &&
                name_has_word(input->declared.name, "ratio"))
                input->role = INPUT_DOWNSAMPLE;
        }
        pair_state(signature, true);
        pair_state(signature, false);
        TRY(assign_further_frames(signature, error));
        assign_level(signature);
    }
    order_frames(signature);
    settle_ranks(signature);
    signature->has_state = count_role(signature, INPUT_STATE);
    signature->has_time = count_role(signature, INPUT_TIME);
    return check_types(signature, error);
}
