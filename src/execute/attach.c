/* Opens a model on one executor. */

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "base/numbers.h"
#include "execute/format.h"
#include "execute/internal.h"
#include "execute/registry.h"

typedef int (*FindTensor)(const Model *model, const char *name, VinferTensor *tensor,
                          VinferError *error);

static const char *unless_empty(const char *text)
{
    return text && *text ? text : NULL;
}

static int parse_names(TensorNames *names, const char *option, const char *value,
                       VinferError *error)
{
    if (!unless_empty(value))
        return VINFER_OK;
    if (!(names->text = strdup(value)))
        return OUT_OF_MEMORY(error);
    char *rest = names->text;
    for (const char *name; (name = strtok_r(rest, "&", &rest));) {
        if (names->given_count == MAX_NAMED_TENSORS)
            return VINFER_FAIL(error, VINFER_ERROR_USAGE, "%s names more than %d tensors", option,
                               MAX_NAMED_TENSORS);
        names->given[names->given_count++] = name;
    }
    return VINFER_OK;
}

int network_parse_names(Network *network, VinferError *error)
{
    const BaseSettings *settings = network->config.settings;
    TRY(parse_names(&network->input_names, "input", settings->input, error));
    return parse_names(&network->output_names, "output", settings->output, error);
}

static int index_of(const TensorNames *names, const char *name)
{
    for (int i = 0; i < names->resolved_count; i++)
        if (!strcmp(names->resolved[i], name))
            return i;
    return -1;
}

/* Checks the user's names, so that a wrong one gets the same error on every backend. Runtimes know
 * fewer aliases than vinfer's reader, so each becomes the name that the model declares. */
static int resolve_given(TensorNames *names, const Model *model, FindTensor find,
                         VinferError *error)
{
    for (names->resolved_count = 0; names->resolved_count < names->given_count;) {
        VinferTensor tensor = {.name = names->given[names->resolved_count]};
        if (model)
            TRY(find(model, tensor.name, &tensor, error));
        names->resolved[names->resolved_count++] = tensor.name;
    }
    return VINFER_OK;
}

static int add_the_rest(TensorNames *names, const VinferTensor *declared, int count,
                        const char *option, VinferError *error)
{
    if (count < 1 || count + names->resolved_count > MAX_NAMED_TENSORS)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%d of its nodes could be %ss; choose with %s=NAME", count, option,
                           option);
    for (int i = 0; i < count; i++)
        if (index_of(names, declared[i].name) < 0)
            names->resolved[names->resolved_count++] = declared[i].name;
    return VINFER_OK;
}

/* A runtime is given no names where there is no choice. A frozen graph declares no interface, so
 * there it is always given the one that vinfer finds. */
static int resolve_names(Network *network, VinferError *error)
{
    VinferModelConfig *config = &network->model_config;
    TensorNames *inputs = &network->input_names, *outputs = &network->output_names;
    const Model *model = network->file.model;
    TRY(resolve_given(inputs, model, model_find_input, error));
    TRY(resolve_given(outputs, model, model_find_output, error));
    bool names_inputs = true, names_outputs = true;
    if (model) {
        const bool frozen = config->format == VINFER_FORMAT_TENSORFLOW;
        int input_count, output_count;
        const VinferTensor *all_inputs = model_inputs(model, &input_count);
        const VinferTensor *all_outputs = model_outputs(model, &output_count);
        if (!frozen || !inputs->given_count || network->config.needs_every_input)
            TRY(add_the_rest(inputs, all_inputs, input_count, "input", error));
        /* With several inputs, an output that was not named may still be state. */
        const bool may_have_state = inputs->resolved_count > 1 && network->config.makes_pictures;
        if (outputs->given_count ? may_have_state : frozen || may_have_state)
            TRY(add_the_rest(outputs, all_outputs, output_count, "output", error));
        names_inputs = frozen || input_count > 1;
        names_outputs = frozen || output_count != 1 || outputs->resolved_count != 1 ||
                        outputs->resolved[0] != all_outputs->name;
    }
    config->inputs = inputs->resolved;
    config->input_count = names_inputs ? inputs->resolved_count : 0;
    config->input = config->input_count ? config->inputs[0] : NULL;
    config->outputs = outputs->resolved;
    config->output_count = names_outputs ? outputs->resolved_count : 0;
    return VINFER_OK;
}

static int find_tensor(const Network *network, const TensorNames *names, FindTensor find,
                       const VinferTensor *tensors, int count, const char *name, VinferError *error)
{
    VinferTensor tensor = {.name = name};
    if (network->file.model)
        TRY(find(network->file.model, name, &tensor, error));
    int index = index_of(names, tensor.name);
    for (int i = 0; i < count && index < 0; i++)
        if (tensors[i].name && !strcmp(tensors[i].name, tensor.name))
            index = i;
    if (index >= 0 && index < count)
        return index;
    vinfer_describe(error, "'%.200s' is not one of:", name);
    for (int i = 0; i < count; i++)
        error_append(error, "%s %s", i ? "," : "", tensors[i].name);
    return VINFER_ERROR_INVALID;
}

int network_find_input(const Network *network, const char *name, VinferError *error)
{
    return find_tensor(network, &network->input_names, model_find_input, network->info.inputs,
                       network->info.input_count, name, error);
}

int network_find_output(const Network *network, const char *name, VinferError *error)
{
    return find_tensor(network, &network->output_names, model_find_output, network->info.outputs,
                       network->info.output_count, name, error);
}

/* Requests in flight. A runtime spreads each over its threads, so a second one only has to cover
 * the conversions before and after; more pay off where there are many cores. */
static int context_count(const Executor *executor, const BaseSettings *settings, int threads)
{
    if (!settings->async)
        return 1;
    if (settings->nireq)
        return settings->nireq;
    return executor->contexts ? executor->contexts : clamp_int(threads / 4, 2, 8);
}

static int configure(Network *network, const Executor *executor, VinferError *error)
{
    const NetworkConfig *wanted = &network->config;
    const BaseSettings *settings = wanted->settings;
    const VinferBackend *backend = executor->backend;
    VinferModelConfig *config = &network->model_config;
    *config = network->file.source;
    config->device = executor->abilities & ABILITY_NEEDS_DEVICE ? unless_empty(settings->device)
                                                                : network_device(settings);
    config->device_id = settings->device_id;
    config->threads = settings->threads ? settings->threads : vinfer_cpu_count();
    config->contexts = context_count(executor, settings, config->threads);
    config->settings = wanted->backend_settings(wanted->opaque, backend);
    if (backend->options && !config->settings)
        return OUT_OF_MEMORY(error);
    if (!(backend->formats & config->format))
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED, "it does not read %s models",
                           format_name(config->format));
    if (config->device && !(executor->abilities & ABILITY_DEVICES))
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "it has no device '%s'; its devices are: cpu", config->device);
    if (!wanted->makes_pictures && !(executor->abilities & ABILITY_ANY_NETWORK))
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "it runs only networks that make pictures");
    return resolve_names(network, error);
}

const char *network_device(const BaseSettings *settings)
{
    const char *device = unless_empty(settings->device);
    return device && strcasecmp(device, "cpu") != 0 ? device : NULL;
}

static int open_model(Network *network, const Executor *executor, VinferError *error)
{
    TRY(configure(network, executor, error));
    network->declared = (VinferModelInfo){0};
    return backend_open(executor->backend, &network->model, &network->model_config,
                        &network->declared, error);
}

static int check_ports(const Network *network, VinferError *error)
{
    const NetworkInfo *info = &network->info;
    if (info->output_count < 1)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID, "%s has no outputs", info->path);
    if (info->input_count > MAX_PORTS)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s has %d inputs, past the limit of %d; export it with its weights as "
                           "constants",
                           info->path, info->input_count, MAX_PORTS);
    if (info->input_count < network->model_config.input_count)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "it takes one input, and the model has %d",
                           network->model_config.input_count);
    return VINFER_OK;
}

int network_attach(Network *network, const VinferBackend *backend, bool is_named,
                   VinferError *error)
{
    const Executor executor = executor_of(backend);
    int status = open_model(network, &executor, error);
    if (status < 0 && status != VINFER_ERROR_UNSUPPORTED)
        error_prepend(error, "%s: ", network->file.source.path);
    TRY(status);
    const VinferModelConfig *config = &network->model_config;
    const VinferModelInfo *declared = &network->declared;
    const KnownModule *known = known_module(backend->name);
    network->executor = executor;
    network->info = (NetworkInfo){
        .path = config->path,
        .format = config->format,
        .model = network->file.model,
        .model_bytes = config->data.size + config->weights.size,
        .backend = backend->name,
        .device = executor.device_name ? executor.device_name(network->model)
                  : config->device     ? config->device
                                       : "cpu",
        .contexts = config->contexts,
        .inputs = declared->input_count ? declared->inputs : &declared->input,
        .input_count = max_int(declared->input_count, 1),
        .outputs = declared->outputs,
        .output_count = declared->output_count,
        .named_inputs = network->input_names.given_count,
        .named_outputs = network->output_names.given_count,
        .measures = executor.measure,
        .refuses_late = !is_named && known && known->refuses_late & config->format,
        .reuses = executor.traits && executor.traits(network->model).reuses,
        .converts_frames = executor.abilities & ABILITY_CONVERTS_FRAMES,
        .checks_itself = executor.abilities & ABILITY_CHECKS_ITSELF,
    };
    atomic_store(&network->batching, BATCHING_UNTRIED);
    network_limit_contexts(network, config->contexts);
    status = check_ports(network, error);
    if (status >= 0)
        status = network->config.accept(network->config.opaque, network, error);
    if (status < 0)
        network_detach(network);
    return status;
}

void network_detach(Network *network)
{
    if (network->executor.backend)
        network->executor.backend->close(network->model);
    network->executor = (Executor){0};
    network->model = NULL;
}
