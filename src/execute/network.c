/* Opens a network on the backend that was named, or on the fastest that runs it. */
#include "execute/network.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/numbers.h"
#include "execute/internal.h"
#include "execute/registry.h"

/* A search among the backends for one that runs the model. */
typedef struct BackendSearch {
    Network *network;
    const char *skipped;  /* a backend that has already refused */
    VinferError refusals; /* a line for each backend that has refused since */
    VinferError *error;
} BackendSearch;

static int try_backend(BackendSearch *search, const char *name)
{
    if (search->skipped && !strcmp(name, search->skipped))
        return VINFER_ERROR_UNSUPPORTED;
    const VinferBackend *backend;
    int status = backend_find(&backend, name, search->error);
    if (status >= 0)
        status = network_attach(search->network, backend, false, search->error);
    if (status == VINFER_ERROR_UNSUPPORTED) {
        error_append(&search->refusals, "\n  %s: %.600s", name, search->error->message);
        log_message(search->network->config.log, VINFER_LOG_VERBOSE, "not using %s: %s", name,
                    search->error->message);
    }
    return status;
}

/* The built-in executors come first, so that no module is loaded unless they pass. */
static int search_backends(BackendSearch *search)
{
    const Network *network = search->network;
    const VinferFormat format = network->file.source.format;
    int status = VINFER_ERROR_UNSUPPORTED, index = 0;
    for (const Executor *executor;
         status == VINFER_ERROR_UNSUPPORTED && (executor = built_in_executor(index)); index++)
        if (executor->backend->formats & format &&
            (!(executor->abilities & ABILITY_NEEDS_DEVICE) ||
             network_device(network->config.settings)) &&
            (network->config.makes_pictures || executor->abilities & ABILITY_ANY_NETWORK))
            status = try_backend(search, executor->backend->name);
    for (const KnownModule *known = known_modules;
         known->name && status == VINFER_ERROR_UNSUPPORTED; known++)
        if (known->formats & format)
            status = try_backend(search, known->name);
    for (const VinferBackend *backend;
         status == VINFER_ERROR_UNSUPPORTED && (backend = backend_at(index)); index++)
        if (backend->formats & format && !known_module(backend->name))
            status = try_backend(search, backend->name);
    return status;
}

static int attach_fastest(Network *network, VinferError *error)
{
    if (network->file.advice)
        return model_file_refuse(&network->file, error);
    BackendSearch search = {.network = network, .error = error};
    const int status = search_backends(&search);
    if (status != VINFER_ERROR_UNSUPPORTED)
        return status;
    if (network->file.source.format == VINFER_FORMAT_OTHER)
        return model_file_refuse(&network->file, error);
    return VINFER_FAIL(error, status, "no backend can run %s:%.1900s", network->file.source.path,
                       search.refusals.message);
}

/* A backend that was named is never swapped, but its refusal tells which one would do. */
static void suggest_other(Network *network, const char *refuser, VinferError *error)
{
    VinferError ignored;
    BackendSearch search = {.network = network, .skipped = refuser, .error = &ignored};
    if (search_backends(&search) >= 0)
        error_append(error, "\ndnn_backend=%s can run it; so can auto, the default",
                     network->info.backend);
    else if (search.refusals.message[0])
        error_append(error, "\nnor can another backend:%s", search.refusals.message);
    network_detach(network);
}

static int attach_named(Network *network, const char *name, VinferError *error)
{
    const VinferBackend *backend;
    int status = backend_find(&backend, name, error);
    if (status >= 0) {
        if (network->file.source.format == VINFER_FORMAT_OTHER &&
            !(backend->formats & VINFER_FORMAT_OTHER))
            return model_file_refuse(&network->file, error);
        status = network_attach(network, backend, true, error);
    }
    if (status == VINFER_ERROR_UNSUPPORTED) {
        error_prepend(error, "%s cannot run %s: ", name, network->file.source.path);
        suggest_other(network, name, error);
    }
    return status;
}

static int open_network(Network *network, VinferError *error)
{
    const NetworkConfig *config = &network->config;
    const char *path = config->settings->model;
    if (!path || !*path) {
        if (!config->model.data)
            return VINFER_FAIL(error, VINFER_ERROR_USAGE, "no model is named; add model=FILE");
        path = config->nickname;
    }
    TRY(network_parse_names(network, error));
    TRY(model_file_open(&network->file, path, config->model, config->weights, error));
    TRY(config->backend ? attach_named(network, config->backend, error)
                        : attach_fastest(network, error));
    log_message(config->log, VINFER_LOG_VERBOSE, "%s runs on %s, device %s", path,
                network->info.backend, network->info.device);
    return VINFER_OK;
}

int network_open(Network **network, const NetworkConfig *config, VinferError *error)
{
    if (!(*network = calloc(1, sizeof **network)))
        return OUT_OF_MEMORY(error);
    (*network)->config = *config;
    VinferError spare;
    const int status = open_network(*network, error ? error : &spare);
    if (status < 0)
        network_close(network);
    return status;
}

int network_try_another(Network *network, VinferError *error)
{
    if (network->config.backend)
        return VINFER_OK;
    VinferError spare;
    const VinferBackend *present = network->executor.backend;
    const int contexts = atomic_load(&network->contexts);
    BackendSearch search = {
        .network = network, .skipped = present->name, .error = error ? error : &spare};
    network_detach(network);
    const int status = search_backends(&search);
    TRY(status == VINFER_ERROR_UNSUPPORTED ? network_attach(network, present, true, search.error)
                                           : status);
    network_limit_contexts(network, contexts);
    return VINFER_OK;
}

void network_close(Network **network)
{
    if (!*network)
        return;
    network_detach(*network);
    model_file_close(&(*network)->file);
    free((*network)->input_names.text);
    free((*network)->output_names.text);
    free(*network);
    *network = NULL;
}

const NetworkInfo *network_info(const Network *network)
{
    return &network->info;
}

void network_limit_contexts(Network *network, int count)
{
    atomic_store(&network->contexts, clamp_int(count, 1, network->info.contexts));
}

const char *network_metadata(const Network *network, const char *key)
{
    return network->file.model ? model_metadata(network->file.model, key) : NULL;
}

/* The number that ends its name. */
static long precision_bits(const char *precision)
{
    return strtol(precision + strcspn(precision, "0123456789"), NULL, 10);
}

/* A CPU runs a model in its own types, so only a device's narrower arithmetic is news. */
static void tell_if_inexact(const Network *network, const char *precision)
{
    const BaseSettings *settings = network->config.settings;
    if (settings->precision == PRECISION_EXACT && network_device(settings) &&
        strcmp(precision, "f32") != 0)
        log_message(network->config.log, VINFER_LOG_NOTICE,
                    "precision=exact cannot be had: %s computes %s in %s on %s; the CPU's native "
                    "engine is exact",
                    network->info.backend, network->info.path, precision, network->info.device);
}

void network_note_precision(const NetworkContext *context, const char *precision)
{
    Network *network = context->network;
    const char *narrowest = atomic_load(&network->precision);
    while (precision && !context->is_trial &&
           (!narrowest || precision_bits(precision) < precision_bits(narrowest)))
        if (atomic_compare_exchange_weak(&network->precision, &narrowest, precision)) {
            tell_if_inexact(network, precision);
            return;
        }
}

void network_report(Network *network, VinferStats *stats)
{
    const char *precision = atomic_load(&network->precision);
    stats->backend = network->info.backend;
    stats->device = network->info.device;
    stats->precision = precision ? precision : "f32";
    stats->isa = network->executor.traits ? network->executor.traits(network->model).isa : NULL;
}
