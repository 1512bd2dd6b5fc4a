/* A picture network has no use for TensorFlow's operators on files, and one from a stranger must
 * not get them. The graph is searched as TensorFlow itself writes it out, so that its functions are
 * covered and no unusual encoding hides a name. */
#include <fnmatch.h>

#include "tensorflow/api.h"
#include "wire.h"

static const char *const forbidden[] = {
    "*File*",    "*Reader*", "Restore*",       "Save*",    "*Checkpoint*", "ImmutableConst",
    "*Dataset*", "*PyFunc*", "*SummaryWriter", "Print*",   "Debug[IN]*",   "RecordInput",
    "*Rpc*",     "LoadAnd*", "GenerateVocab*", "Skipgram", "DecodeProto*", "EncodeProto",
    "Abort",     "DTensor*", "*FromDisk",
};

enum { GRAPH_NODE = 1, GRAPH_LIBRARY = 2, LIBRARY_FUNCTION = 1, FUNCTION_NODE = 3, NODE_OP = 2 };

static int check_nodes(Wire parent, int number, VinferError *error)
{
    for (Wire node, op; wire_next_bytes(&parent, number, &node);) {
        char name[128] = "";
        if (wire_next_bytes(&node, NODE_OP, &op))
            (void)snprintf(name, sizeof name, "%.*s", (int)op.size, op.data);
        for (size_t i = 0; i < sizeof forbidden / sizeof *forbidden; i++)
            if (!fnmatch(forbidden[i], name, 0))
                return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                                   "its operator %s can reach files outside the model, and is not "
                                   "run; freeze the graph with only what the output needs",
                                   name);
    }
    return VINFER_OK;
}

static int check_graph(Wire graph, VinferError *error)
{
    TRY(check_nodes(graph, GRAPH_NODE, error));
    for (Wire library; wire_next_bytes(&graph, GRAPH_LIBRARY, &library);)
        for (Wire function; wire_next_bytes(&library, LIBRARY_FUNCTION, &function);)
            TRY(check_nodes(function, FUNCTION_NODE, error));
    return VINFER_OK;
}

int tf_refuse_file_access(TF_Graph *graph, TF_Status *result, VinferError *error)
{
    TF_Buffer *written = tf.NewBuffer();
    tf.GraphToGraphDef(graph, written, result);
    int status = tf_check(result, VINFER_ERROR_RUNTIME, error);
    if (status >= 0)
        status = check_graph((Wire){written->data, written->length, &(bool){false}}, error);
    tf.DeleteBuffer(written);
    return status;
}
