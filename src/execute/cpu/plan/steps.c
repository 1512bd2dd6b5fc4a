/* From a graph's nodes to a plan's steps. */
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "execute/cpu/plan/quantised.h"

/* Keeps all position arithmetic far inside int. */
enum { MAX_EXTENT = 1 << 18, MAX_SHUFFLE = 64 };

typedef struct StepMaker {
    StagePlan *plan;
    int *step_of; /* by node */
    int *uses;    /* by node: its readers in this stage */
    VinferError *error;
} StepMaker;

static Mapping plain_mapping(int size)
{
    return (Mapping){.size = size, .up = 1, .down = 1, .group = 1};
}

static RowStep plain_step(RowStepKind kind, int channels, int height, int width)
{
    return (RowStep){.kind = kind,
                     .channels = channels,
                     .rows = plain_mapping(height),
                     .columns = plain_mapping(width)};
}

static bool mapping_fits(const Mapping *mapping)
{
    return mapping->size <= MAX_EXTENT && abs(mapping->before) <= MAX_EXTENT &&
           mapping->reach <= MAX_EXTENT && mapping->up <= MAX_SHUFFLE &&
           mapping->down <= MAX_SHUFFLE;
}

/* Gives the new step's index. Its inputs are left for the caller to fill. */
static int append(StepMaker *maker, RowStep step, int input_count)
{
    StagePlan *plan = maker->plan;
    if (plan->step_count == MAX_STEPS)
        return VINFER_FAIL(maker->error, VINFER_ERROR_UNSUPPORTED,
                           "the network has more than %d layers, the native engine's limit",
                           MAX_STEPS);
    if (!mapping_fits(&step.rows) || !mapping_fits(&step.columns))
        return VINFER_FAIL(
            maker->error, VINFER_ERROR_UNSUPPORTED,
            "a layer passes the native engine's limits: %d pixels across, and blocks of %d",
            MAX_EXTENT, MAX_SHUFFLE);
    step.inputs = calloc(input_count + 1, sizeof *step.inputs);
    if (!step.inputs)
        return OUT_OF_MEMORY(maker->error);
    step.input_count = input_count;
    plan->steps[plan->step_count] = step;
    return plan->step_count++;
}

static int append_after(StepMaker *maker, RowStep step, int input)
{
    TRY(input);
    const int index = append(maker, step, 1);
    TRY(index);
    /* Winograd makes rows four at a time. Where a step's groups of rows end just as its input's do,
     * it never has to wait for input rows that it will not use yet.
     */
    RowStep *added = &maker->plan->steps[index];
    added->inputs[0] = input;
    added->rows.anchor =
        (maker->plan->steps[input].rows.anchor + step.rows.before - step.rows.reach) & (TILE - 1);
    return index;
}

/* The step to read for this padding: `input`, or a copy if another reader pads it differently. */
static int padded_input(StepMaker *maker, int input, const Padding *padding)
{
    if (padding->top <= 0 && padding->left <= 0 && padding->bottom <= 0 && padding->right <= 0)
        return input;
    RowStep *step = &maker->plan->steps[input];
    if (step->border_is_read && step->border != padding->mode) {
        input = append_after(
            maker, plain_step(STEP_ACTIVATE, step->channels, step->rows.size, step->columns.size),
            input);
        TRY(input);
        step = &maker->plan->steps[input];
    }
    step->border = padding->mode;
    step->border_is_read = true;
    return input;
}

static int add_padded(StepMaker *maker, RowStep step, const Padding *padding)
{
    step.rows.before = padding->top;
    step.columns.before = padding->left;
    return append_after(maker, step,
                        padded_input(maker, maker->step_of[step.node->inputs[0]], padding));
}

/* In vector instructions, as step_cost. The transforms take about 14 for each input and 10 for
 * each output. */
static double winograd_cost(const Conv *conv, int inputs, int outputs)
{
    if (conv->kernel_height != 3 || conv->kernel_width != 3 || conv->dilation_y != 1 ||
        conv->dilation_x != 1)
        return INFINITY;
    return 2.25 * inputs * outputs + 14.0 * inputs + 10.0 * outputs + 40;
}

/* The bytes come with their padding, since the byte that stands for zero need not be zero. */
static int add_int8_conv(StepMaker *maker, RowStep step, ByteScale scale)
{
    const int inputs = maker->plan->graph->nodes[step.node->inputs[0]].channels;
    RowStep bytes = plain_step(STEP_MAKE_BYTES, inputs, step.rows.size + step.rows.reach,
                               step.columns.size + step.columns.reach);
    bytes.node = step.node;
    bytes.bytes = scale;
    return append_after(maker, step, add_padded(maker, bytes, &step.node->conv.padding));
}

static int add_conv(StepMaker *maker, RowStep step)
{
    const StagePlan *plan = maker->plan;
    const Conv *conv = &step.node->conv;
    const int inputs = plan->graph->nodes[step.node->inputs[0]].channels / conv->groups;
    const int outputs = step.channels / conv->groups;
    const double per_input = (double)conv->kernel_height * conv->kernel_width * outputs;
    const double direct = per_input * inputs, tiled = winograd_cost(conv, inputs, outputs);
    const double int8 = plan->kernels->int8_cost * per_input * round_up(inputs, 4) + 4.0 * inputs;
    step.kind = STEP_DIRECT;
    step.rows.reach = (conv->kernel_height - 1) * conv->dilation_y;
    step.columns.reach = (conv->kernel_width - 1) * conv->dilation_x;

    ByteScale scale;
    if (plan->kernels->make_bytes && int8 < fmin(direct, tiled) &&
        conv_is_quantised(plan->graph, step.node, &scale))
        return add_int8_conv(maker, step, scale);
    if (tiled < direct) {
        step.kind = STEP_WINOGRAD;
        step.rows.group = step.columns.group = TILE;
    }
    return add_padded(maker, step, &conv->padding);
}

static int add_activation(StepMaker *maker, RowStep step)
{
    const int node = step.node->inputs[0], input = maker->step_of[node];
    RowStep *before = &maker->plan->steps[input];
    step.activation = &step.node->activation;
    if (step_convolves(before) && maker->uses[node] == 1 && !before->clip) {
        if (activation_is_plain(step.activation, FUNCTION_CLIP) &&
            (!before->activation || activation_is_plain(before->activation, FUNCTION_PRELU))) {
            before->clip = step.activation;
            return input;
        }
        if (!before->activation) {
            before->activation = step.activation;
            return input;
        }
    }
    return append_after(maker, step, input);
}

static int add_merge(StepMaker *maker, RowStep step, RowStepKind kind)
{
    step.kind = kind;
    const int index = append(maker, step, step.node->input_count);
    TRY(index);
    RowStep *added = &maker->plan->steps[index];
    int latest = 0;
    for (int i = 0; i < added->input_count; i++) {
        added->inputs[i] = maker->step_of[step.node->inputs[i]];
        latest = max_int(latest, added->inputs[i]);
    }
    added->rows.anchor = maker->plan->steps[latest].rows.anchor;
    return index;
}

static bool is_loaded(const StagePlan *plan, int node)
{
    return plan->storage[node].is_stored && (node != plan->result || plan->port >= 0);
}

/* If the node adds or multiplies by a single repeated pixel, gives which of its inputs that is;
 * else -1. */
static int modulating_input(const StagePlan *plan, const Node *node)
{
    const Node *nodes = plan->graph->nodes;
    if (node->op != OP_BINARY || (node->binary != BINARY_ADD && node->binary != BINARY_MULTIPLY))
        return -1;
    for (int i = 1; i >= 0; i--) {
        const Node *input = &nodes[node->inputs[i]];
        if (input->op == OP_BROADCAST && nodes[input->inputs[0]].height == 1 &&
            nodes[input->inputs[0]].width == 1)
            return i;
    }
    return -1;
}

static int add_binary(StepMaker *maker, RowStep step)
{
    const int *inputs = step.node->inputs, pixel = modulating_input(maker->plan, step.node);
    if (pixel < 0)
        return add_merge(maker, step, STEP_COMBINE);
    step.kind = STEP_MODULATE;
    step.pixel = maker->plan->graph->nodes[inputs[pixel]].inputs[0];
    return append_after(maker, step, maker->step_of[inputs[!pixel]]);
}

static int add_node(StepMaker *maker, const Node *node)
{
    RowStep step = plain_step(STEP_ACTIVATE, node->channels, node->height, node->width);
    step.node = node;
    if (is_loaded(maker->plan, (int)(node - maker->plan->graph->nodes))) {
        step.kind = STEP_LOAD;
        return append(maker, step, 0);
    }
    switch (node->op) {
    case OP_INPUT:
        step.kind = STEP_READ;
        return append(maker, step, 0);
    case OP_CONV:
        return add_conv(maker, step);
    case OP_ACTIVATION:
        return add_activation(maker, step);
    case OP_BINARY:
        return add_binary(maker, step);
    case OP_SELECT:
        return add_merge(maker, step, STEP_SELECT);
    case OP_PAD:
        return add_padded(maker, step, &node->padding);
    case OP_DEPTH_TO_SPACE:
        step.kind = STEP_DEPTH_TO_SPACE;
        step.rows.up = step.columns.up = node->block;
        break;
    case OP_SPACE_TO_DEPTH:
        step.kind = STEP_SPACE_TO_DEPTH;
        step.rows.down = step.columns.down = node->block;
        break;
    default: /* rewriting has left no others than those that sample */
        step.kind = STEP_SAMPLE;
        return append(maker, step, 0);
    }
    return append_after(maker, step, maker->step_of[node->inputs[0]]);
}

static int add_output(StepMaker *maker)
{
    StagePlan *plan = maker->plan;
    RowStep *last = &plan->steps[plan->step_count - 1];
    if (last->kind == STEP_DEPTH_TO_SPACE) {
        last->kind = STEP_WRITE;
        return VINFER_OK;
    }
    return append_after(maker,
                        plain_step(STEP_WRITE, last->channels, last->rows.size, last->columns.size),
                        plan->step_count - 1);
}

static int link_readers(StagePlan *plan, VinferError *error)
{
    for (int s = 0; s < plan->step_count; s++)
        for (int i = 0; i < plan->steps[s].input_count; i++)
            plan->steps[plan->steps[s].inputs[i]].reader_count++;
    for (int s = 0; s < plan->step_count; s++) {
        RowStep *step = &plan->steps[s];
        step->readers = calloc(step->reader_count + 1, sizeof *step->readers);
        if (!step->readers)
            return OUT_OF_MEMORY(error);
        step->reader_count = 0;
        for (int i = 0; i < step->input_count; i++) {
            RowStep *input = &plan->steps[step->inputs[i]];
            input->readers[input->reader_count++] = s;
        }
    }
    return VINFER_OK;
}

static int build(StepMaker *maker)
{
    StagePlan *plan = maker->plan;
    const Node *nodes = plan->graph->nodes;
    int count = 0;
    maker->uses[plan->result] = 1;
    for (int n = plan->result; n >= 0; n--) {
        count += maker->uses[n] > 0;
        if (!maker->uses[n] || is_loaded(plan, n) || node_samples(&nodes[n]))
            continue;
        for (int i = 0; i < nodes[n].input_count; i++)
            maker->uses[nodes[n].inputs[i]] += i != modulating_input(plan, &nodes[n]);
    }
    /* Each node may bring a copy and a step of bytes with it. */
    if (!(plan->steps = calloc(min_int(count, MAX_STEPS) * 3 + 1, sizeof *plan->steps)))
        return OUT_OF_MEMORY(maker->error);
    for (int n = 0; n <= plan->result; n++)
        if (maker->uses[n])
            TRY(maker->step_of[n] = add_node(maker, &nodes[n]));
    TRY(add_output(maker));
    return link_readers(maker->plan, maker->error);
}

int plan_steps(StagePlan *plan, VinferError *error)
{
    const int node_count = plan->graph->node_count;
    StepMaker maker = {plan, calloc(node_count, sizeof(int)), calloc(node_count, sizeof(int)),
                       error};
    const int status = maker.step_of && maker.uses ? build(&maker) : OUT_OF_MEMORY(error);
    free(maker.step_of);
    free(maker.uses);
    return status;
}

void plan_free(StagePlan *plan)
{
    for (int s = 0; s < plan->step_count; s++) {
        RowStep *step = &plan->steps[s];
        for (int group = 0; group < step->group_count; group++)
            matrices_free(&step->matrices[group]);
        free(step->matrices);
        free(step->taps);
        free(step->inputs);
        free(step->readers);
    }
    free(plan->steps);
    free(plan->slices);
    free(plan->row_sizes);
    *plan = (StagePlan){0};
}
