/* Opens a model on one backend. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "backend/format.h"
#include "backend/internal.h"
#include "backend/native.h"
#include "base/error.h"
#include "base/numbers.h"


/* Two runtimes cannot share a process if they were loaded in a certain way, and their modules look
 * for each other before loading: so models are opened one at a time. */
static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;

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

static void append_tensors(VinferError *error, const VinferTensor *tensors, int count)
{
    for (int i = 0; i < count; i++)
        error_append(error, "%s%s %s", i ? ", " : "", tensors[i].name,
                     tensor_shape_text(&tensors[i]).text);
}

/* A frozen graph declares no interface, so every backend is given the one that vinfer finds. */
static int name_graph_tensors(Network *network, VinferError *error)
{
    VinferModelConfig *config = &network->model_config;
    int count;
    const VinferTensor *tensors = model_inputs(network->file.model, &count);
    if (!config->input && count != 1) {
        vinfer_describe(error, "%s has %d inputs; choose one with input=NAME: ", config->path,
                        count);
        append_tensors(error, tensors, count);
        return VINFER_ERROR_INVALID;
    }
    if (!config->input)
        config->input = tensors[0].name;
    if (config->output_count)
        return VINFER_OK;
    tensors = model_outputs(network->file.model, &count);
    if (count < 1 || count > MAX_NAMED_OUTPUTS)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s has %d nodes that could be outputs; choose with output=NAME",
                           config->path, count);
    for (int i = 0; i < count; i++)
        network->output_names[config->output_count++] = tensors[i].name;
    return VINFER_OK;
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
    if (backend != &native_backend && config->format == VINFER_FORMAT_TENSORFLOW)
        return name_graph_tensors(network, error);
    return VINFER_OK;
}

const char *network_device(const BaseSettings *settings)
{
    const char *device = unless_empty(settings->device);
    return device && strcasecmp(device, "cpu") != 0 ? device : NULL;
}

static bool is_declared(const char *name, const VinferTensor *tensors, int count)
{
    for (int i = 0; i < count; i++) {
        const size_t length = strlen(tensors[i].name);
        if (!strncmp(name, tensors[i].name, length) &&
            (!name[length] || !strcmp(name + length, ":0")))
            return true;
    }
    return false;
}

/* Backends may know more names than the file declares, so this is asked only after one refused the
 * model, and named the tensor in doing so. */
static bool explain_name(const Network *network, const char *role, const char *name,
                         const VinferTensor *tensors, int count, VinferError *error)
{
    if (!name || is_declared(name, tensors, count) || !strstr(error->message, name))
        return false;
    vinfer_describe(error, "%s has no %s named '%s'; its %ss are: ", network->file.source.path,
                    role, name, role);
    append_tensors(error, tensors, count);
    return true;
}

static void explain_refusal(const Network *network, const VinferBackend *backend,
                            VinferError *error)
{
    const VinferModelConfig *config = &network->model_config;
    if (network->file.model && backend != &native_backend) {
        int count;
        const VinferTensor *tensors = model_inputs(network->file.model, &count);
        if (explain_name(network, "input", config->input, tensors, count, error))
            return;
        tensors = model_outputs(network->file.model, &count);
        for (int i = 0; i < config->output_count; i++)
            if (explain_name(network, "output", config->outputs[i], tensors, count, error))
                return;
    }
    if (!strstr(error->message, config->path))
        error_prepend(error, "%s: ", config->path);
}

static int open_model(Network *network, const VinferBackend *backend, VinferError *error)
{
    network->declared = (VinferModelInfo){0};
    if (backend != &native_backend)
        pthread_mutex_lock(&opening);
    const int status =
        backend->open(&network->model, &network->model_config, &network->declared, error);
    if (backend != &native_backend)
        pthread_mutex_unlock(&opening);
    if (status < 0 && status != VINFER_ERROR_UNSUPPORTED)
        explain_refusal(network, backend, error);
    return status;
}

int network_attach(Network *network, const VinferBackend *backend, VinferError *error)
{
    TRY(configure(network, backend, error));
    TRY(open_model(network, backend, error));
    const VinferModelConfig *config = &network->model_config;
    const bool native = backend == &native_backend;
    network->backend = backend;
    network->info = (NetworkInfo){
        .path = config->path,
        .format = config->format,
        .backend = backend->name,
        .device = config->device ? config->device : "cpu",
        .contexts = config->contexts,
        .outputs = network->declared.outputs,
        .output_count = network->declared.output_count,
        .streams_rows = native,
        .reuses = native && native_reuses(network->model),
    };
    const int status =
        network->info.output_count < 1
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
