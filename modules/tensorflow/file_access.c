/* A picture network has no use for TensorFlow's operators on files, and one from a stranger must
 * not get them. The graph is searched as TensorFlow itself writes it out, so that its functions are
 * covered and no unusual encoding hides a name. */
#include <fnmatch.h>

#include "tensorflow/api.h"

static const char *const forbidden[] = {
    "*File*",    "*Reader*", "Restore*",       "Save*",    "*Checkpoint*", "ImmutableConst",
    "*Dataset*", "*PyFunc*", "*SummaryWriter", "Print*",   "Debug[IN]*",   "RecordInput",
    "*Rpc*",     "LoadAnd*", "GenerateVocab*", "Skipgram", "DecodeProto*", "EncodeProto",
    "Abort",     "DTensor*", "*FromDisk",
};

enum { GRAPH_NODE = 1, GRAPH_LIBRARY = 2, LIBRARY_FUNCTION = 1, FUNCTION_NODE = 3, NODE_OP = 2 };

typedef struct Bytes {
    const uint8_t *at, *end;
} Bytes;

static uint64_t read_varint(Bytes *bytes)
{
    uint64_t value = 0;
    for (int shift = 0; bytes->at < bytes->end && shift < 64; shift += 7) {
        value |= (uint64_t)(*bytes->at & 0x7f) << shift;
        if (*bytes->at++ < 0x80)
            break;
    }
    return value;
}

/* Advances to the next length-delimited field with this number. */
static bool next_field(Bytes *message, uint64_t number, Bytes *field)
{
    enum { VARINT, FIXED64, DELIMITED, FIXED32 = 5 };
    while (message->at < message->end) {
        const uint64_t tag = read_varint(message), type = tag & 7;
        const uint64_t value = type == VARINT || type == DELIMITED ? read_varint(message) : 0;
        const uint64_t size = type == DELIMITED ? value
                              : type == FIXED64 ? 8
                              : type == FIXED32 ? 4
                                                : 0;
        if (size > (uint64_t)(message->end - message->at))
            return false;
        *field = (Bytes){message->at, message->at + size};
        message->at += size;
        if (tag == (number << 3 | DELIMITED))
            return true;
    }
    return false;
}

static int check_nodes(Bytes parent, int number, VinferError *error)
{
    for (Bytes node, op; next_field(&parent, number, &node);) {
        char name[128] = "";
        if (next_field(&node, NODE_OP, &op))
            (void)snprintf(name, sizeof name, "%.*s", (int)(op.end - op.at), op.at);
        for (size_t i = 0; i < sizeof forbidden / sizeof *forbidden; i++)
            if (!fnmatch(forbidden[i], name, 0))
                return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                                   "its operator %s can reach files outside the model, and is not "
                                   "run; freeze the graph with only what the output needs",
                                   name);
    }
    return VINFER_OK;
}

static int check_graph(Bytes graph, VinferError *error)
{
    TRY(check_nodes(graph, GRAPH_NODE, error));
    for (Bytes library; next_field(&graph, GRAPH_LIBRARY, &library);)
        for (Bytes function; next_field(&library, LIBRARY_FUNCTION, &function);)
            TRY(check_nodes(function, FUNCTION_NODE, error));
    return VINFER_OK;
}

int tf_refuse_file_access(TF_Graph *graph, TF_Status *result, VinferError *error)
{
    TF_Buffer *written = tf.NewBuffer();
    tf.GraphToGraphDef(graph, written, result);
    int status = tf_check(result, VINFER_ERROR_RUNTIME, error);
    if (status >= 0)
        status = check_graph(
            (Bytes){written->data, (const uint8_t *)written->data + written->length}, error);
    tf.DeleteBuffer(written);
    return status;
}
