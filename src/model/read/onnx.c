#include <string.h>

#include "base/numbers.h"
#include "model/read/onnx_external.h"

/* Field numbers of onnx.proto. */
enum { MODEL_GRAPH = 7, MODEL_OPSET = 8, MODEL_METADATA = 14 };
enum { OPSET_DOMAIN = 1, OPSET_VERSION = 2, ENTRY_KEY = 1, ENTRY_VALUE = 2 };
enum { GRAPH_NODE = 1, GRAPH_INITIALIZER = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12 };
enum { GRAPH_SPARSE_INITIALIZER = 15, SPARSE_VALUES = 1 };
enum { NODE_INPUT = 1, NODE_OUTPUT, NODE_NAME, NODE_OP, NODE_ATTRIBUTE, NODE_DOMAIN = 7 };
enum { ATTRIBUTE_NAME = 1, ATTRIBUTE_F, ATTRIBUTE_I, ATTRIBUTE_S, ATTRIBUTE_T };
enum { ATTRIBUTE_FLOATS = 7, ATTRIBUTE_INTS = 8, ATTRIBUTE_TYPE = 20, TYPE_FLOAT = 1, TYPE_INT };
enum { TENSOR_DIMS = 1, TENSOR_TYPE, TENSOR_FLOATS = 4, TENSOR_INT32S, TENSOR_INT64S = 7 };
enum { TENSOR_NAME = 8, TENSOR_RAW, TENSOR_DOUBLES, TENSOR_UINT64S, TENSOR_IS_EXTERNAL = 14 };
enum { VALUE_NAME = 1, VALUE_TYPE = 2, TYPE_TENSOR = 1, TYPE_ELEMENT = 1, TYPE_SHAPE = 2 };
enum { SHAPE_DIM = 1, DIM_VALUE = 1 };

typedef struct OnnxReader {
    Model *model;
    const VinferModelConfig *config;
    int opset;
} OnnxReader;

Element onnx_element(int64_t code)
{
    static const Element elements[] = {
        [1] = ELEMENT_F32,   [2] = ELEMENT_U8,   [3] = ELEMENT_I8,   [4] = ELEMENT_U16,
        [5] = ELEMENT_I16,   [6] = ELEMENT_I32,  [7] = ELEMENT_I64,  [9] = ELEMENT_BOOL,
        [10] = ELEMENT_F16,  [11] = ELEMENT_F64, [12] = ELEMENT_U32, [13] = ELEMENT_U64,
        [16] = ELEMENT_BF16,
    };
    return code >= 0 && code < COUNT_OF(elements) ? elements[code] : ELEMENT_OTHER;
}

static int list_field(Element element)
{
    switch (element) {
    case ELEMENT_F32:
        return TENSOR_FLOATS;
    case ELEMENT_F64:
        return TENSOR_DOUBLES;
    case ELEMENT_I64:
        return TENSOR_INT64S;
    case ELEMENT_U32:
    case ELEMENT_U64:
        return TENSOR_UINT64S;
    default:
        return TENSOR_INT32S;
    }
}

static int read_tensor(OnnxReader *reader, Wire tensor, SourceNode *node)
{
    ARENA_NEW(&reader->model->arena, node->constant, 1);
    Constant *constant = node->constant;
    constant->element = onnx_element(wire_integer(tensor, TENSOR_TYPE));
    WireList dims = wire_list(tensor, TENSOR_DIMS, WIRE_VARINT);
    for (uint64_t size; wire_list_next(&dims, &size);)
        constant_add_dimension(constant, (int64_t)size);
    if (wire_integer(tensor, TENSOR_IS_EXTERNAL))
        return onnx_locate_external(reader->model, reader->config, tensor, constant);

    const Wire raw = wire_bytes(tensor, TENSOR_RAW);
    constant->data = raw.data ? raw.data : tensor.data;
    constant->size = raw.data ? raw.size : tensor.size;
    constant->field = raw.data ? 0 : list_field(constant->element);
    return VINFER_OK;
}

static int read_attribute(OnnxReader *reader, Wire message, SourceNode *node)
{
    Model *model = reader->model;
    const char *name;
    Attribute *attribute;
    TRY(source_string(model, wire_bytes(message, ATTRIBUTE_NAME), &name));
    TRY(source_add_attribute(model, node, name, &attribute));
    TRY(source_add_list(model, attribute, message, ATTRIBUTE_F, ELEMENT_F32));
    TRY(source_add_list(model, attribute, message, ATTRIBUTE_I, ELEMENT_I64));
    TRY(source_add_list(model, attribute, message, ATTRIBUTE_FLOATS, ELEMENT_F32));
    TRY(source_add_list(model, attribute, message, ATTRIBUTE_INTS, ELEMENT_I64));
    const int64_t type = wire_integer(message, ATTRIBUTE_TYPE);
    if (!attribute->count && (type == TYPE_FLOAT || type == TYPE_INT)) /* a zero may be omitted */
        TRY(source_add_number(model, attribute, 0));

    const Wire text = wire_bytes(message, ATTRIBUTE_S), tensor = wire_bytes(message, ATTRIBUTE_T);
    if (text.data)
        TRY(source_string(model, text, &attribute->text));
    return tensor.data ? read_tensor(reader, tensor, node) : VINFER_OK;
}

static bool is_standard_domain(Wire domain)
{
    return !domain.size || wire_equals(domain, "ai.onnx");
}

/* An operator of another domain is "domain.Name", so that it is not taken for a standard one. */
static int read_operator(Model *model, Wire message, SourceNode *node)
{
    const Wire domain = wire_bytes(message, NODE_DOMAIN), op = wire_bytes(message, NODE_OP);
    if (!op.size)
        return DAMAGED(model, "damaged ONNX: a node has no operator");
    if (is_standard_domain(domain))
        return source_string(model, op, &node->op);
    char *joined;
    ARENA_NEW(&model->arena, joined, domain.size + op.size + 2);
    memcpy(joined, domain.data, domain.size);
    joined[domain.size] = '.';
    memcpy(joined + domain.size + 1, op.data, op.size);
    node->op = joined;
    return VINFER_OK;
}

static int read_node(OnnxReader *reader, Wire message)
{
    Model *model = reader->model;
    SourceNode *node;
    TRY(source_add_node(model, &node));
    node->version = reader->opset;
    TRY(source_string(model, wire_bytes(message, NODE_NAME), &node->name));
    TRY(read_operator(model, message, node));
    for (Wire rest = message, item; wire_next_bytes(&rest, NODE_ATTRIBUTE, &item);)
        TRY(read_attribute(reader, item, node));
    for (Wire rest = message, item; wire_next_bytes(&rest, NODE_OUTPUT, &item);) {
        if (node->output_count == MAX_NODE_LINKS)
            return source_past_limit(model, MAX_NODE_LINKS, "outputs of a node");
        const Outlet port = {model->node_count - 1, node->output_count++};
        const char *name;
        TRY(source_string(model, item, &name));
        if (*name)
            TRY(source_add_name(model, name, port));
        if (!*node->name)
            node->name = name;
    }
    if (!strcmp(node->op, "Constant"))
        node->role = ROLE_CONSTANT;
    return VINFER_OK;
}

static int add_named_node(Model *model, Wire name, Role role, SourceNode **node)
{
    TRY(source_add_node(model, node));
    (*node)->role = role;
    (*node)->op = role == ROLE_INPUT ? "input" : "initializer";
    (*node)->output_count = 1;
    TRY(source_string(model, name, &(*node)->name));
    return source_add_name(model, (*node)->name, (Outlet){model->node_count - 1, 0});
}

/* Adds the graph's own nodes first, so that the nth of them is model->nodes[n]. Inputs come last,
 * since old files list every initializer as an input too. */
static int add_nodes(OnnxReader *reader, Wire graph)
{
    Model *model = reader->model;
    SourceNode *node;
    for (Wire rest = graph, item; wire_next_bytes(&rest, GRAPH_NODE, &item);)
        TRY(read_node(reader, item));
    for (Wire rest = graph, item; wire_next_bytes(&rest, GRAPH_INITIALIZER, &item);) {
        TRY(add_named_node(model, wire_bytes(item, TENSOR_NAME), ROLE_CONSTANT, &node));
        TRY(read_tensor(reader, item, node));
    }
    for (Wire rest = graph, item; wire_next_bytes(&rest, GRAPH_SPARSE_INITIALIZER, &item);)
        TRY(add_named_node(model, wire_bytes(wire_bytes(item, SPARSE_VALUES), TENSOR_NAME),
                           ROLE_CONSTANT, &node));
    for (Wire rest = graph, item; wire_next_bytes(&rest, GRAPH_INPUT, &item);)
        TRY(add_named_node(model, wire_bytes(item, VALUE_NAME), ROLE_INPUT, &node));
    source_sort_names(model);
    return VINFER_OK;
}

static int find_tensor(Model *model, Wire text, const char **name, Outlet *port)
{
    TRY(source_string(model, text, name));
    if (!source_find(model, *name, port))
        return DAMAGED(model, "damaged ONNX: nothing computes the tensor '%s'", *name);
    return VINFER_OK;
}

static int connect_nodes(Model *model, Wire graph)
{
    int index = 0;
    for (Wire message; wire_next_bytes(&graph, GRAPH_NODE, &message); index++) {
        for (Wire input; wire_next_bytes(&message, NODE_INPUT, &input);) {
            const char *name;
            Outlet port = {-1, 0};
            if (input.size)
                TRY(find_tensor(model, input, &name, &port));
            TRY(source_add_input(model, &model->nodes[index], port));
        }
    }
    return VINFER_OK;
}

static int declare_values(Model *model, Wire graph, int field, Interface *interface)
{
    for (Wire value; wire_next_bytes(&graph, field, &value);) {
        const Wire type = wire_bytes(wire_bytes(value, VALUE_TYPE), TYPE_TENSOR);
        Wire shape = wire_bytes(type, TYPE_SHAPE);
        VinferTensor tensor = {
            .type = element_type(onnx_element(wire_integer(type, TYPE_ELEMENT))),
            .rank = shape.data ? 0 : VINFER_DYNAMIC,
        };
        for (Wire dim; wire_next_bytes(&shape, SHAPE_DIM, &dim);) {
            const int64_t size = wire_integer(dim, DIM_VALUE);
            source_add_dimension(&tensor, size > 0 ? size : VINFER_DYNAMIC);
        }
        Outlet port;
        TRY(find_tensor(model, wire_bytes(value, VALUE_NAME), &tensor.name, &port));
        if (field == GRAPH_OUTPUT || model->nodes[port.node].role == ROLE_INPUT)
            TRY(source_declare(model, interface, &tensor, port));
    }
    return VINFER_OK;
}

static int read_model(Model *model, const VinferModelConfig *config, Wire file)
{
    OnnxReader reader = {model, config, 1};
    TRY(onnx_check_external(model, config, file));
    for (Wire rest = file, item; wire_next_bytes(&rest, MODEL_OPSET, &item);)
        if (is_standard_domain(wire_bytes(item, OPSET_DOMAIN)))
            reader.opset = (int)wire_integer(item, OPSET_VERSION);
    for (Wire rest = file, item; wire_next_bytes(&rest, MODEL_METADATA, &item);) {
        const char *key, *value;
        TRY(source_string(model, wire_bytes(item, ENTRY_KEY), &key));
        TRY(source_string(model, wire_bytes(item, ENTRY_VALUE), &value));
        TRY(source_add_metadata(model, key, value));
    }
    const Wire graph = wire_bytes(file, MODEL_GRAPH);
    TRY(add_nodes(&reader, graph));
    TRY(connect_nodes(model, graph));
    TRY(declare_values(model, graph, GRAPH_INPUT, &model->inputs));
    TRY(declare_values(model, graph, GRAPH_OUTPUT, &model->outputs));
    return model->outputs.count ? VINFER_OK : DAMAGED(model, "damaged ONNX: it has no outputs");
}

int read_onnx(Model *model, const VinferModelConfig *config)
{
    bool damaged = false;
    const int status =
        read_model(model, config, (Wire){config->data.data, config->data.size, &damaged});
    return damaged ? DAMAGED(model, "damaged ONNX: the file is cut short or corrupt") : status;
}
