/* The graph as a file states it, in one form for all formats. Operators and attributes keep their
 * format's names. Inputs and constants are nodes too, and nodes are in no particular order. */
#pragma once

#include "model/constant.h"
#include "model/graph/arena.h"
#include "model/model.h"

/* Stated in docs/native-operators.md. */
#define MAX_MODEL_BYTES ((size_t)INT32_MAX)
#define MAX_SOURCE_BYTES ((size_t)256 << 20)
#define MAX_SOURCE_NODES 200000
#define MAX_NESTING 64
#define MAX_NODE_LINKS 65536 /* inputs, outputs or attributes of one node */

/* One output of a node. */
typedef struct Outlet {
    int node; /* -1: an optional input that is left out */
    int output;
} Outlet;

/* Whichever of the forms the value has; in XML, text that spells numbers has both. */
typedef struct Attribute {
    const char *name;
    const char *text;
    double *numbers;
    int count;
} Attribute;

typedef enum Role { ROLE_OPERATOR, ROLE_INPUT, ROLE_CONSTANT, ROLE_RESULT } Role;

typedef struct SourceNode {
    const char *name, *op;
    Role role;
    int version; /* of its operator set */
    Outlet *inputs;
    int input_count, output_count; /* TensorFlow does not state the latter */
    Attribute *attributes;
    int attribute_count;
    Constant *constant; /* of ROLE_CONSTANT, or the node's tensor attribute */
} SourceNode;

typedef struct OutletName {
    const char *name;
    Outlet port;
    int order; /* of two equal names, the lower wins */
} OutletName;

/* The model's inputs or its outputs. */
typedef struct Interface {
    VinferTensor *tensors;
    Outlet *ports;
    int count;
} Interface;

struct Model {
    Arena arena;
    VinferFormat format;
    SourceNode *nodes;
    int node_count;
    OutletName *names;
    int name_count;
    Interface inputs, outputs;
    Attribute *metadata;
    int metadata_count;
    OperatorCount *operators;
    int operator_count;
    const char **external_files;
    int external_file_count;
};

/* ---- For readers. Failures are described in model->arena.error. ---- */

#define DAMAGED(model, ...) VINFER_FAIL((model)->arena.error, VINFER_ERROR_INVALID, __VA_ARGS__)
int source_past_limit(Model *model, int limit, const char *what);

/* What these give is valid until their next call. */
int source_add_node(Model *model, SourceNode **node);
int source_add_attribute(Model *model, SourceNode *node, const char *name, Attribute **attribute);

int source_add_input(Model *model, SourceNode *node, Outlet port);
int source_add_number(Model *model, Attribute *attribute, double number);
int source_add_list(Model *model, Attribute *attribute, Wire message, int field, Element element);
int source_add_name(Model *model, const char *name, Outlet port);
int source_add_metadata(Model *model, const char *key, const char *value);
int source_declare(Model *model, Interface *interface, const VinferTensor *tensor, Outlet port);
int source_string(Model *model, Wire bytes, const char **text);

/* A tensor of too many dimensions gets an open rank. */
void source_add_dimension(VinferTensor *tensor, int64_t size);

/* Must follow source_add_name and precede source_find. */
void source_sort_names(Model *model);

int read_onnx(Model *model, const VinferModelConfig *config);
int read_openvino(Model *model, const VinferModelConfig *config);
int read_tensorflow(Model *model, const VinferModelConfig *config);

/* Each format's names for element types. */
Element onnx_element(int64_t code);
Element openvino_element(const char *name);
Element tensorflow_element(int64_t code);

/* ---- For users of the graph ---- */

bool source_find(const Model *model, const char *name, Outlet *port);

/* The input or output that a user names; NULL names the only one. */
int source_find_input(const Model *model, const char *name, int *index, VinferError *error);
int source_find_output(const Model *model, const char *name, Outlet *port, VinferError *error);

const Attribute *source_attribute(const SourceNode *node, const char *name);
const char *source_text(const SourceNode *node, const char *name, const char *otherwise);
double source_number(const SourceNode *node, const char *name, double otherwise);

/* Whether `word` is one of the words, joined by spaces, in `list`. */
bool is_one_of(const char *word, const char *list);
