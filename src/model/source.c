#include "model/source.h"

#include <stdlib.h>
#include <string.h>

int source_past_limit(Model *model, int limit, const char *what)
{
    return VINFER_FAIL(model->arena.error, VINFER_ERROR_UNSUPPORTED,
                       "the model passes the limit of %d %s", limit, what);
}

int source_add_node(Model *model, SourceNode **node)
{
    if (model->node_count == MAX_SOURCE_NODES)
        return source_past_limit(model, MAX_SOURCE_NODES, "nodes");
    ARENA_GROW(&model->arena, model->nodes, model->node_count);
    *node = &model->nodes[model->node_count++];
    **node = (SourceNode){.name = "", .op = ""};
    return VINFER_OK;
}

int source_add_attribute(Model *model, SourceNode *node, const char *name, Attribute **attribute)
{
    if (node->attribute_count == MAX_NODE_LINKS)
        return source_past_limit(model, MAX_NODE_LINKS, "attributes of a node");
    ARENA_GROW(&model->arena, node->attributes, node->attribute_count);
    *attribute = &node->attributes[node->attribute_count++];
    (*attribute)->name = name;
    return VINFER_OK;
}

int source_add_input(Model *model, SourceNode *node, Outlet port)
{
    if (node->input_count == MAX_NODE_LINKS)
        return source_past_limit(model, MAX_NODE_LINKS, "inputs of a node");
    ARENA_GROW(&model->arena, node->inputs, node->input_count);
    node->inputs[node->input_count++] = port;
    return VINFER_OK;
}

int source_add_number(Model *model, Attribute *attribute, double number)
{
    ARENA_GROW(&model->arena, attribute->numbers, attribute->count);
    attribute->numbers[attribute->count++] = number;
    return VINFER_OK;
}

int source_add_list(Model *model, Attribute *attribute, Wire message, int field, Element element)
{
    WireList list = wire_list(message, field, element_wire_type(element));
    for (uint64_t bits; wire_list_next(&list, &bits);)
        TRY(source_add_number(model, attribute, element_value(element, bits)));
    return VINFER_OK;
}

int source_add_name(Model *model, const char *name, Outlet port)
{
    ARENA_GROW(&model->arena, model->names, model->name_count);
    model->names[model->name_count] = (OutletName){name, port, model->name_count};
    model->name_count++;
    return VINFER_OK;
}

int source_add_metadata(Model *model, const char *key, const char *value)
{
    ARENA_GROW(&model->arena, model->metadata, model->metadata_count);
    model->metadata[model->metadata_count++] = (Attribute){.name = key, .text = value};
    return VINFER_OK;
}

int source_declare(Model *model, Interface *interface, const VinferTensor *tensor, Outlet port)
{
    ARENA_GROW(&model->arena, interface->tensors, interface->count);
    ARENA_GROW(&model->arena, interface->ports, interface->count);
    interface->tensors[interface->count] = *tensor;
    interface->ports[interface->count++] = port;
    return VINFER_OK;
}

int source_string(Model *model, Wire bytes, const char **text)
{
    ARENA_CHECK(&model->arena, *text = arena_string(&model->arena, bytes.data, bytes.size));
    return VINFER_OK;
}

void source_add_dimension(VinferTensor *tensor, int64_t size)
{
    if (tensor->rank == VINFER_MAX_RANK)
        tensor->rank = VINFER_DYNAMIC;
    if (tensor->rank != VINFER_DYNAMIC)
        tensor->shape[tensor->rank++] = size < 0 ? VINFER_DYNAMIC : size;
}

static int compare_names(const void *first, const void *second)
{
    const OutletName *a = first, *b = second;
    const int order = strcmp(a->name, b->name);
    return order ? order : a->order - b->order;
}

void source_sort_names(Model *model)
{
    if (model->name_count)
        qsort(model->names, model->name_count, sizeof *model->names, compare_names);
}

/* Looks for the first `length` characters of `name`. */
static bool find_name(const Model *model, const char *name, size_t length, Outlet *port)
{
    int low = 0, high = model->name_count;
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (strncmp(model->names[middle].name, name, length) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == model->name_count || strncmp(model->names[low].name, name, length) != 0 ||
        model->names[low].name[length])
        return false;
    *port = model->names[low].port;
    return true;
}

bool source_find(const Model *model, const char *name, Outlet *port)
{
    if (find_name(model, name, strlen(name), port))
        return true;
    /* TensorFlow calls a node's outputs "node:0", "node:1" and so on. */
    const char *colon = strrchr(name, ':');
    if (model->format != VINFER_FORMAT_TENSORFLOW || !colon)
        return false;
    char *end;
    const long output = strtol(colon + 1, &end, 10);
    if (*end || end == colon + 1 || output < 0 || output >= MAX_NODE_LINKS ||
        !find_name(model, name, colon - name, port))
        return false;
    port->output = (int)output;
    return true;
}

static int wrong_name(const Interface *interface, const char *kind, const char *name,
                      VinferError *error)
{
    if (!interface->count)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID, "the model has no %s", kind);
    if (name)
        vinfer_describe(error, "the model has no %s named '%s'; its %ss are ", kind, name, kind);
    else
        vinfer_describe(error, "the model has several %ss, so set %s= to one of ", kind, kind);
    for (int i = 0; i < interface->count && i < 32; i++)
        error_append(error, "%s'%s'", i ? ", " : "", interface->tensors[i].name);
    return VINFER_ERROR_INVALID;
}

int source_find_input(const Model *model, const char *name, int *index, VinferError *error)
{
    *index = 0;
    if (!name && model->inputs.count == 1)
        return VINFER_OK;
    Outlet port;
    if (name && source_find(model, name, &port) && port.output == 0)
        for (; *index < model->inputs.count; ++*index)
            if (model->inputs.ports[*index].node == port.node)
                return VINFER_OK;
    return wrong_name(&model->inputs, "input", name, error);
}

int source_find_output(const Model *model, const char *name, Outlet *port, VinferError *error)
{
    if (!name && model->outputs.count == 1) {
        *port = model->outputs.ports[0];
        return VINFER_OK;
    }
    if (name && source_find(model, name, port))
        return VINFER_OK;
    return wrong_name(&model->outputs, "output", name, error);
}

const Attribute *source_attribute(const SourceNode *node, const char *name)
{
    for (int i = node->attribute_count - 1; i >= 0; i--)
        if (!strcmp(node->attributes[i].name, name))
            return &node->attributes[i];
    return NULL;
}

const char *source_text(const SourceNode *node, const char *name, const char *otherwise)
{
    const Attribute *attribute = source_attribute(node, name);
    return attribute && attribute->text ? attribute->text : otherwise;
}

double source_number(const SourceNode *node, const char *name, double otherwise)
{
    const Attribute *attribute = source_attribute(node, name);
    return attribute && attribute->count ? attribute->numbers[0] : otherwise;
}

bool is_one_of(const char *word, const char *list)
{
    const size_t length = strlen(word);
    while (*list) {
        const size_t span = strcspn(list, " ");
        if (span == length && !memcmp(list, word, length))
            return true;
        list += span + (list[span] == ' ');
    }
    return false;
}
