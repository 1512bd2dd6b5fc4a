#include "execute/vulkan/steps.h"

#include "base/numbers.h"

#define MAX_PLANNING_BYTES ((size_t)256 << 20)

typedef struct StepPlanner {
    GpuSteps *plan;
    const Graph *graph;
    int *uses;       /* of each node */
    int *makers;     /* the step whose result each node is, or -1 */
    bool *needs_f32; /* each node */
} StepPlanner;

/* ---- Precision ---- */

/* A wide convolution sums many rounding errors, which mostly cancel. A narrow one, such as a blur
 * or a mean over the channels, passes them on as any other operator does. */
static bool absorbs_rounding(const Graph *graph, const Node *node)
{
    if (node->op != OP_CONV && node->op != OP_TRANSPOSED_CONV)
        return false;
    const Conv *conv = &node->conv;
    return graph->nodes[node->inputs[0]].channels / conv->groups > 4 &&
           (node->channels > 4 || conv->kernel_height * conv->kernel_width > 1);
}

static bool magnifies_rounding(const Node *node, int input)
{
    if (node->op == OP_ACTIVATION)
        return node->activation.function == FUNCTION_SQRT ||
               node->activation.function == FUNCTION_EXP;
    return (node->op == OP_WARP && input == 1) ||
           (node->op == OP_BINARY && node->binary == BINARY_DIVIDE) ||
           (node->op == OP_REDUCE && node->statistic == STATISTIC_MOMENTS);
}

/* f16 has 11 bits: enough for features, but not for a picture, or for a place in one. So whatever
 * reaches an output or a sensitive operator stays in f32, back to the last wide convolution. */
static void choose_precision(StepPlanner *planner, bool halves)
{
    const Graph *graph = planner->graph;
    /* In a quantised network, an error of any size can flip a whole step. */
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        halves &= node->op != OP_ACTIVATION || node->activation.function != FUNCTION_ROUND;
    for (int i = 0; i < graph->output_count; i++)
        planner->needs_f32[graph->outputs[i].node] = true;
    for (int n = graph->node_count - 1; n >= 0; n--) {
        const Node *node = &graph->nodes[n];
        for (int i = 0; i < node->input_count; i++)
            planner->needs_f32[node->inputs[i]] |=
                magnifies_rounding(node, i) ||
                (planner->needs_f32[n] && !absorbs_rounding(graph, node));
        planner->needs_f32[n] |= !halves;
    }
    planner->plan->uses_halves = halves;
}

/* ---- Steps ---- */

static GpuView whole_view(int storage, const Node *shape)
{
    return (GpuView){.storage = storage,
                     .width = shape->width,
                     .height = shape->height,
                     .channels = shape->channels,
                     .x_step = 1,
                     .y_step = shape->width,
                     .plane_step = (int64_t)shape->width * shape->height};
}

static int add_storage(GpuSteps *plan, const Node *shape, int step, GpuView *view)
{
    ARENA_GROW(&plan->arena, plan->storages, plan->storage_count);
    *view = whole_view(plan->storage_count, shape);
    plan->storages[plan->storage_count++] =
        (GpuStorage){.quads = view->plane_step * plane_count(shape->channels), .first_step = step};
    return VINFER_OK;
}

/* The result is in f32. */
static int add_step(GpuSteps *plan, Node node, const GpuView *inputs, GpuView *result)
{
    GpuView *copies;
    ARENA_NEW(&plan->arena, copies, node.input_count);
    for (int i = 0; i < node.input_count; i++)
        copies[i] = inputs[i];
    ARENA_GROW(&plan->arena, plan->steps, plan->step_count);
    TRY(add_storage(plan, &node, plan->step_count, result));
    plan->steps[plan->step_count++] =
        (GpuStep){.node = node, .inputs = copies, .result = *result, .block = 1};
    return VINFER_OK;
}

static GpuView repeated(GpuView view, int width, int height)
{
    view.x_step *= view.width > 1;
    view.y_step *= view.height > 1;
    view.width = width;
    view.height = height;
    return view;
}

/* First along each row, which keeps the whole device busy, and then down the columns. */
static int add_reduction(GpuSteps *plan, const Node *whole, Statistic statistic, GpuView from,
                         GpuView means, GpuView *result)
{
    Node node = {.op = OP_REDUCE,
                 .channels = from.channels,
                 .height = whole->width < from.width ? from.height : whole->height,
                 .width = whole->width,
                 .input_count = statistic == STATISTIC_MOMENTS ? 2 : 1,
                 .statistic = statistic};
    TRY(add_step(plan, node, (GpuView[]){from, repeated(means, from.width, from.height)}, result));
    if (node.height == whole->height)
        return VINFER_OK;
    node.height = whole->height;
    node.input_count = 1;
    node.statistic = statistic == STATISTIC_MAX ? STATISTIC_MAX : STATISTIC_MEAN;
    return add_step(plan, node, (GpuView[]){*result}, result);
}

static int add_reduce(GpuSteps *plan, const Node *node, GpuView from, GpuView *result)
{
    if (node->statistic != STATISTIC_MOMENTS)
        return add_reduction(plan, node, node->statistic, from, from, result);
    GpuView moments[2];
    TRY(add_reduction(plan, node, STATISTIC_MEAN, from, from, &moments[0]));
    TRY(add_reduction(plan, node, STATISTIC_MOMENTS, from, moments[0], &moments[1]));
    Node both = *node;
    both.op = OP_SELECT;
    both.input_count = 2;
    ARENA_NEW(&plan->arena, both.sources, node->channels);
    for (int c = 0; c < node->channels; c++)
        both.sources[c] = (ChannelSource){c / from.channels, c % from.channels};
    return add_step(plan, both, moments, result);
}

/* Whether the node is only another way to look at its first input. */
static bool make_view(const Node *node, GpuView from, GpuView *view)
{
    if (node->op == OP_BROADCAST) {
        *view = repeated(from, node->width, node->height);
        return true;
    }
    if (node->op == OP_PAD) {
        const Padding *pad = &node->padding;
        if (pad->top > 0 || pad->left > 0 || pad->bottom > 0 || pad->right > 0)
            return false;
        from.offset -= pad->top * from.y_step + pad->left * from.x_step;
    } else if (node->op == OP_SELECT) {
        const int first = node->sources[0].channel;
        for (int c = 0; c < node->channels; c++)
            if (node->sources[c].input || node->sources[c].channel != first + c || first % 4)
                return false;
        from.offset += first / 4 * from.plane_step;
    } else {
        return false;
    }
    *view = from;
    view->width = node->width;
    view->height = node->height;
    view->channels = node->channels;
    return true;
}

/* The step that makes a node which only one other reads, so that it need not be stored. */
static GpuStep *open_step(const StepPlanner *planner, int node)
{
    const int maker = planner->makers[node];
    return maker >= 0 && planner->uses[node] == 1 ? &planner->plan->steps[maker] : NULL;
}

static int add_link(StepPlanner *planner, int n)
{
    GpuSteps *plan = planner->plan;
    const Node *node = &planner->graph->nodes[n];
    GpuLink link = {.node = node};
    /* Of two inputs, only the one that is made later has the other at hand. */
    int input = node->inputs[0];
    if (node->op == OP_BINARY) {
        const GpuView first = plan->views[input], second = plan->views[node->inputs[1]];
        link.operand_is_first =
            plan->storages[second.storage].first_step > plan->storages[first.storage].first_step;
        link.operand = link.operand_is_first ? first : second;
        input = node->inputs[link.operand_is_first];
    }
    GpuStep *step = open_step(planner, input);
    if (!step || step->link_count == MAX_LINKS) {
        const Node copy = {.op = OP_PAD,
                           .channels = node->channels,
                           .height = node->height,
                           .width = node->width,
                           .input_count = 1};
        TRY(add_step(plan, copy, &plan->views[input], &plan->views[n]));
        step = &plan->steps[plan->step_count - 1];
    }
    step->links[step->link_count++] = link;
    plan->views[n] = step->result;
    return (int)(step - plan->steps);
}

/* A fused shuffle pads its result to whole quads, which would be most of the work for one channel.
 */
static bool fuse_shuffle(StepPlanner *planner, int n)
{
    const Node *node = &planner->graph->nodes[n];
    GpuStep *step = node->op == OP_DEPTH_TO_SPACE ? open_step(planner, node->inputs[0]) : NULL;
    if (!step || step->node.op != OP_CONV || step->link_count || step->block > 1 ||
        node->channels < 3)
        return false;
    step->block = node->block;
    planner->plan->views[n] = step->result = whole_view(step->result.storage, node);
    planner->plan->storages[step->result.storage].quads =
        step->result.plane_step * plane_count(node->channels);
    return true;
}

/* Sets the node's view, and its maker if it has one. */
static int add_node(StepPlanner *planner, int n)
{
    GpuSteps *plan = planner->plan;
    const Node *node = &planner->graph->nodes[n];
    GpuView *view = &plan->views[n], *inputs;
    int *maker = &planner->makers[n];
    *maker = -1;
    if (!node->input_count) {
        TRY(add_storage(plan, node, -1, view));
        plan->storages[view->storage].constant = node->op == OP_CONSTANT ? node : NULL;
        return VINFER_OK;
    }
    ARENA_NEW(&plan->arena, inputs, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = plan->views[node->inputs[i]];
    if (make_view(node, inputs[0], view))
        return VINFER_OK;

    if (node->op == OP_ACTIVATION || node->op == OP_BINARY) {
        TRY(*maker = add_link(planner, n));
    } else if (fuse_shuffle(planner, n)) {
        *maker = planner->makers[node->inputs[0]];
    } else {
        TRY(node->op == OP_REDUCE ? add_reduce(plan, node, inputs[0], view)
                                  : add_step(plan, *node, inputs, view));
        *maker = plan->step_count - 1;
        plan->steps[*maker].may_use_halves =
            plan->uses_halves && absorbs_rounding(planner->graph, node);
        if (node->op == OP_TRANSPOSED_CONV)
            plan->steps[*maker].block = node->conv.stride;
    }
    plan->storages[view->storage].is_half =
        !planner->needs_f32[n] && (node->width > 1 || node->height > 1);
    return VINFER_OK;
}

/* ---- Buffers ---- */

static int read_count(const GpuStep *step)
{
    return step->node.input_count + step->link_count;
}

/* What a step reads, by index; NULL where that is no buffer's. */
static GpuStorage *storage_read(const GpuSteps *plan, const GpuStep *step, int index)
{
    const int inputs = step->node.input_count;
    const GpuView *view =
        index < inputs ? &step->inputs[index] : &step->links[index - inputs].operand;
    GpuStorage *storage = &plan->storages[view->storage];
    return view->channels && !storage->constant ? storage : NULL;
}

/* The smallest free buffer that is large enough; else the largest, which grows; else a new one. */
static int choose_buffer(const GpuSteps *plan, const int *busy_until, int step, size_t size)
{
    const size_t *sizes = plan->buffer_sizes;
    int best = -1;
    for (int i = 0; i < plan->buffer_count; i++)
        if (busy_until[i] < step &&
            (best < 0 || (sizes[best] < size ? sizes[i] > sizes[best]
                                             : sizes[i] >= size && sizes[i] < sizes[best])))
            best = i;
    return best < 0 ? plan->buffer_count : best;
}

static int assign_buffers(GpuSteps *plan, const Graph *graph)
{
    for (int s = 0; s < plan->step_count; s++)
        for (int i = 0; i < read_count(&plan->steps[s]); i++)
            if (storage_read(plan, &plan->steps[s], i))
                storage_read(plan, &plan->steps[s], i)->last_step = s;
    for (int i = 0; i < graph->output_count; i++)
        plan->storages[plan->views[graph->outputs[i].node].storage].last_step = plan->step_count;

    int *busy_until;
    ARENA_NEW(&plan->arena, busy_until, plan->storage_count);
    ARENA_NEW(&plan->arena, plan->buffer_sizes, plan->storage_count);
    for (GpuStorage *storage = plan->storages; storage < plan->storages + plan->storage_count;
         storage++) {
        const size_t size = storage->quads * quad_size(storage->is_half);
        if (storage->constant) {
            storage->offset = plan->constant_bytes;
            plan->constant_bytes += size;
            continue;
        }
        const int buffer = storage->buffer =
            choose_buffer(plan, busy_until, storage->first_step, size);
        plan->buffer_count += buffer == plan->buffer_count;
        busy_until[buffer] = storage->last_step;
        if (size > plan->buffer_sizes[buffer])
            plan->buffer_sizes[buffer] = size;
    }
    return VINFER_OK;
}

/* Steps between two barriers form a round, and may run at once. */
static int place_barriers(GpuSteps *plan)
{
    int *read_in, *written_in, round = 0; /* the last round for each buffer */
    ARENA_NEW(&plan->arena, read_in, plan->buffer_count);
    ARENA_NEW(&plan->arena, written_in, plan->buffer_count);
    for (GpuStep *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        const int written = plan->storages[step->result.storage].buffer;
        step->waits = read_in[written] == round || written_in[written] == round;
        for (int i = 0; i < read_count(step); i++)
            if (storage_read(plan, step, i))
                step->waits |= written_in[storage_read(plan, step, i)->buffer] == round;
        round += step->waits;
        written_in[written] = round;
        for (int i = 0; i < read_count(step); i++)
            if (storage_read(plan, step, i))
                read_in[storage_read(plan, step, i)->buffer] = round;
    }
    return VINFER_OK;
}

int steps_plan(GpuSteps *steps, const Graph *graph, bool halves, VinferError *error)
{
    *steps = (GpuSteps){.arena = {.limit = MAX_PLANNING_BYTES, .error = error}};
    StepPlanner planner = {.plan = steps, .graph = graph};
    ARENA_NEW(&steps->arena, steps->views, graph->node_count);
    ARENA_NEW(&steps->arena, planner.uses, graph->node_count);
    ARENA_NEW(&steps->arena, planner.makers, graph->node_count);
    ARENA_NEW(&steps->arena, planner.needs_f32, graph->node_count);
    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        for (int i = 0; i < node->input_count; i++)
            planner.uses[node->inputs[i]]++;
    for (int i = 0; i < graph->output_count; i++)
        planner.uses[graph->outputs[i].node]++;
    choose_precision(&planner, halves);
    for (int n = 0; n < graph->node_count; n++)
        TRY(add_node(&planner, n));
    TRY(assign_buffers(steps, graph));
    return place_barriers(steps);
}

void steps_free(GpuSteps *steps)
{
    arena_free(&steps->arena);
}
