/* Walks the source graph from the output back to the input, and lowers each node on the way home.
 */
#include <string.h>

#include "base/numbers.h"
#include "model/graph/simplify.h"
#include "model/lower/operation.h"

#define MAX_LOWERING_BYTES ((size_t)512 << 20) /* stated in docs/native-operators.md */

typedef struct Visit {
    const Spelling *spelling;
    bool is_started;
    int next_input;
    int reader;     /* the node that waits for this one, or -1 */
    Value *outputs; /* set when it is done */
    int output_count;
} Visit;

typedef struct SourceWalk {
    const Model *model;
    Builder builder;
    Visit *visits;
    int *order; /* room for every node */
} SourceWalk;

const Spelling *const spelling_tables[] = {
    convolution_spellings,
    activation_spellings,
    arithmetic_spellings,
    shape_spellings,
    slice_spellings,
    space_spellings,
    resize_spellings,
    reduction_spellings,
    normalisation_spellings,
    quantisation_spellings,
    NULL,
};

static const Spelling *find_spelling(VinferFormat format, const char *op)
{
    for (const Spelling *const *table = spelling_tables; *table; table++)
        for (const Spelling *row = *table; row->lower; row++)
            if (is_one_of(op, spelling_names(row, format)))
                return row;
    return NULL;
}

static int lower_constant(Operation *op)
{
    const SourceNode *source = op->source;
    const Constant *constant = source->constant;
    if (!constant) { /* ONNX also has value_int, value_floats and so on */
        const Attribute *list = source->attribute_count == 1 ? source->attributes : NULL;
        if (!list || !is_one_of(list->name, "value_int value_ints value_float value_floats"))
            return OPERATION_FAIL(op, UNSUPPORTED, "sparse and text constants are not supported");
        const Element element = strstr(list->name, "int") ? ELEMENT_I64 : ELEMENT_F32;
        if (list->count == 1 && is_one_of(list->name, "value_int value_float"))
            return value_of_scalar(op->builder, op->outputs, element, list->numbers[0]);
        return value_of_list(op->builder, op->outputs, element, list->numbers, list->count);
    }

    Shape shape = {.rank = constant->rank};
    memcpy(shape.size, constant->shape, sizeof shape.size);
    /* TensorFlow stores a uniform tensor, which may be as large as a frame, as its one value. */
    const bool is_uniform = constant_is_uniform(constant);
    if (!is_uniform && constant->element != ELEMENT_OTHER &&
        !constant_is_complete(constant, shape_count(&shape)))
        return OPERATION_FAIL(op, INVALID, "it has fewer values than its shape");
    double *data;
    TRY(value_new(op->builder, op->outputs, constant->element, is_uniform ? &(Shape){0} : &shape,
                  &data));
    TRY(constant_decode(constant, data, value_count(op->outputs), op->builder->arena->error));
    return value_broadcast(op->builder, op->outputs, &shape);
}

static int find_value(SourceWalk *walk, Outlet port, Value **value)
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

static int lower_operator(SourceWalk *walk, Operation *op, const Spelling *spelling)
{
    const SourceNode *source = op->source;
    op->variant = spelling->variant;
    op->input_count = source->input_count;
    ARENA_NEW(walk->builder.arena, op->inputs, source->input_count);
    for (int i = 0; i < source->input_count; i++) {
        if (source->inputs[i].node < 0)
            continue;
        TRY(find_value(walk, source->inputs[i], &op->inputs[i]));
        TRY(check_state(&walk->builder, op->inputs[i],
                        spelling->takes & (i ? TAKES_INTEGERS : ~0u)));
    }
    for (int i = 0; i < spelling->required_inputs; i++)
        if (!op_input(op, i))
            return OPERATION_FAIL(op, INVALID, "it needs %d inputs", spelling->required_inputs);
    if (op_input(op, 0))
        op->outputs[0] = *op->inputs[0];
    return spelling->lower(op);
}

static int lower_node(SourceWalk *walk, int index)
{
    Visit *visit = &walk->visits[index];
    const SourceNode *source = &walk->model->nodes[index];
    Operation op = {.builder = &walk->builder, .format = walk->model->format, .source = source};
    TRY(op_outputs(&op, 1));
    const int status =
        visit->spelling ? lower_operator(walk, &op, visit->spelling) : lower_constant(&op);
    if (status < 0) {
        error_prepend(walk->builder.arena->error,
                      status == VINFER_ERROR_UNSUPPORTED
                          ? "the native engine cannot run the operator %s (node '%s'): "
                          : "%s (node '%s'): ",
                      source->op, source->name);
        return status;
    }
    visit->outputs = op.outputs;
    visit->output_count = op.output_count;
    return VINFER_OK;
}

static int start_visit(SourceWalk *walk, int index, int reader)
{
    Visit *visit = &walk->visits[index];
    const SourceNode *source = &walk->model->nodes[index];
    if (visit->is_started)
        return BUILD_FAIL(&walk->builder, INVALID, "the node '%s' depends on itself", source->name);
    if (source->role == ROLE_INPUT)
        return BUILD_FAIL(&walk->builder, UNSUPPORTED, "the model needs a further input, '%s'",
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
static int order_nodes(SourceWalk *walk, int last, int *order)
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

static Element element_of_input(VinferType type)
{
    switch (type) {
    case VINFER_TYPE_F16:
    case VINFER_TYPE_F32:
    case VINFER_TYPE_F64:
        return ELEMENT_F32;
    case VINFER_TYPE_I32:
    case VINFER_TYPE_I64:
        return ELEMENT_I64;
    default:
        return ELEMENT_U8;
    }
}

static int add_input(SourceWalk *walk, const Port *port, int place)
{
    Builder *builder = &walk->builder;
    int index;
    TRY(source_find_input(walk->model, port->tensor.name, &index, builder->arena->error));
    const VinferTensor *declared = &walk->model->inputs.tensors[index];
    if (declared->rank != VINFER_DYNAMIC && declared->rank != port->tensor.rank)
        return BUILD_FAIL(builder, UNSUPPORTED, "the input of shape %s is not a picture",
                          tensor_shape_text(declared).text);

    Visit *visit = &walk->visits[walk->model->inputs.ports[index].node];
    ARENA_NEW(builder->arena, visit->outputs, 1);
    visit->output_count = 1;
    Value *value = visit->outputs;
    const Element element = element_of_input(declared->type);
    Shape shape = {.rank = port->tensor.rank};
    memcpy(shape.size, port->tensor.shape, sizeof shape.size);
    if (port->is_constant) {
        TRY(value_of_scalar(builder, value, element, round_to_element(port->value, element)));
        return value_broadcast(builder, value, &shape);
    }
    const Layout layout =
        port->layout == LAYOUT_NHWC && shape.rank >= 3 ? LAYOUT_NHWC : LAYOUT_NCHW;
    const PictureShape size = port_shape(port);
    const int node =
        build_input(builder, place, declared->type, size.channels, size.height, size.width);
    TRY(value_of_node(builder, value, node, layout, element));
    if (layout == LAYOUT_NHWC)
        value->view =
            view_of_frames(size.channels, (int)shape.size[shape.rank - 1], size.height, size.width);
    return value_reshape(builder, value, &shape);
}

/* Gives the node of an output, and describes its tensor in `port`. */
static int settle_output(Builder *builder, Value output, Port *port)
{
    TRY(check_state(builder, &output, TAKES_INTEGERS));
    const Shape shape = output.view.shape;
    const int rank = shape.rank;
    /* Frames on an axis of their own are only more channels. */
    if (rank > 4 && value_count(&output) && !output.data && !value_can_settle(&output)) {
        const int64_t height = shape.size[rank - 2], width = shape.size[rank - 1];
        TRY(value_reshape(builder, &output,
                          &(Shape){3, {value_count(&output) / height / width, height, width}}));
    }
    if (output.data || (value_count(&output) && !value_can_settle(&output)))
        return BUILD_FAIL(
            builder, UNSUPPORTED,
            "the native engine runs only picture networks, and the output of shape %s "
            "is not a picture made from the input",
            shape_text(&shape).text);
    const int node = value_settle(builder, &output, LAYOUT_UNKNOWN);
    port->layout = output.layout;
    port->tensor.rank = rank;
    memcpy(port->tensor.shape, shape.size, sizeof shape.size);
    return node;
}

static int add_output(SourceWalk *walk, Port *port)
{
    Outlet outlet;
    TRY(source_find_output(walk->model, port->tensor.name, &outlet, walk->builder.arena->error));
    const int count = order_nodes(walk, outlet.node, walk->order);
    TRY(count);
    for (int i = 0; i < count; i++)
        TRY(lower_node(walk, walk->order[i]));
    Value *output;
    TRY(find_value(walk, outlet, &output));
    return settle_output(&walk->builder, *output, port);
}

static int lower_model(SourceWalk *walk, Ports *ports, uint32_t wanted, Graph **graph)
{
    _Static_assert((int)MAX_PORTS <= (int)MAX_GRAPH_OUTPUTS, "every port can be an output");
    Builder *builder = &walk->builder;
    ARENA_NEW(builder->arena, walk->visits, walk->model->node_count);
    ARENA_NEW(builder->arena, walk->order, walk->model->node_count);
    for (int i = 0; i < ports->input_count; i++)
        TRY(add_input(walk, &ports->inputs[i], i));

    GraphOutput outputs[MAX_GRAPH_OUTPUTS];
    int count = 0;
    for (int i = 0; i < ports->output_count; i++) {
        if (wanted >> i & 1) {
            outputs[count] = (GraphOutput){add_output(walk, &ports->outputs[i]), i};
            TRY(outputs[count++].node);
        }
    }
    TRY(simplify(builder, outputs, count, NULL));
    return builder_finish(builder, outputs, count, graph);
}

int model_lower_ports(Graph **graph, const Model *model, Ports *ports, uint32_t wanted,
                      VinferError *error)
{
    Arena arena = {.limit = MAX_LOWERING_BYTES, .error = error};
    SourceWalk walk = {.model = model, .builder.arena = &arena};
    *graph = NULL;
    const int status = lower_model(&walk, ports, wanted, graph);
    arena_free(&arena);
    return status;
}

int model_lower(Graph **graph, Layout *output_layout, const Model *model, const Lowering *lowering,
                VinferError *error)
{
    *graph = NULL;
    if (lowering->layout == LAYOUT_UNKNOWN)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "the input's layout is unknown; set layout=nchw or nhwc");
    Ports ports = {.input_count = 1, .output_count = 1};
    Port *input = ports.inputs;
    *input = (Port){.tensor = {.name = lowering->input, .rank = 4, .shape = {1}},
                    .layout = lowering->layout};
    const int sizes[AXIS_COUNT] = {lowering->channels, lowering->height, lowering->width};
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        input->tensor.shape[layout_dimension(lowering->layout, 4, (PictureAxis)axis)] = sizes[axis];
    ports.outputs[0].tensor.name = lowering->output;
    const int status = model_lower_ports(graph, model, &ports, 1, error);
    *output_layout = ports.outputs[0].layout;
    return status;
}
