/* Walks the source graph from the output back to the input, and lowers each node on the way home.
 */
#include <string.h>

#include "base/numbers.h"
#include "model/lower/step.h"

#define MAX_LOWERING_BYTES ((size_t)512 << 20) /* stated in docs/native-operators.md */

typedef struct Visit {
    const Spelling *spelling;
    bool is_started;
    int next_input;
    int reader;     /* the node that waits for this one, or -1 */
    Value *outputs; /* set when it is done */
    int output_count;
} Visit;

typedef struct Walk {
    const Model *model;
    Builder builder;
    Visit *visits;
} Walk;

const Spelling *const spelling_tables[] = {
    convolution_spellings, activation_spellings, arithmetic_spellings,
    shape_spellings,       slice_spellings,      space_spellings,
    resize_spellings,      reduction_spellings,  NULL,
};

static const Spelling *find_spelling(VinferFormat format, const char *op)
{
    for (const Spelling *const *table = spelling_tables; *table; table++)
        for (const Spelling *row = *table; row->lower; row++)
            if (is_one_of(op, spelling_names(row, format)))
                return row;
    return NULL;
}

static int lower_constant(Step *step)
{
    const SourceNode *source = step->source;
    const Constant *constant = source->constant;
    if (!constant) { /* ONNX also has value_int, value_floats and so on */
        const Attribute *list = source->attribute_count == 1 ? source->attributes : NULL;
        if (!list || !is_one_of(list->name, "value_int value_ints value_float value_floats"))
            return STEP_FAIL(step, UNSUPPORTED, "sparse and text constants are not supported");
        const Element element = strstr(list->name, "int") ? ELEMENT_I64 : ELEMENT_F32;
        if (list->count == 1 && is_one_of(list->name, "value_int value_float"))
            return value_of_scalar(step->builder, step->outputs, element, list->numbers[0]);
        return value_of_list(step->builder, step->outputs, element, list->numbers, list->count);
    }

    Shape shape = {.rank = constant->rank};
    memcpy(shape.size, constant->shape, sizeof shape.size);
    /* TensorFlow stores a uniform tensor, which may be as large as a frame, as its one value. */
    const bool is_uniform = constant_is_uniform(constant);
    if (!is_uniform && constant->element != ELEMENT_OTHER &&
        !constant_is_complete(constant, shape_count(&shape)))
        return STEP_FAIL(step, INVALID, "it has fewer values than its shape");
    double *data;
    TRY(value_new(step->builder, step->outputs, constant->element,
                  is_uniform ? &(Shape){0} : &shape, &data));
    TRY(constant_decode(constant, data, value_count(step->outputs), step->builder->arena->error));
    return value_broadcast(step->builder, step->outputs, &shape);
}

static int find_value(Walk *walk, Port port, Value **value)
{
    const Visit *visit = &walk->visits[port.node];
    if (!visit->outputs || port.output >= visit->output_count)
        return BUILD_FAIL(&walk->builder, UNSUPPORTED, "output %d of %s is not supported",
                          port.output, walk->model->nodes[port.node].op);
    *value = &visit->outputs[port.output];
    return VINFER_OK;
}

static int check_state(Builder *builder, const Value *value, unsigned takes)
{
    if (value->data)
        return VINFER_OK;
    if (value->sign_test && !(takes & TAKES_SIGN_TEST))
        return BUILD_FAIL(builder, UNSUPPORTED, "a comparison is supported only as part of PReLU");
    if (value->dilation_y && !(takes & TAKES_DILATED))
        return BUILD_FAIL(builder, UNSUPPORTED,
                          "SpaceToBatch is supported only around a convolution");
    if (!value->sign_test && element_is_integer(value->element) && !(takes & TAKES_INTEGERS))
        return BUILD_FAIL(builder, UNSUPPORTED, "arithmetic on integer pictures is not supported");
    return VINFER_OK;
}

static int lower_operator(Walk *walk, Step *step, const Spelling *spelling)
{
    const SourceNode *source = step->source;
    step->variant = spelling->variant;
    step->input_count = source->input_count;
    ARENA_NEW(walk->builder.arena, step->inputs, source->input_count);
    for (int i = 0; i < source->input_count; i++) {
        if (source->inputs[i].node < 0)
            continue;
        TRY(find_value(walk, source->inputs[i], &step->inputs[i]));
        TRY(check_state(&walk->builder, step->inputs[i],
                        spelling->takes & (i ? TAKES_INTEGERS : ~0u)));
    }
    for (int i = 0; i < spelling->required_inputs; i++)
        if (!step_input(step, i))
            return STEP_FAIL(step, INVALID, "it needs %d inputs", spelling->required_inputs);
    if (step_input(step, 0))
        step->outputs[0] = *step->inputs[0];
    return spelling->lower(step);
}

static int lower_node(Walk *walk, int index)
{
    Visit *visit = &walk->visits[index];
    const SourceNode *source = &walk->model->nodes[index];
    Step step = {.builder = &walk->builder, .format = walk->model->format, .source = source};
    TRY(step_outputs(&step, 1));
    const int status =
        visit->spelling ? lower_operator(walk, &step, visit->spelling) : lower_constant(&step);
    if (status < 0) {
        error_prepend(walk->builder.arena->error,
                      status == VINFER_ERROR_UNSUPPORTED
                          ? "the native engine cannot run the operator %s (node '%s'): "
                          : "%s (node '%s'): ",
                      source->op, source->name);
        return status;
    }
    visit->outputs = step.outputs;
    visit->output_count = step.output_count;
    return VINFER_OK;
}

static int start_visit(Walk *walk, int index, int reader)
{
    Visit *visit = &walk->visits[index];
    const SourceNode *source = &walk->model->nodes[index];
    if (visit->is_started)
        return BUILD_FAIL(&walk->builder, INVALID, "the node '%s' depends on itself", source->name);
    if (source->role == ROLE_INPUT)
        return BUILD_FAIL(&walk->builder, UNSUPPORTED, "the model needs a second input, '%s'",
                          source->name);
    *visit = (Visit){.is_started = true, .reader = reader};
    if (source->role != ROLE_CONSTANT &&
        !(visit->spelling = find_spelling(walk->model->format, source->op)))
        return BUILD_FAIL(&walk->builder, UNSUPPORTED,
                          "the native engine does not have the operator %s (node '%s')", source->op,
                          source->name);
    return VINFER_OK;
}

/* Depth first, without recursion. Gives the order in which to lower, having found any unknown
 * operator before weights are decoded. */
static int order_nodes(Walk *walk, int last, int *order)
{
    int count = 0;
    bool *is_listed;
    ARENA_NEW(walk->builder.arena, is_listed, walk->model->node_count);
    if (walk->visits[last].outputs)
        return 0;
    TRY(start_visit(walk, last, -1));
    for (int at = last; at >= 0;) {
        Visit *visit = &walk->visits[at];
        const SourceNode *source = &walk->model->nodes[at];
        if (visit->next_input == source->input_count) {
            order[count++] = at;
            is_listed[at] = true;
            at = visit->reader;
            continue;
        }
        const int input = source->inputs[visit->next_input++].node;
        if (input >= 0 && !is_listed[input] && !walk->visits[input].outputs) {
            TRY(start_visit(walk, input, at));
            at = input;
        }
    }
    return count;
}

static int add_input(Walk *walk, const Lowering *lowering)
{
    Builder *builder = &walk->builder;
    int index;
    TRY(source_find_input(walk->model, lowering->input, &index, builder->arena->error));
    const VinferTensor *tensor = &walk->model->inputs.tensors[index];
    if (lowering->layout == LAYOUT_UNKNOWN)
        return BUILD_FAIL(builder, INVALID,
                          "the input's layout is unknown; set layout=nchw or nhwc");
    if (tensor->rank != VINFER_DYNAMIC && tensor->rank != 4)
        return BUILD_FAIL(builder, UNSUPPORTED, "the input of shape %s is not a picture",
                          tensor_shape_text(tensor).text);

    Visit *visit = &walk->visits[walk->model->inputs.ports[index].node];
    ARENA_NEW(builder->arena, visit->outputs, 1);
    visit->output_count = 1;
    const bool is_float = tensor->type == VINFER_TYPE_F32 || tensor->type == VINFER_TYPE_F16 ||
                          tensor->type == VINFER_TYPE_F64;
    const int node = build_input(builder, lowering->channels, lowering->height, lowering->width);
    return value_of_node(builder, visit->outputs, node, lowering->layout,
                         is_float ? ELEMENT_F32 : ELEMENT_U8);
}

static int finish(Builder *builder, Value *output, Graph **graph, Layout *layout)
{
    TRY(check_state(builder, output, TAKES_INTEGERS));
    if (output->data || value_rank(output) != 4 ||
        (value_count(output) && !value_can_settle(output)))
        return BUILD_FAIL(
            builder, UNSUPPORTED,
            "the native engine runs only picture networks, and the output of shape %s "
            "is not a picture made from the input",
            shape_text(&output->view.shape).text);
    const int node = value_settle(builder, output, LAYOUT_UNKNOWN);
    TRY(node);
    *layout = output->layout;
    return builder_finish(builder, node, graph);
}

static int lower_model(Walk *walk, const Lowering *lowering, Graph **graph, Layout *layout)
{
    Arena *arena = walk->builder.arena;
    int *order;
    ARENA_NEW(arena, walk->visits, walk->model->node_count);
    ARENA_NEW(arena, order, walk->model->node_count);
    TRY(add_input(walk, lowering));
    Port port;
    TRY(source_find_output(walk->model, lowering->output, &port, arena->error));
    const int count = order_nodes(walk, port.node, order);
    TRY(count);
    for (int i = 0; i < count; i++)
        TRY(lower_node(walk, order[i]));
    Value *output;
    TRY(find_value(walk, port, &output));
    return finish(&walk->builder, output, graph, layout);
}

int model_lower(Graph **graph, Layout *output_layout, const Model *model, const Lowering *lowering,
                VinferError *error)
{
    Arena arena = {.limit = MAX_LOWERING_BYTES, .error = error};
    Walk walk = {.model = model, .builder.arena = &arena};
    *graph = NULL;
    const int status = lower_model(&walk, lowering, graph, output_layout);
    arena_free(&arena);
    return status;
}
