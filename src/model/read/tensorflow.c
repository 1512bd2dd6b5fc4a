#include <string.h>

#include "base/numbers.h"
#include "model/source.h"

/* Field numbers of TensorFlow's GraphDef and its parts. */
enum { GRAPH_NODE = 1, NODE_NAME = 1, NODE_OP, NODE_INPUT, NODE_ATTRIBUTE = 5 };
enum { ENTRY_KEY = 1, ENTRY_VALUE = 2 };
enum { VALUE_LIST = 1, VALUE_S, VALUE_I, VALUE_F, VALUE_B, VALUE_TYPE, VALUE_SHAPE, VALUE_TENSOR };
enum { TENSOR_TYPE = 1, TENSOR_SHAPE, TENSOR_CONTENT = 4, TENSOR_FLOATS, TENSOR_DOUBLES };
enum { TENSOR_INTS = 7, TENSOR_INT64S = 10, TENSOR_BOOLS, TENSOR_HALVES = 13 };
enum { TENSOR_UINT32S = 16, TENSOR_UINT64S };
enum { SHAPE_DIM = 2, SHAPE_UNKNOWN_RANK = 3, DIM_SIZE = 1 };

static const struct {
    Element element;
    int field; /* of a tensor that lists its values */
} types[] = {
    [1] = {ELEMENT_F32, TENSOR_FLOATS},   [2] = {ELEMENT_F64, TENSOR_DOUBLES},
    [3] = {ELEMENT_I32, TENSOR_INTS},     [4] = {ELEMENT_U8, TENSOR_INTS},
    [5] = {ELEMENT_I16, TENSOR_INTS},     [6] = {ELEMENT_I8, TENSOR_INTS},
    [9] = {ELEMENT_I64, TENSOR_INT64S},   [10] = {ELEMENT_BOOL, TENSOR_BOOLS},
    [14] = {ELEMENT_BF16, TENSOR_HALVES}, [17] = {ELEMENT_U16, TENSOR_INTS},
    [19] = {ELEMENT_F16, TENSOR_HALVES},  [22] = {ELEMENT_U32, TENSOR_UINT32S},
    [23] = {ELEMENT_U64, TENSOR_UINT64S},
};

Element tensorflow_element(int64_t code)
{
    return code >= 0 && code < COUNT_OF(types) ? types[code].element : ELEMENT_OTHER;
}

static int read_tensor(Model *model, Wire tensor, SourceNode *node)
{
    ARENA_NEW(&model->arena, node->constant, 1);
    Constant *constant = node->constant;
    const int64_t type = wire_integer(tensor, TENSOR_TYPE);
    constant->element = tensorflow_element(type);
    for (Wire shape = wire_bytes(tensor, TENSOR_SHAPE), dim;
         wire_next_bytes(&shape, SHAPE_DIM, &dim);)
        constant_add_dimension(constant, wire_integer(dim, DIM_SIZE));

    const Wire raw = wire_bytes(tensor, TENSOR_CONTENT);
    constant->data = raw.size ? raw.data : tensor.data;
    constant->size = raw.size ? raw.size : tensor.size;
    if (!raw.size && constant->element != ELEMENT_OTHER) {
        constant->field = types[type].field;
        constant->repeats_last = true;
    }
    return VINFER_OK;
}

static int read_attribute(Model *model, Wire entry, SourceNode *node)
{
    const char *name;
    Attribute *attribute;
    TRY(source_string(model, wire_bytes(entry, ENTRY_KEY), &name));
    TRY(source_add_attribute(model, node, name, &attribute));

    const Wire value = wire_bytes(entry, ENTRY_VALUE), list = wire_bytes(value, VALUE_LIST);
    const Wire numbers = list.data ? list : value; /* both use the same field numbers */
    TRY(source_add_list(model, attribute, numbers, VALUE_I, ELEMENT_I64));
    TRY(source_add_list(model, attribute, numbers, VALUE_F, ELEMENT_F32));
    TRY(source_add_list(model, attribute, numbers, VALUE_B, ELEMENT_BOOL));
    TRY(source_add_list(model, attribute, numbers, VALUE_TYPE, ELEMENT_I32));

    const Wire text = wire_bytes(value, VALUE_S), tensor = wire_bytes(value, VALUE_TENSOR);
    if (text.data)
        TRY(source_string(model, text, &attribute->text));
    return tensor.data ? read_tensor(model, tensor, node) : VINFER_OK;
}

static int read_node(Model *model, Wire message)
{
    SourceNode *node;
    TRY(source_add_node(model, &node));
    TRY(source_string(model, wire_bytes(message, NODE_NAME), &node->name));
    TRY(source_string(model, wire_bytes(message, NODE_OP), &node->op));
    if (!*node->name || !*node->op)
        return DAMAGED(model, "damaged TensorFlow graph: a node has no name or no operator");
    if (is_one_of(node->op, "Placeholder PlaceholderV2"))
        node->role = ROLE_INPUT;
    else if (!strcmp(node->op, "Const"))
        node->role = ROLE_CONSTANT;
    for (Wire entry; wire_next_bytes(&message, NODE_ATTRIBUTE, &entry);)
        TRY(read_attribute(model, entry, node));
    return source_add_name(model, node->name, (Outlet){model->node_count - 1, 0});
}

static int connect_node(Model *model, Wire message, SourceNode *node, bool *is_read)
{
    for (Wire input; wire_next_bytes(&message, NODE_INPUT, &input);) {
        const char *name;
        TRY(source_string(model, input, &name));
        const bool orders_only = *name == '^';
        Outlet port;
        if (!source_find(model, name + orders_only, &port))
            return DAMAGED(model, "damaged TensorFlow graph: nothing computes the tensor '%s'",
                           name);
        is_read[port.node] = true;
        if (!orders_only)
            TRY(source_add_input(model, node, port));
    }
    return VINFER_OK;
}

static Wire find_value(Wire message, const char *name)
{
    for (Wire entry; wire_next_bytes(&message, NODE_ATTRIBUTE, &entry);)
        if (wire_equals(wire_bytes(entry, ENTRY_KEY), name))
            return wire_bytes(entry, ENTRY_VALUE);
    return (Wire){.damaged = message.damaged};
}

static int declare(Model *model, Wire message, int index, Interface *interface)
{
    Wire shape = wire_bytes(find_value(message, "shape"), VALUE_SHAPE);
    if (!shape.data) {
        Wire shapes = wire_bytes(find_value(message, "_output_shapes"), VALUE_LIST);
        wire_next_bytes(&shapes, VALUE_SHAPE, &shape);
    }
    Wire type = find_value(message, "dtype");
    if (!type.data)
        type = find_value(message, "DstT");
    if (!type.data)
        type = find_value(message, "T");

    VinferTensor tensor = {
        .name = model->nodes[index].name,
        .type = element_type(tensorflow_element(wire_integer(type, VALUE_TYPE))),
        /* Old graphs write an unknown shape as an empty one. */
        .rank = !shape.size || wire_integer(shape, SHAPE_UNKNOWN_RANK) ? VINFER_DYNAMIC : 0,
    };
    for (Wire dim; wire_next_bytes(&shape, SHAPE_DIM, &dim);)
        source_add_dimension(&tensor, wire_integer(dim, DIM_SIZE));
    return source_declare(model, interface, &tensor, (Outlet){index, 0});
}

static bool gives_a_result(const SourceNode *node)
{
    return node->input_count &&
           !is_one_of(node->op, "NoOp Assert Assign AssignVariableOp Save SaveV2 RestoreV2");
}

static int read_graph(Model *model, Wire graph)
{
    for (Wire rest = graph, item; wire_next_bytes(&rest, GRAPH_NODE, &item);)
        TRY(read_node(model, item));
    if (!model->node_count)
        return DAMAGED(model, "the file is not a frozen TensorFlow graph: it has no nodes");
    source_sort_names(model);

    bool *is_read;
    ARENA_NEW(&model->arena, is_read, model->node_count);
    int index = 0;
    for (Wire rest = graph, item; wire_next_bytes(&rest, GRAPH_NODE, &item); index++)
        TRY(connect_node(model, item, &model->nodes[index], is_read));
    index = 0;
    for (Wire rest = graph, item; wire_next_bytes(&rest, GRAPH_NODE, &item); index++) {
        if (model->nodes[index].role == ROLE_INPUT)
            TRY(declare(model, item, index, &model->inputs));
        else if (!is_read[index] && gives_a_result(&model->nodes[index]))
            TRY(declare(model, item, index, &model->outputs));
    }
    return VINFER_OK;
}

int read_tensorflow(Model *model, const VinferModelConfig *config)
{
    bool damaged = false;
    const int status = read_graph(model, (Wire){config->data.data, config->data.size, &damaged});
    return damaged ? DAMAGED(model, "damaged TensorFlow graph: the file is cut short or corrupt")
                   : status;
}
