/* OpenVINO IR, versions 10 and 11. */
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include <libavutil/avstring.h>

#include "base/numbers.h"
#include "model/read/xml.h"

/* A port as edges name it. Inputs and outputs share one numbering. */
typedef struct Socket {
    int64_t layer_id, port_id;
    bool is_input;
    int node, index;
    const Xml *xml;
} Socket;

typedef struct IrReader {
    Model *model;
    VinferBinary weights;
    locale_t locale;
    Socket *sockets;
    int socket_count;
    const Xml **layers;   /* for each node */
    const Xml **arriving; /* for each node, the output port that feeds its first input */
} IrReader;

Element openvino_element(const char *name)
{
    static const char *const names[] = {
        [ELEMENT_OTHER] = "",       [ELEMENT_F16] = "f16 FP16",      [ELEMENT_BF16] = "bf16 BF16",
        [ELEMENT_F32] = "f32 FP32", [ELEMENT_F64] = "f64 FP64",      [ELEMENT_U8] = "u8 U8",
        [ELEMENT_I8] = "i8 I8",     [ELEMENT_U16] = "u16 U16",       [ELEMENT_I16] = "i16 I16",
        [ELEMENT_U32] = "u32 U32",  [ELEMENT_I32] = "i32 I32",       [ELEMENT_U64] = "u64 U64",
        [ELEMENT_I64] = "i64 I64",  [ELEMENT_BOOL] = "boolean BOOL",
    };
    for (int i = 0; i < COUNT_OF(names); i++)
        if (is_one_of(name, names[i]))
            return (Element)i;
    return ELEMENT_OTHER;
}

/* -1 for anything but a count, as for the open dimensions "?", "-1" and "1..8". */
static int64_t parse_count(const char *text)
{
    char *end;
    const long long count = strtoll(text, &end, 10);
    end += strspn(end, " ");
    return end == text || count < 0 || (*end && *end != ',') ? -1 : count;
}

static int64_t count_attribute(const Xml *element, const char *name)
{
    return parse_count(xml_attribute(element, name, ""));
}

/* Steps through a list joined by commas. */
static const char *next_item(const char *text)
{
    text += strcspn(text, ",");
    return text + (*text == ',');
}

static int parse_numbers(IrReader *reader, Attribute *attribute)
{
    const bool is_true = !av_strcasecmp(attribute->text, "true");
    if (is_true || !av_strcasecmp(attribute->text, "false"))
        return source_add_number(reader->model, attribute, is_true);
    for (const char *item = attribute->text; *item; item = next_item(item)) {
        char *end;
        const double number = strtod_l(item, &end, reader->locale);
        if (end == item)
            break;
        TRY(source_add_number(reader->model, attribute, number));
    }
    return VINFER_OK;
}

static int read_constant(IrReader *reader, const Xml *layer, SourceNode *node)
{
    const Xml *data = xml_child(layer, "data");
    const Xml *port = xml_child(xml_child(layer, "output"), "port");
    const int64_t offset = count_attribute(data, "offset"), size = count_attribute(data, "size");
    const size_t available = reader->weights.size;
    if (offset < 0 || size < 0)
        return DAMAGED(reader->model, "damaged IR: the constant '%s' has no data", node->name);
    if ((uint64_t)offset > available || (uint64_t)size > available - offset)
        return DAMAGED(reader->model,
                       "its weights (the .bin file) are missing, cut short or another model's: "
                       "%zu bytes do not hold the constant '%s'",
                       available, node->name);

    ARENA_NEW(&reader->model->arena, node->constant, 1);
    Constant *constant = node->constant;
    constant->element =
        openvino_element(xml_attribute(data, "element_type", xml_attribute(port, "precision", "")));
    constant->data = size ? reader->weights.data + offset : NULL;
    constant->size = size;
    const char *shape = xml_attribute(data, "shape", NULL);
    if (!shape)
        FOR_EACH_CHILD(dim, port, "dim")
    constant_add_dimension(constant, parse_count(dim->text));
    for (; shape && *shape; shape = next_item(shape))
        constant_add_dimension(constant, parse_count(shape));
    return VINFER_OK;
}

static int add_sockets(IrReader *reader, const Xml *layer, SourceNode *node, bool is_input)
{
    Model *model = reader->model;
    const int64_t id = count_attribute(layer, "id");
    FOR_EACH_CHILD(port, xml_child(layer, is_input ? "input" : "output"), "port")
    {
        const int index = is_input ? node->input_count : node->output_count++;
        if (is_input)
            TRY(source_add_input(model, node, (Outlet){-1, 0}));
        ARENA_GROW(&model->arena, reader->sockets, reader->socket_count);
        reader->sockets[reader->socket_count++] = (Socket){
            id, count_attribute(port, "id"), is_input, model->node_count - 1, index, port,
        };
    }
    return VINFER_OK;
}

static int read_layer(IrReader *reader, const Xml *layer)
{
    Model *model = reader->model;
    ARENA_GROW(&model->arena, reader->layers, model->node_count);
    reader->layers[model->node_count] = layer;
    SourceNode *node;
    TRY(source_add_node(model, &node));
    node->name = xml_attribute(layer, "name", "");
    node->op = xml_attribute(layer, "type", "");
    if (!*node->op)
        return DAMAGED(model, "damaged IR: the layer '%s' has no type", node->name);
    const char *version;
    if (av_strstart(xml_attribute(layer, "version", ""), "opset", &version))
        node->version = (int)parse_count(version);

    const Xml *data = xml_child(layer, "data");
    for (int i = 0; data && data->attributes[i]; i += 2) {
        Attribute *attribute;
        TRY(source_add_attribute(model, node, data->attributes[i], &attribute));
        attribute->text = data->attributes[i + 1];
        TRY(parse_numbers(reader, attribute));
    }
    TRY(add_sockets(reader, layer, node, true));
    TRY(add_sockets(reader, layer, node, false));

    if (!strcmp(node->op, "Parameter"))
        node->role = ROLE_INPUT;
    else if (!strcmp(node->op, "Result"))
        node->role = ROLE_RESULT;
    else if (is_one_of(node->op, "Const Constant"))
        node->role = ROLE_CONSTANT;
    return node->role == ROLE_CONSTANT ? read_constant(reader, layer, node) : VINFER_OK;
}

static int compare_sockets(const void *first, const void *second)
{
    const Socket *a = first, *b = second;
    if (a->layer_id != b->layer_id)
        return a->layer_id < b->layer_id ? -1 : 1;
    if (a->port_id != b->port_id)
        return a->port_id < b->port_id ? -1 : 1;
    return a->is_input - b->is_input;
}

static const Socket *find_socket(const IrReader *reader, const Xml *edge, bool is_input)
{
    const Socket key = {
        .layer_id = count_attribute(edge, is_input ? "to-layer" : "from-layer"),
        .port_id = count_attribute(edge, is_input ? "to-port" : "from-port"),
        .is_input = is_input,
    };
    return bsearch(&key, reader->sockets, reader->socket_count, sizeof key, compare_sockets);
}

static int connect_layers(IrReader *reader, const Xml *edges)
{
    Model *model = reader->model;
    ARENA_NEW(&model->arena, reader->arriving, model->node_count);
    qsort(reader->sockets, reader->socket_count, sizeof *reader->sockets, compare_sockets);
    FOR_EACH_CHILD(edge, edges, "edge")
    {
        const Socket *from = find_socket(reader, edge, false),
                     *to = find_socket(reader, edge, true);
        if (!from || !to)
            return DAMAGED(model, "damaged IR: an edge names a port that does not exist");
        model->nodes[to->node].inputs[to->index] = (Outlet){from->node, from->index};
        if (to->index == 0)
            reader->arriving[to->node] = from->xml;
    }
    for (int i = 0; i < model->node_count; i++)
        for (int input = 0; input < model->nodes[i].input_count; input++)
            if (model->nodes[i].inputs[input].node < 0)
                return DAMAGED(model, "damaged IR: an input of the layer '%s' is not connected",
                               model->nodes[i].name);
    return VINFER_OK;
}

/* Takes one name from a list joined by commas, in which "\," is part of a name. */
static int take_name(Model *model, const char **list, const char **name)
{
    const char *text = *list + strspn(*list, " ");
    size_t span = 0;
    while (text[span] && (text[span] != ',' || (span && text[span - 1] == '\\')))
        span++;
    char *copy;
    ARENA_NEW(&model->arena, copy, span + 1);
    *name = copy;
    for (size_t i = 0; i < span; i++)
        if (text[i] != '\\' || text[i + 1] != ',')
            *copy++ = text[i];
    *list = text + span + (text[span] == ',');
    return VINFER_OK;
}

static int add_names(Model *model, const char *list, Outlet port)
{
    for (const char *name; *list;) {
        TRY(take_name(model, &list, &name));
        TRY(source_add_name(model, name, port));
    }
    return VINFER_OK;
}

/* The name that a port has from its layer: "layer", or "layer.1" if there are several. */
static int name_from_layer(Model *model, Outlet port, const char **name)
{
    const SourceNode *node = &model->nodes[port.node];
    *name = node->name;
    if (node->output_count == 1)
        return VINFER_OK;
    const size_t size = strlen(node->name) + 16;
    char *numbered;
    ARENA_NEW(&model->arena, numbered, size);
    (void)snprintf(numbered, size, "%s.%d", node->name, port.output);
    *name = numbered;
    return VINFER_OK;
}

/* Tensor names take precedence over the names of layers. */
static int name_ports(IrReader *reader)
{
    Model *model = reader->model;
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < reader->socket_count; i++) {
            const Socket *socket = &reader->sockets[i];
            const SourceNode *node = &model->nodes[socket->node];
            const Outlet port = {socket->node, socket->index};
            const char *name;
            if (socket->is_input) {
                if (pass && node->role == ROLE_RESULT)
                    TRY(source_add_name(model, node->name, node->inputs[0]));
            } else if (pass) {
                TRY(name_from_layer(model, port, &name));
                TRY(source_add_name(model, name, port));
            } else {
                TRY(add_names(model, xml_attribute(socket->xml, "names", ""), port));
            }
        }
    }
    return VINFER_OK;
}

static int declare(IrReader *reader, int index)
{
    Model *model = reader->model;
    const SourceNode *node = &model->nodes[index];
    const bool is_input = node->role == ROLE_INPUT;
    const Xml *layer = reader->layers[index];
    const Xml *xml =
        is_input ? xml_child(xml_child(layer, "output"), "port") : reader->arriving[index];
    if (!xml)
        return DAMAGED(model, "damaged IR: the layer '%s' has no port", node->name);
    const Outlet port = is_input ? (Outlet){index, 0} : node->inputs[0];

    const char *type = source_text(node, "element_type", xml_attribute(xml, "precision", ""));
    VinferTensor tensor = {.type = element_type(openvino_element(type))};
    FOR_EACH_CHILD(dim, xml, "dim")
    source_add_dimension(&tensor, parse_count(dim->text));
    if (!tensor.rank && strcmp(source_text(node, "shape", "..."), "") != 0)
        tensor.rank = VINFER_DYNAMIC;

    const char *names = xml_attribute(layer, "output_names", "");
    TRY(add_names(model, names, port));
    if (!*names)
        names = xml_attribute(xml, "names", "");
    TRY(*names ? take_name(model, &names, &tensor.name)
               : name_from_layer(model, port, &tensor.name));
    return source_declare(model, is_input ? &model->inputs : &model->outputs, &tensor, port);
}

/* Every <key value="..."/> and <info name="key" value="..."/>, at any depth. */
static int read_metadata(Model *model, const Xml *parent)
{
    for (const Xml *item = parent ? parent->first_child : NULL; item; item = item->next) {
        const char *value = xml_attribute(item, "value", NULL);
        if (value)
            TRY(source_add_metadata(model, xml_attribute(item, "name", item->name), value));
        TRY(read_metadata(model, item));
    }
    return VINFER_OK;
}

static int read_net(IrReader *reader, const Xml *net)
{
    Model *model = reader->model;
    const int64_t version = count_attribute(net, "version");
    if (av_strcasecmp(net->name, "net") || version < 0)
        return DAMAGED(model,
                       "the XML is not OpenVINO IR: it does not start with <net version=...>");
    if (version != 10 && version != 11)
        return VINFER_FAIL(
            model->arena.error, VINFER_ERROR_UNSUPPORTED,
            "IR version %lld is not supported; convert the model to version 10 or 11",
            (long long)version);
    FOR_EACH_CHILD(layer, xml_child(net, "layers"), "layer")
    TRY(read_layer(reader, layer));
    if (!reader->socket_count)
        return DAMAGED(model, "damaged IR: it has no layers");
    TRY(connect_layers(reader, xml_child(net, "edges")));
    TRY(name_ports(reader));
    for (int i = 0; i < model->node_count; i++)
        if (model->nodes[i].role == ROLE_INPUT || model->nodes[i].role == ROLE_RESULT)
            TRY(declare(reader, i));
    if (!model->outputs.count)
        return DAMAGED(model, "damaged IR: it has no Result layer");
    source_sort_names(model);
    TRY(read_metadata(model, xml_child(net, "rt_info")));
    return read_metadata(model, xml_child(net, "meta_data"));
}

int read_openvino(Model *model, const VinferModelConfig *config)
{
    Xml *net;
    TRY(xml_parse(model, config->data, &net));
    IrReader reader = {.model = model,
                       .weights = config->weights,
                       .locale = newlocale(LC_ALL_MASK, "C", (locale_t)0)};
    if (!reader.locale)
        return OUT_OF_MEMORY(model->arena.error);
    const int status = read_net(&reader, net);
    freelocale(reader.locale);
    return status;
}
