/* The public calls that create, configure, open and free a filter. */
#include <dlfcn.h>
#include <libavutil/version.h>
#include <stdlib.h>

#include <vinfer/binding.h>

#include "base/error.h"
#include "base/options/options.h"
#include "execute/model_file.h"
#include "filters/api/catalog.h"
#include "filters/api/instance.h"

/* Two FFmpegs can be loaded side by side, but would read each other's frames as garbage. The first
 * in the search order is the program's. */
static int check_ffmpeg(VinferError *error)
{
    unsigned (*version)(void) = (unsigned (*)(void))dlsym(RTLD_DEFAULT, "avutil_version");
    if (!version || AV_VERSION_MAJOR(version()) == LIBAVUTIL_VERSION_MAJOR)
        return VINFER_OK;
    return VINFER_FAIL(
        error, VINFER_ERROR_UNSUPPORTED,
        "this program uses libavutil %u, but libvinfer was built with %d: build both "
        "with one FFmpeg, as `pkg-config vinfer` arranges",
        AV_VERSION_MAJOR(version()), LIBAVUTIL_VERSION_MAJOR);
}

int vinfer_filter_create(VinferFilter **filter, const char *name, VinferError *error)
{
    if (filter)
        *filter = NULL;
    TRY(check_ffmpeg(error));
    return vinfer_filter_create_for_images(filter, name, error);
}

int vinfer_filter_create_for_images(VinferFilter **filter, const char *name, VinferError *error)
{
    if (!filter)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE, "there is no place for the new filter");
    *filter = NULL;
    const FilterClass *class;
    TRY(catalog_find(&class, name, error));
    VinferFilter *instance = calloc(1, sizeof *instance);
    if (!instance)
        return OUT_OF_MEMORY(error);
    const int status = choices_init(&instance->choices, class, error);
    if (status < 0) {
        vinfer_filter_free(&instance);
        return status;
    }
    instance->filter.class = class;
    instance->filter.settings = instance->choices.own;
    instance->filter.base = instance->choices.base;
    instance->filter.picture = instance->choices.picture;
    instance->stats.name = class->info.name;
    *filter = instance;
    return VINFER_OK;
}

void vinfer_filter_free(VinferFilter **filter)
{
    VinferFilter *instance = filter ? *filter : NULL;
    if (!instance)
        return;
    scheduler_free(&instance->scheduler);
    window_clear(&instance->filter.window);
    if (instance->filter.state && instance->filter.class->close)
        instance->filter.class->close(&instance->filter);
    free(instance->filter.state);
    if (instance->filter.network)
        network_close(&instance->filter.network);
    timeline_close(&instance->timeline);
    resolved_model_free(&instance->named);
    binary_free(&instance->model);
    binary_free(&instance->weights);
    choices_free(&instance->choices);
    free(instance);
    *filter = NULL;
}

static int check_unopened(const VinferFilter *instance, VinferError *error)
{
    if (!instance)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE, "the filter is NULL");
    if (instance->scheduler || instance->status < 0)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "the filter can be configured only before vinfer_filter_open");
    return VINFER_OK;
}

/* Workers read the callbacks with no lock, so an open filter keeps those that it has. */
void vinfer_filter_set_log(VinferFilter *filter, VinferLogCallback log, void *opaque)
{
    if (!filter->scheduler)
        filter->filter.log = (Log){log, opaque};
}

void vinfer_filter_set_ready(VinferFilter *filter, VinferReadyCallback ready, void *opaque)
{
    if (filter->scheduler)
        return;
    filter->ready = ready;
    filter->ready_opaque = opaque;
}

static int check_option(const VinferFilter *instance, const char *option, VinferError *error)
{
    TRY(check_unopened(instance, error));
    return option ? VINFER_OK : VINFER_FAIL(error, VINFER_ERROR_USAGE, "the option's name is NULL");
}

int vinfer_filter_set(VinferFilter *filter, const char *option, const char *value,
                      VinferError *error)
{
    TRY(check_option(filter, option, error));
    return choices_set(&filter->choices, option, value ? value : "", error);
}

int vinfer_filter_set_binary(VinferFilter *filter, const char *option, const void *data,
                             size_t size, VinferError *error)
{
    TRY(check_option(filter, option, error));
    if (!data && size)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "the value of '%.200s' has a size, but is NULL", option);
    return choices_set_binary(&filter->choices, option, data, size, error);
}

int vinfer_filter_parse(VinferFilter *filter, const char *arguments, VinferError *error)
{
    TRY(check_unopened(filter, error));
    return choices_parse(&filter->choices, arguments ? arguments : "", error);
}

int vinfer_filter_set_model(VinferFilter *filter, const void *model, size_t model_size,
                            const void *weights, size_t weights_size, VinferError *error)
{
    TRY(check_unopened(filter, error));
    if (!model || !model_size)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID, "the model in memory is empty");
    VinferBinary copy = {0};
    TRY(binary_copy(&copy, model, model_size, error));
    const int status = binary_copy(&filter->weights, weights, weights ? weights_size : 0, error);
    if (status < 0) {
        binary_free(&copy);
        return status;
    }
    binary_free(&filter->model);
    filter->model = copy;
    return VINFER_OK;
}

const char *vinfer_filter_given(const VinferFilter *filter, int index, const char **value)
{
    const AVDictionaryEntry *entry = NULL;
    do
        entry = av_dict_get(filter->choices.given, "", entry, AV_DICT_IGNORE_SUFFIX);
    while (entry && index--);
    *value = entry ? entry->value : NULL;
    return entry ? entry->key : NULL;
}

/* Leaves `model` empty where the model is a file. It may point into `named`. */
static int find_in_memory(VinferBinary *model, ResolvedModel *named, const VinferFilter *instance,
                          VinferError *error)
{
    const Filter *filter = &instance->filter;
    *model = instance->model.data || !filter->class->builtin ? instance->model
                                                             : filter->class->builtin(filter);
    if (model->data)
        return VINFER_OK;
    TRY(name_resolve(named, filter->base->model, &filter->log, error));
    *model = named->content;
    return VINFER_OK;
}

static const char *nickname(const VinferFilter *instance)
{
    return instance->model.data ? "the model in memory" : "the built-in model";
}

static int show_parts(const VinferFilter *filter, VinferBinary model, VinferPartCallback see,
                      void *opaque, VinferError *error)
{
    const char *path = filter->filter.base->model;
    if (!model.data && (!path || !*path))
        return VINFER_FAIL(error, VINFER_ERROR_USAGE, "no model is named; add model=FILE");
    ModelFile file;
    const int status =
        model_file_open(&file, path ? path : nickname(filter), model, filter->weights, error);
    if (status >= 0) {
        see(opaque, file.source.data.data, file.source.data.size, NULL);
        if (file.source.weights.size)
            see(opaque, file.source.weights.data, file.source.weights.size, NULL);
        for (int i = 0; file.model && (path = model_external_file(file.model, i)); i++)
            see(opaque, NULL, 0, path);
    }
    model_file_close(&file);
    return status;
}

int vinfer_filter_model_parts(const VinferFilter *filter, VinferPartCallback see, void *opaque,
                              VinferError *error)
{
    if (!filter || !see)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE, "the filter or the callback is NULL");
    VinferBinary model;
    ResolvedModel named = {0};
    int status = find_in_memory(&model, &named, filter, error);
    if (status >= 0)
        status = show_parts(filter, model, see, opaque, error);
    resolved_model_free(&named);
    return status;
}

static const void *backend_settings(void *opaque, const VinferBackend *backend)
{
    void *settings = NULL;
    (void)choices_of_backend(&((VinferFilter *)opaque)->choices, backend, &settings, NULL);
    return settings;
}

static int accept_network(void *opaque, Network *network, VinferError *error)
{
    VinferFilter *instance = opaque;
    Filter *filter = &instance->filter;
    TRY(choices_follow_metadata(&instance->choices, network, error));
    const SignatureConfig config = {filter->class->purpose, filter->base, filter->picture,
                                    &filter->log};
    return signature_read(&filter->signature, &config, network, error);
}

static VinferTiming timing_of(const Filter *filter)
{
    const Signature *signature = &filter->signature;
    return (VinferTiming){.frames_before = frames_before(signature),
                          .frames_after = signature->lookahead,
                          .warm_up = signature->has_state ? filter->picture->warm_up : 0,
                          .factor = 1};
}

static int open_instance(VinferFilter *instance, VinferError *error)
{
    Filter *filter = &instance->filter;
    const FilterClass *class = filter->class;
    if (filter->base->backend_configs)
        log_message(&filter->log, VINFER_LOG_WARNING,
                    "backend_configs and options are deprecated: give what they hold as ordinary "
                    "options, joined by ':'");

    TRY(timeline_open(&instance->timeline, instance->choices.timeline, error));
    if (!(filter->state = calloc(1, class->state_size + 1)))
        return OUT_OF_MEMORY(error);
    TRY(find_in_memory(&filter->model, &instance->named, instance, error));
    if (instance->named.entry) {
        TRY(choices_follow_catalogue(&instance->choices, instance->named.entry, error));
        filter->class_names = instance->named.entry->labels;
    }
    filter->weights = instance->weights;
    if (class->configure)
        TRY(class->configure(filter, error));

    instance->network_config = (NetworkConfig){
        .backend = instance->choices.backend,
        .settings = filter->base,
        .model = filter->model,
        .weights = filter->weights,
        .nickname = nickname(instance),
        .makes_pictures = class->purpose != PURPOSE_ANALYSIS,
        .needs_every_input =
            filter->picture->feed || filter->picture->state || filter->picture->frames > 1,
        .backend_settings = backend_settings,
        .accept = accept_network,
        .opaque = instance,
        .log = &filter->log,
    };
    TRY(network_open(&filter->network, &instance->network_config, error));
    choices_warn_unused(&instance->choices, network_info(filter->network)->backend, &filter->log);

    filter->timing = timing_of(filter);
    filter->timing.counts_frames = instance->timeline.counts_frames;
    if (class->open)
        TRY(class->open(filter, error));
    filter->window.before = filter->timing.frames_before;
    filter->window.after = filter->timing.frames_after;
    return instance_start(instance, error);
}

int vinfer_filter_open(VinferFilter *filter, VinferError *error)
{
    if (!filter)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE, "the filter is NULL");
    if (filter->status < 0)
        return instance_result(filter, filter->status, error);
    if (filter->scheduler)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE, "the filter is already open");
    return instance_result(filter, open_instance(filter, &filter->error), error);
}

int vinfer_filter_batch_size(const VinferFilter *filter)
{
    return filter->filter.base->batch_size;
}
