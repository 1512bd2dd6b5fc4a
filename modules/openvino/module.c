/* The OpenVINO backend. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/devices.h"
#include "openvino/model.h"
#include "user_cache.h"

/* How one input reaches the request. */
typedef struct Binding {
    const void *data; /* the request reads straight from here */
    void *padded;     /* a whole input of the variant, once a short batch has needed it */
} Binding;

typedef struct Context {
    Model *model;
    Variant *variant;
    OvRequest *request;
    Ports outputs;
    Binding bindings[];
} Context;

static const VinferOption options[] = {
    {.name = "cache_dir",
     .type = VINFER_OPTION_STRING,
     .offset = offsetof(Settings, cache_dir),
     .help = "folder that keeps compiled models; the user's cache for a GPU or NPU"},
    {.name = "properties",
     .type = VINFER_OPTION_STRING,
     .offset = offsetof(Settings, properties),
     .help = "OpenVINO properties, as KEY=VALUE joined by '|'"},
    {0},
};

static void find_devices(DeviceList *list, const OvCore *core)
{
    OvDevices devices = {0};
    bool has_gpu = false, has_npu = false;
    if (ov.core_get_available_devices(core, &devices))
        return;
    for (size_t i = 0; i < devices.count; i++) {
        char *product = NULL;
        ov.core_get_property(core, devices.names[i], "FULL_DEVICE_NAME", &product);
        devices_add(list, devices.names[i], product ? product : "");
        ov.free(product);
        has_gpu |= !strncmp(devices.names[i], "GPU", 3);
        has_npu |= !strncmp(devices.names[i], "NPU", 3);
    }
    ov.available_devices_free(&devices);
    if (!has_gpu)
        devices_add_missing(list, "GPU",
                            "for Intel's, install its OpenCL driver, intel-opencl-icd, and join "
                            "the group render");
    if (!has_npu)
        devices_add_missing(list, "NPU",
                            "for Intel's, install its linux-npu-driver and Level Zero, libze1");
}

static int load_and_find_devices(DeviceList *list, VinferError *error)
{
    OvCore *core;
    TRY(ov_load(error));
    if (ov.core_create(&core))
        return ov_fail(VINFER_ERROR_RUNTIME, error);
    find_devices(list, core);
    ov.core_free(core);
    return VINFER_OK;
}

static int list_devices(VinferDevice *devices, VinferError *error)
{
    DeviceList list = {0};
    TRY(load_and_find_devices(&list, error));
    return devices_copy(devices, &list);
}

static int probe(VinferRuntimeInfo *info, VinferError *error)
{
    OvVersion version;
    DeviceList list = {0};
    TRY(load_and_find_devices(&list, error));
    devices_join(&list, info->devices, sizeof info->devices);
    if (ov.get_openvino_version(&version))
        return ov_fail(VINFER_ERROR_RUNTIME, error);
    (void)snprintf(info->version, sizeof info->version, "%.*s", (int)strcspn(version.build, "-"),
                   version.build);
    ov.version_free(&version);
    return VINFER_OK;
}

/* `name` ends at a comma or a bracket. A lone device is listed without its number, 0. */
static bool is_listed(const char *name, const char *devices)
{
    const size_t length = strcspn(name, ",(");
    for (const char *at = devices; *at; at += strspn(at, ", ")) {
        const size_t listed = strcspn(at, ",");
        if (!strncmp(at, name, length) && (listed == length || at[length] == '.'))
            return true;
        if (length == listed + 2 && !strncmp(at, name, listed) && !strncmp(name + listed, ".0", 2))
            return true;
        at += listed;
    }
    return false;
}

/* Beside real devices, OpenVINO has ones such as AUTO and HETERO:GPU,CPU that choose among them. */
static int choose_device(Model *model, VinferError *error)
{
    const VinferModelConfig *config = model->config;
    char *device = model->device;
    (void)snprintf(device, sizeof model->device, "%s", config->device ? config->device : "CPU");
    model->on_cpu = !config->device;
    if (model->on_cpu)
        return VINFER_OK;
    for (char *at = device; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    if (config->device_id && !strpbrk(device, ".:"))
        (void)snprintf(device + strlen(device), sizeof model->device - strlen(device), ".%d",
                       config->device_id);

    char devices[256];
    DeviceList list = {0};
    find_devices(&list, model->core);
    devices_join(&list, devices, sizeof devices);
    model->tries_on_cpu = is_listed("CPU", devices);
    const char *colon = strchr(device, ':');
    bool exists = !strcmp(device, "AUTO");
    for (const char *at = colon ? colon + 1 : device; at && !exists; at = strchr(at, ','))
        exists = is_listed(at += *at == ',', devices);
    return exists ? VINFER_OK : fail_on_device(config, &list, error);
}

static int parse_properties(Model *model, const char *text, VinferError *error)
{
    if (!(model->property_text = strdup(text)))
        return OUT_OF_MEMORY(error);
    char *rest = model->property_text, *known = NULL;
    ov.core_get_property(model->core, model->device, "SUPPORTED_PROPERTIES", &known);
    int status = VINFER_OK;
    for (char *key; status >= 0 && (key = strtok_r(rest, "|", &rest));) {
        char *value = strchr(key, '=');
        if (!value || model->property_count == MAX_PROPERTIES) {
            status = VINFER_FAIL(error, VINFER_ERROR_USAGE,
                                 "properties takes up to %d of KEY=VALUE joined by '|', not '%s'",
                                 MAX_PROPERTIES, text);
            break;
        }
        *value++ = 0;
        model->properties[model->property_count][0] = key;
        model->properties[model->property_count++][1] = value;
        if (known && model->on_cpu && !strstr(known, key))
            status = VINFER_FAIL(error, VINFER_ERROR_INVALID,
                                 "OpenVINO's %s has no property '%s'; it has: %s", model->device,
                                 key, known);
    }
    ov.free(known);
    return status;
}

static void close_model(void *opaque)
{
    Model *model = opaque;
    variants_free(model);
    ov.model_free(model->graph);
    ov.tensor_free(model->weights);
    ov.core_free(model->core);
    ports_free(&model->inputs);
    ports_free(&model->outputs);
    free(model->input_ports);
    free(model->output_ports);
    free(model->property_text);
    pthread_mutex_destroy(&model->lock);
    free(model);
}

/* The CPU has a cache only if the user asks for one. */
static int choose_cache(Model *model, const char *folder, VinferError *error)
{
    if (model->on_cpu)
        return folder && ov.core_set_property(model->core, NULL, "CACHE_DIR", folder, NULL)
                   ? ov_fail(VINFER_ERROR_IO, error)
                   : VINFER_OK;
    if (folder)
        (void)snprintf(model->cache, sizeof model->cache, "%s", folder);
    else if (!user_cache_path(model->cache, "openvino") || !make_folders(model->cache) ||
             access(model->cache, W_OK))
        model->cache[0] = 0;
    return VINFER_OK;
}

static int prepare(Model *model, VinferError *error)
{
    const Settings *settings = model->config->settings;
    if (ov.core_create(&model->core))
        return ov_fail(VINFER_ERROR_RUNTIME, error);
    TRY(choose_device(model, error));
    TRY(choose_cache(model, settings->cache_dir, error));
    if (settings->properties)
        TRY(parse_properties(model, settings->properties, error));
    return model_read(model, error);
}

static int open_model(void **opaque, const VinferModelConfig *config, VinferModelInfo *info,
                      VinferError *error)
{
    TRY(ov_load(error));
    Model *model = malloc(sizeof *model);
    if (!model)
        return OUT_OF_MEMORY(error);
    *model = (Model){.config = config, .lock = PTHREAD_MUTEX_INITIALIZER};
    const int status = prepare(model, error);
    if (status < 0) {
        close_model(model);
        return status;
    }
    *info = ports_info(&model->inputs, &model->outputs);
    *opaque = model;
    return VINFER_OK;
}

static void drop_request(Context *context)
{
    ov.infer_request_free(context->request);
    context->request = NULL;
    for (int i = 0; i < context->model->inputs.count; i++) {
        free(context->bindings[i].padded);
        context->bindings[i] = (Binding){0};
    }
    if (context->variant)
        variant_release(context->model, context->variant);
    context->variant = NULL;
}

static void close_context(void *opaque)
{
    Context *context = opaque;
    drop_request(context);
    ports_free(&context->outputs);
    free(context);
}

static int open_context(void **opaque, void *opaque_model, VinferError *error)
{
    Model *model = opaque_model;
    Context *context = calloc(1, sizeof *context + model->inputs.count * sizeof *context->bindings);
    if (!context)
        return OUT_OF_MEMORY(error);
    context->model = model;
    const int status = ports_copy(&context->outputs, &model->outputs, error);
    if (status < 0)
        close_context(context);
    else
        *opaque = context;
    return status;
}

static int choose_request(Context *context, const VinferRun *run, VinferError *error)
{
    Variant *variant = context->variant;
    if (variant && batch_of(variant->inputs) == batch_of(run->inputs) &&
        variant_suits(variant, context->model, run))
        return VINFER_OK;
    drop_request(context); /* first, so that its memory can go before more is taken */
    TRY(variant_acquire(&context->variant, context->model, run, error));
    if (!ov.compiled_model_create_infer_request(context->variant->compiled, &context->request))
        return VINFER_OK;
    const int status = ov_fail_in_run(VINFER_ERROR_RUNTIME, error);
    drop_request(context);
    return status;
}

static int bind_input(Context *context, VinferRun *run, int index, VinferError *error)
{
    VinferTensor *compiled = &context->variant->inputs[index];
    Binding *binding = &context->bindings[index];
    void *data = run->inputs[index].data;
    const size_t size = input_bytes(&run->inputs[index]);
    if (input_bytes(compiled) > size) {
        if (!binding->padded && !(binding->padded = calloc(input_bytes(compiled), 1)))
            return OUT_OF_MEMORY(error);
        data = memcpy(binding->padded, data, size);
        run->padded_batch = (int)compiled->shape[0];
    }
    if (data == binding->data)
        return VINFER_OK;
    OvTensor *tensor = NULL;
    const bool failed =
        ov.tensor_create_from_host_ptr(ov_type_code(compiled->type),
                                       (OvShape){compiled->rank, compiled->shape}, data, &tensor) ||
        ov.infer_request_set_input_tensor_by_index(context->request,
                                                   context->model->input_ports[index], tensor);
    ov.tensor_free(tensor);
    binding->data = failed ? NULL : data;
    return failed ? ov_fail(VINFER_ERROR_RUNTIME, error) : VINFER_OK;
}

/* The request keeps the data until it runs again. */
static int view_output(Context *context, int index, VinferError *error)
{
    VinferTensor *output = &context->outputs.tensors[index];
    OvTensor *tensor = NULL;
    OvShape shape = {0};
    const bool failed =
        ov.infer_request_get_output_tensor_by_index(context->request,
                                                    context->model->output_ports[index], &tensor) ||
        ov.tensor_data(tensor, &output->data) || ov.tensor_get_shape(tensor, &shape);
    const int status = failed ? ov_fail(VINFER_ERROR_RUNTIME, error)
                              : tensor_set_shape(output, shape.rank, shape.dims, error);
    ov.shape_free(&shape);
    ov.tensor_free(tensor);
    return status;
}

static int run_model(void *opaque, VinferRun *run, VinferError *error)
{
    Context *context = opaque;
    TRY(check_run_inputs(run, &context->model->inputs, error));
    TRY(choose_request(context, run, error));
    for (int i = 0; i < context->model->inputs.count; i++)
        TRY(bind_input(context, run, i, error));

    /* A synchronous call is tied to one stream by its thread; a started one takes any free one. */
    const double start = seconds_now();
    if (context->variant->streams == 1 ? ov.infer_request_infer(context->request)
                                       : ov.infer_request_start_async(context->request) ||
                                             ov.infer_request_wait(context->request))
        /* Shapes that depend on values are checked only now. */
        return ov_fail_in_run(VINFER_ERROR_INVALID, error);
    variant_note_run(context->model, context->variant, seconds_now() - start);

    for (int i = 0; i < context->outputs.count; i++)
        TRY(view_output(context, i, error));
    run->outputs = context->outputs.tensors;
    run->precision = context->variant->precision;
    return VINFER_OK;
}

const VinferBackend vinfer_module = {
    .abi = VINFER_MODULE_ABI,
    .name = "openvino",
    .formats = VINFER_FORMAT_OPENVINO_IR | VINFER_FORMAT_ONNX | VINFER_FORMAT_TENSORFLOW,
    .options = &(const VinferOptionGroup){"dnn_openvino", options, sizeof(Settings)},
    .probe = probe,
    .open = open_model,
    .close = close_model,
    .open_context = open_context,
    .close_context = close_context,
    .run = run_model,
    .list_devices = list_devices,
};
