/* Opens a model on one backend. */

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "base/numbers.h"
#include "execute/cpu/native.h"
#include "execute/format.h"
#include "execute/internal.h"
#include "execute/registry.h"

static const char *unless_empty(const char *text)
{
    return text && *text ? text : NULL;
}

int network_parse_outputs(Network *network, VinferError *error)
{
    const char *option = unless_empty(network->config.settings->output);
    if (!option)
        return VINFER_OK;
    if (!(network->output_text = strdup(option)))
        return OUT_OF_MEMORY(error);
    char *rest = network->output_text;
    for (const char *name; (name = strtok_r(rest, "&", &rest));) {
        if (network->output_name_count == MAX_NAMED_OUTPUTS)
            return VINFER_FAIL(error, VINFER_ERROR_USAGE, "output names more than %d tensors",
                               MAX_NAMED_OUTPUTS);
        network->output_names[network->output_name_count++] = name;
    }
    return VINFER_OK;
}

/* Requests in flight when nireq is 0. A runtime spreads each over its threads, so a second one only
 * has to cover the conversions before and after; more pay off where there are many cores. */
static int best_contexts(const VinferBackend *backend, int threads)
{
    return backend == &native_backend ? 2 : clamp_int(threads / 4, 2, 8);
}

static int resolve_outputs(Network *network, VinferError *error)
{
    VinferModelConfig *config = &network->model_config;
    const Model *model = network->file.model;
    int count;
    const VinferTensor *declared = model_outputs(model, &count);
    config->outputs = network->resolved_outputs;
    for (int i = 0; i < config->output_count; i++) {
        VinferTensor tensor;
        TRY(model_find_output(model, network->output_names[i], &tensor, error));
        network->resolved_outputs[i] = tensor.name;
    }
    if (config->format != VINFER_FORMAT_TENSORFLOW) {
        if (count == 1 && config->output_count == 1 && config->outputs[0] == declared->name)
            config->output_count = 0;
    } else if (!config->output_count) {
        if (count < 1 || count > MAX_NAMED_OUTPUTS)
            return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                               "%d of its nodes could be outputs; choose with output=NAME", count);
        for (int i = 0; i < count; i++)
            network->resolved_outputs[config->output_count++] = declared[i].name;
    }
    return VINFER_OK;
}

/* Checks the user's names, so that a wrong one gets the same error on every backend. Runtimes know
 * fewer aliases, so they are given the declared names, or none where there is no choice. A frozen
 * graph declares no interface: there they are always given the one that vinfer finds. */
static int resolve_names(Network *network, VinferError *error)
{
    VinferModelConfig *config = &network->model_config;
    VinferTensor input;
    TRY(model_find_input(network->file.model, config->input, &input, error));
    config->input = config->format == VINFER_FORMAT_TENSORFLOW ? input.name : NULL;
    return resolve_outputs(network, error);
}

static int configure(Network *network, const VinferBackend *backend, VinferError *error)
{
    const NetworkConfig *wanted = &network->config;
    const BaseSettings *settings = wanted->settings;
    VinferModelConfig *config = &network->model_config;
    *config = network->file.source;
    config->input = unless_empty(settings->input);
    config->outputs = network->output_names;
    config->output_count = network->output_name_count;
    config->device = network_device(settings);
    config->device_id = settings->device_id;
    config->threads = settings->threads ? settings->threads : vinfer_cpu_count();
    config->contexts = !settings->async  ? 1
                       : settings->nireq ? settings->nireq
                                         : best_contexts(backend, config->threads);
    config->settings = wanted->backend_settings(wanted->opaque, backend);
    if (backend->options && !config->settings)
        return OUT_OF_MEMORY(error);
    if (!(backend->formats & config->format))
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED, "it does not read %s models",
                           format_name(config->format));
    if (backend == &native_backend && config->device)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "it has no device '%s'; its devices are: cpu", config->device);
    if (backend == &native_backend && !wanted->picture)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "it runs only networks that make pictures");
    if (backend != &native_backend && network->file.model)
        return resolve_names(network, error);
    return VINFER_OK;
}

const char *network_device(const BaseSettings *settings)
{
    const char *device = unless_empty(settings->device);
    return device && strcasecmp(device, "cpu") != 0 ? device : NULL;
}

static int open_model(Network *network, const VinferBackend *backend, VinferError *error)
{
    TRY(configure(network, backend, error));
    network->declared = (VinferModelInfo){0};
    return backend_open(backend, &network->model, &network->model_config, &network->declared,
                        error);
}

int network_attach(Network *network, const VinferBackend *backend, VinferError *error)
{
    int status = open_model(network, backend, error);
    if (status < 0 && status != VINFER_ERROR_UNSUPPORTED)
        error_prepend(error, "%s: ", network->file.source.path);
    TRY(status);
    const VinferModelConfig *config = &network->model_config;
    const bool native = backend == &native_backend;
    network->backend = backend;
    network->info = (NetworkInfo){
        .path = config->path,
        .format = config->format,
        .model_bytes = config->data.size + config->weights.size,
        .backend = backend->name,
        .device = config->device ? config->device : "cpu",
        .contexts = config->contexts,
        .outputs = network->declared.outputs,
        .output_count = network->declared.output_count,
        .streams_rows = native,
        .reuses = native && native_reuses(network->model),
    };
    network_limit_contexts(network, config->contexts);
    status = network->info.output_count < 1
                 ? VINFER_FAIL(error, VINFER_ERROR_INVALID, "%s has no outputs", config->path)
                 : network_settle_input(network, error);
    if (status < 0)
        network_detach(network);
    return status;
}

void network_detach(Network *network)
{
    if (network->backend)
        network->backend->close(network->model);
    network->backend = NULL;
    network->model = NULL;
}
