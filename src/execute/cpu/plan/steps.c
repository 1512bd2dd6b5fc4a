/* From a graph's nodes to a plan's steps. */
#include <stdlib.h>

#include "base/error.h"
#include "execute/cpu/plan/plan.h"

/* Keeps all position arithmetic far inside int. */
enum { MAX_EXTENT = 1 << 18, MAX_BLOCK = 64 };

typedef struct Builder {
    Plan *plan;
    int *step_of; /* by node */
    int *uses;    /* by node */
    VinferError *error;
} Builder;

static Axis plain_axis(int size)
{
    return (Axis){.size = size, .up = 1, .down = 1, .group = 1};
}

static Step plain_step(StepKind kind, int channels, int height, int width)
{
    return (Step){.kind = kind,
                  .channels = channels,
                  .rows = plain_axis(height),
                  .columns = plain_axis(width)};
}

static bool axis_fits(const Axis *axis)
{
    return axis->size <= MAX_EXTENT && abs(axis->before) <= MAX_EXTENT &&
           axis->reach <= MAX_EXTENT && axis->up <= MAX_BLOCK && axis->down <= MAX_BLOCK;
}

/* Gives the new step's index. Its inputs are left for the caller to fill. */
static int append(Builder *builder, Step step, int input_count)
{
    Plan *plan = builder->plan;
    if (plan->step_count == MAX_STEPS)
        return VINFER_FAIL(builder->error, VINFER_ERROR_UNSUPPORTED,
                           "the network has more than %d layers, the native engine's limit",
                           MAX_STEPS);
    if (!axis_fits(&step.rows) || !axis_fits(&step.columns))
        return VINFER_FAIL(
            builder->error, VINFER_ERROR_UNSUPPORTED,
            "a layer passes the native engine's limits: %d pixels across, and blocks of %d",
            MAX_EXTENT, MAX_BLOCK);
    step.inputs = calloc(input_count + 1, sizeof *step.inputs);
    if (!step.inputs)
        return OUT_OF_MEMORY(builder->error);
    step.input_count = input_count;
    plan->steps[plan->step_count] = step;
    return plan->step_count++;
}

static int append_after(Builder *builder, Step step, int input)
{
    TRY(input);
    const int index = append(builder, step, 1);
    TRY(index);
    /* With groups that end where the input's do, a step never waits for rows that it will not use.
     */
    Step *added = &builder->plan->steps[index];
    added->inputs[0] = input;
    added->rows.anchor =
        (builder->plan->steps[input].rows.anchor + step.rows.before - step.rows.reach) & (TILE - 1);
    return index;
}

/* The step to read for this padding: `input`, or a copy if another reader pads it differently. */
static int padded_input(Builder *builder, int input, const Padding *padding)
{
    if (padding->top <= 0 && padding->left <= 0 && padding->bottom <= 0 && padding->right <= 0)
        return input;
    Step *step = &builder->plan->steps[input];
    if (step->border_is_read && step->border != padding->mode) {
        input = append_after(
            builder, plain_step(STEP_ACTIVATE, step->channels, step->rows.size, step->columns.size),
            input);
        TRY(input);
        step = &builder->plan->steps[input];
    }
    step->border = padding->mode;
    step->border_is_read = true;
    return input;
}

static int add_padded(Builder *builder, Step step, const Padding *padding)
{
    step.rows.before = padding->top;
    step.columns.before = padding->left;
    return append_after(builder, step,
                        padded_input(builder, builder->step_of[step.node->inputs[0]], padding));
}

static bool winograd_pays(const Conv *conv, int inputs, int outputs)
{
    if (conv->kernel_height != 3 || conv->kernel_width != 3 || conv->dilation_y != 1 ||
        conv->dilation_x != 1 || conv->groups != 1)
        return false;
    /* The transforms cost about 14 instructions for each input and 10 for each output. */
    return (9 - 2.25) * inputs * outputs > 14.0 * inputs + 10.0 * outputs + 40;
}

static int add_conv(Builder *builder, Step step)
{
    const Conv *conv = &step.node->conv;
    const int inputs = builder->plan->graph->nodes[step.node->inputs[0]].channels;
    step.kind = winograd_pays(conv, inputs, step.channels) ? STEP_WINOGRAD : STEP_DIRECT;
    step.rows.group = step.columns.group = step.kind == STEP_WINOGRAD ? TILE : 1;
    step.rows.reach = (conv->kernel_height - 1) * conv->dilation_y;
    step.columns.reach = (conv->kernel_width - 1) * conv->dilation_x;
    return add_padded(builder, step, &conv->padding);
}

static int add_activation(Builder *builder, Step step)
{
    const int node = step.node->inputs[0], input = builder->step_of[node];
    Step *before = &builder->plan->steps[input];
    const bool is_conv = before->kind == STEP_DIRECT || before->kind == STEP_WINOGRAD;
    step.activation = &step.node->activation;
    if (is_conv && builder->uses[node] == 1 && !before->clip) {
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
    return append_after(builder, step, input);
}

static int add_merge(Builder *builder, Step step, StepKind kind)
{
    step.kind = kind;
    const int index = append(builder, step, step.node->input_count);
    TRY(index);
    Step *added = &builder->plan->steps[index];
    int latest = 0;
    for (int i = 0; i < added->input_count; i++) {
        added->inputs[i] = builder->step_of[step.node->inputs[i]];
        latest = max_int(latest, added->inputs[i]);
    }
    added->rows.anchor = builder->plan->steps[latest].rows.anchor;
    return index;
}

static int add_node(Builder *builder, const Node *node)
{
    Step step = plain_step(STEP_ACTIVATE, node->channels, node->height, node->width);
    step.node = node;
    switch (node->op) {
    case OP_INPUT:
        step.kind = STEP_READ;
        return append(builder, step, 0);
    case OP_CONV:
        return add_conv(builder, step);
    case OP_ACTIVATION:
        return add_activation(builder, step);
    case OP_BINARY:
        return add_merge(builder, step, STEP_COMBINE);
    case OP_SELECT:
        return add_merge(builder, step, STEP_SELECT);
    case OP_PAD:
        return add_padded(builder, step, &node->padding);
    case OP_DEPTH_TO_SPACE:
        step.kind = STEP_DEPTH_TO_SPACE;
        step.rows.up = step.columns.up = node->block;
        break;
    case OP_SPACE_TO_DEPTH:
        step.kind = STEP_SPACE_TO_DEPTH;
        step.rows.down = step.columns.down = node->block;
        break;
    }
    return append_after(builder, step, builder->step_of[node->inputs[0]]);
}

static int add_output(Builder *builder)
{
    Plan *plan = builder->plan;
    Step *last = &plan->steps[plan->step_count - 1];
    if (last->kind == STEP_DEPTH_TO_SPACE) {
        last->kind = STEP_WRITE;
        return VINFER_OK;
    }
    return append_after(builder,
                        plain_step(STEP_WRITE, last->channels, last->rows.size, last->columns.size),
                        plan->step_count - 1);
}

static int link_readers(Plan *plan, VinferError *error)
{
    for (int s = 0; s < plan->step_count; s++)
        for (int i = 0; i < plan->steps[s].input_count; i++)
            plan->steps[plan->steps[s].inputs[i]].reader_count++;
    for (int s = 0; s < plan->step_count; s++) {
        Step *step = &plan->steps[s];
        step->readers = calloc(step->reader_count + 1, sizeof *step->readers);
        if (!step->readers)
            return OUT_OF_MEMORY(error);
        step->reader_count = 0;
        for (int i = 0; i < step->input_count; i++) {
            Step *input = &plan->steps[step->inputs[i]];
            input->readers[input->reader_count++] = s;
        }
    }
    return VINFER_OK;
}

static int build(Builder *builder)
{
    const Graph *graph = builder->plan->graph;
    for (int n = 0; n < graph->node_count; n++)
        for (int i = 0; i < graph->nodes[n].input_count; i++)
            builder->uses[graph->nodes[n].inputs[i]]++;
    for (int n = 0; n < graph->node_count; n++) {
        builder->step_of[n] = add_node(builder, &graph->nodes[n]);
        TRY(builder->step_of[n]);
    }
    TRY(add_output(builder));
    return link_readers(builder->plan, builder->error);
}

int plan_steps(Plan *plan, VinferError *error)
{
    const int node_count = plan->graph->node_count;
    Builder builder = {plan, calloc(node_count, sizeof(int)), calloc(node_count, sizeof(int)),
                       error};
    /* Each node may bring a copy with it. */
    plan->steps = calloc(min_int(node_count, MAX_STEPS) * 2 + 1, sizeof *plan->steps);
    const int status =
        builder.step_of && builder.uses && plan->steps ? build(&builder) : OUT_OF_MEMORY(error);
    free(builder.step_of);
    free(builder.uses);
    return status;
}

void plan_free(Plan *plan)
{
    for (int s = 0; s < plan->step_count; s++) {
        Step *step = &plan->steps[s];
        for (int group = 0; group < step->group_count; group++)
            matrices_free(&step->matrices[group]);
        free(step->matrices);
        free(step->inputs);
        free(step->readers);
    }
    free(plan->steps);
    free(plan->slices);
    free(plan->row_sizes);
    graph_free(&plan->graph);
    *plan = (Plan){0};
}
