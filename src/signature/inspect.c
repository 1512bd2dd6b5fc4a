/* The public calls that describe a model. */
#include <stdlib.h>

#include "base/error.h"
#include "base/options/options.h"
#include "execute/format.h"
#include "execute/model_file.h"
#include "names/resolve.h"
#include "signature/signature.h"

typedef struct Inspection {
    VinferInspection public; /* first, so that either pointer frees both */
    ResolvedModel named;
    ModelFile file;
    VinferOperatorCount *operators;
    VinferTensorInfo *tensors;

    /* For a format that only a backend can read. */
    BaseSettings settings;
    const VinferOptionGroup *group;
    void *backend_settings;
    Network *network;
    PictureSettings picture;
    Signature signature;
    VinferTensor tried_inputs[MAX_PORTS];
} Inspection;

static int list_tensors(Inspection *inspection, const VinferTensor *inputs, int input_count,
                        const VinferTensor *outputs, int output_count, VinferError *error)
{
    if (!(inspection->tensors =
              calloc(input_count + output_count + 1, sizeof *inspection->tensors)))
        return OUT_OF_MEMORY(error);
    for (int i = 0; i < input_count + output_count; i++) {
        const VinferTensor *tensor = i < input_count ? &inputs[i] : &outputs[i - input_count];
        inspection->tensors[i] =
            (VinferTensorInfo){tensor->name, type_name(tensor->type), tensor->rank, tensor->shape};
    }
    inspection->public.inputs = inspection->tensors;
    inspection->public.input_count = input_count;
    inspection->public.outputs = inspection->tensors + input_count;
    inspection->public.output_count = output_count;
    return VINFER_OK;
}

static int list_operators(Inspection *inspection, VinferError *error)
{
    int count;
    const OperatorCount *operators = model_operators(inspection->file.model, &count);
    if (!(inspection->operators = calloc(count + 1, sizeof *inspection->operators)))
        return OUT_OF_MEMORY(error);
    for (int i = 0; i < count; i++)
        inspection->operators[i] = (VinferOperatorCount){operators[i].name, operators[i].count};
    inspection->public.operators = inspection->operators;
    inspection->public.operator_count = count;
    return VINFER_OK;
}

static void set_layout(VinferInspection *inspection, Layout layout, int channels)
{
    inspection->layout = layout == LAYOUT_NCHW ? "nchw" : layout == LAYOUT_NHWC ? "nhwc" : NULL;
    inspection->channels = channels;
}

/* The cost is known for what the native engine understands. */
static int measure_input(VinferInspection *inspection, const Model *model, VinferError *error)
{
    enum { SIDE = 192 }; /* a multiple of every usual block size */
    Lowering lowering = {.height = SIDE, .width = SIDE};
    model_infer_input(model, NULL, &lowering.layout, &lowering.channels);
    set_layout(inspection, lowering.layout, lowering.channels);
    if (inspection->input_count != 1 || !lowering.layout || !lowering.channels)
        return VINFER_OK;
    const VinferTensorInfo *input = inspection->inputs;
    const int64_t *size = input->shape + (lowering.layout == LAYOUT_NCHW ? 2 : 1);
    if (input->rank == 4 && size[0] > 0 && size[0] <= INT16_MAX)
        inspection->height = lowering.height = (int)size[0];
    if (input->rank == 4 && size[1] > 0 && size[1] <= INT16_MAX)
        inspection->width = lowering.width = (int)size[1];

    Graph *graph = NULL;
    Layout output_layout;
    const int status = model_lower(&graph, &output_layout, model, &lowering, error);
    if (status < 0)
        return status == VINFER_ERROR_MEMORY ? status : VINFER_OK;
    inspection->cost = graph_cost(graph);
    graph_free(&graph);
    return VINFER_OK;
}

static int describe_graph(Inspection *inspection, VinferError *error)
{
    const Model *model = inspection->file.model;
    int input_count, output_count;
    const VinferTensor *inputs = model_inputs(model, &input_count);
    const VinferTensor *outputs = model_outputs(model, &output_count);
    TRY(list_tensors(inspection, inputs, input_count, outputs, output_count, error));
    TRY(list_operators(inspection, error));
    return measure_input(&inspection->public, model, error);
}

static const void *default_settings(void *opaque, const VinferBackend *backend)
{
    Inspection *inspection = opaque;
    settings_free(&inspection->backend_settings, inspection->group);
    inspection->group = backend->options;
    settings_create(&inspection->backend_settings, backend->options, NULL);
    return inspection->backend_settings;
}

static const Log silent;

static int accept_network(void *opaque, Network *network, VinferError *error)
{
    Inspection *inspection = opaque;
    const Purpose purpose =
        network_info(network)->input_count > 1 ? PURPOSE_PICTURE : PURPOSE_ANALYSIS;
    const SignatureConfig config = {purpose, &inspection->settings, &inspection->picture, &silent};
    const int status = signature_read(&inspection->signature, &config, network, error);
    /* Inputs that cannot be explained can still be listed. */
    return status == VINFER_ERROR_INVALID && purpose == PURPOSE_PICTURE ? VINFER_OK : status;
}

static int describe_by_backend(Inspection *inspection, VinferError *error)
{
    inspection->picture.lookahead = -1;
    inspection->settings.model = (char *)inspection->file.source.path;
    const NetworkConfig config = {.settings = &inspection->settings,
                                  .model = inspection->file.source.data,
                                  .backend_settings = default_settings,
                                  .accept = accept_network,
                                  .opaque = inspection,
                                  .log = &silent};
    const int status = network_open(&inspection->network, &config, error);
    if (status < 0) /* without its runtime, a TorchScript file still has a format to tell */
        return status == VINFER_ERROR_UNSUPPORTED ? VINFER_OK : status;
    const NetworkInfo *info = network_info(inspection->network);
    const Signature *signature = &inspection->signature;
    for (int i = 0; i < info->input_count; i++)
        inspection->tried_inputs[i] = info->inputs[i];
    if (signature->channels) {
        VinferTensor *input = &inspection->tried_inputs[signature->picture_input];
        const int channels = signature->inputs[signature->picture_input].channels;
        const int height = signature->height, width = signature->width;
        *input =
            signature->layout == LAYOUT_NHWC
                ? (VinferTensor){input->name,
                                 input->type,
                                 4,
                                 {VINFER_DYNAMIC, height, width, channels},
                                 NULL}
                : (VinferTensor){
                      input->name, input->type, 4, {VINFER_DYNAMIC, channels, height, width}, NULL};
        set_layout(&inspection->public, signature->layout, channels);
        inspection->public.width = width > 0 ? width : 0;
        inspection->public.height = height > 0 ? height : 0;
    }
    return list_tensors(inspection, inspection->tried_inputs, info->input_count, info->outputs,
                        info->output_count, error);
}

static int describe(Inspection *inspection, const char *path, VinferError *error)
{
    TRY(name_resolve(&inspection->named, path, &silent, error));
    TRY(model_file_open(&inspection->file, path, inspection->named.content, (VinferBinary){0},
                        error));
    inspection->public.format = format_name(inspection->file.source.format);
    return inspection->file.model ? describe_graph(inspection, error)
                                  : describe_by_backend(inspection, error);
}

int vinfer_inspect(VinferInspection **result, const char *path, VinferError *error)
{
    if (!result || !path)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "vinfer_inspect needs a path, and a place for its result");
    Inspection *inspection = calloc(1, sizeof *inspection);
    *result = (VinferInspection *)inspection;
    if (!inspection)
        return OUT_OF_MEMORY(error);
    const int status = describe(inspection, path, error);
    if (status < 0)
        vinfer_inspection_free(result);
    return status;
}

void vinfer_inspection_free(VinferInspection **result)
{
    Inspection *inspection = result ? (Inspection *)*result : NULL;
    if (!inspection)
        return;
    network_close(&inspection->network);
    settings_free(&inspection->backend_settings, inspection->group);
    model_file_close(&inspection->file);
    resolved_model_free(&inspection->named);
    free(inspection->operators);
    free(inspection->tensors);
    free(inspection);
    *result = NULL;
}
