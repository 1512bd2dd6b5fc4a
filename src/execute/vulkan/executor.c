/* The executor's calls, and the choice of a path for each kind of video. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/options/options.h"
#include "execute/cpu/native.h"
#include "execute/cpu/tensors.h"
#include "execute/vulkan/check.h"
#include "execute/vulkan/frame_check.h"
#include "execute/vulkan/request.h"
#include "execute/vulkan/vulkan.h"

/* How close to f32 the results must be. */
typedef enum Demand { DEMAND_8_BIT, DEMAND_10_BIT, DEMAND_EXACT, DEMAND_COUNT } Demand;

/* Beside the statuses: a value overflowed f16, or may have. No result was delivered. */
enum { OVERFLOWED = 1 };

typedef struct GpuModel {
    const char *path; /* of the file, for messages */
    Gpu gpu;
    Pipelines pipelines;
    GpuPrograms programs;
    FrameCopies copies;
    Model *model;
    Ports declared;

    /* The same model on the native engine, for trials and as the reference of the self-check. */
    void *native, *native_settings;

    atomic_int paths[DEMAND_COUNT]; /* the fastest GpuPath that is still trusted */
    atomic_bool is_checked[DEMAND_COUNT];
    atomic_int last_path; /* that made a result */

    pthread_mutex_t frames_lock; /* for these two */
    bool has_checked_frames, converts_frames;
} GpuModel;

typedef struct GpuContext {
    GpuModel *model;
    void *native;
    JobSlot slots[MAX_SLOTS];
    TensorResults results;
} GpuContext;

static const char *const path_names[] = {[PATH_MATRIX] = "f16 on the matrix units",
                                         [PATH_TILED_F16] = "the tiled shaders with f16",
                                         [PATH_TILED] = "the tiled shaders in f32",
                                         [PATH_PLAIN] = "the plain shaders"};

static Ports with_names(const GpuModel *model, Ports ports)
{
    for (int i = 0; i < MAX_PORTS; i++) {
        ports.inputs[i].tensor.name = model->declared.inputs[i].tensor.name;
        ports.outputs[i].tensor.name = model->declared.outputs[i].tensor.name;
    }
    return ports;
}

/* ---- Measuring ---- */

/* It counts f32 throughout, so that tiles do not depend on what the self-check finds. */
static void estimate_steps(const Gpu *gpu, const Graph *graph, const GpuSteps *steps,
                           Estimate *estimate)
{
    double all = 0, largest = 0, ports = 0;
    for (int i = 0; i < steps->buffer_count; i++) {
        all += (double)steps->buffer_sizes[i];
        largest = fmax(largest, (double)steps->buffer_sizes[i]);
    }
    for (int i = 0; i < graph->output_count; i++) {
        const Node *output = &graph->nodes[graph->outputs[i].node];
        ports += (double)sizeof(float) * output->channels * output->height * output->width;
    }
    /* Half of the device's memory is left for frames, weights and other programs. */
    const VulkanDeviceInfo *device = &gpu->physical.info;
    estimate->device_share = fmax(largest / (double)gpu_buffer_target(gpu),
                                  (all + ports) / ((double)device->memory / 2));
    /* Any but a discrete GPU takes its memory from the host's. */
    estimate->job_bytes = (int64_t)(device->kind == DEVICE_DISCRETE ? ports / 2 : ports + all);
}

static int measure(void *opaque, Ports *ports, Estimate *estimate, VinferError *error)
{
    const GpuModel *model = opaque;
    *ports = with_names(model, *ports);
    ports->output_count = model->declared.output_count;
    memcpy(ports->outputs, model->declared.outputs, sizeof ports->outputs);
    Graph *graph;
    GpuSteps steps;
    TRY(model_lower_ports(&graph, model->model, ports, UINT32_MAX, error));
    const int status = steps_plan(&steps, graph, false, error);
    if (status >= 0)
        estimate_steps(&model->gpu, graph, &steps, estimate);
    steps_free(&steps);
    graph_free(&graph);
    return status;
}

/* ---- Running ---- */

static Demand demand_of(const RowRun *run)
{
    return run->exact || run->depth > 10 ? DEMAND_EXACT
           : run->depth > 8              ? DEMAND_10_BIT
                                         : DEMAND_8_BIT;
}

/* The first job that has planes decides whether the device converts frames. */
static int choose_converter(GpuContext *context, SlotSetting *setting, const RowJob *job,
                            const Log *log, VinferError *error)
{
    GpuModel *model = context->model;
    int status = VINFER_OK;
    pthread_mutex_lock(&model->frames_lock);
    if (!model->has_checked_frames && job->direct && job->direct->planes) {
        status = frame_check(context->slots, setting, job, &model->converts_frames, error);
        model->has_checked_frames = status >= 0;
        if (status >= 0 && !model->converts_frames)
            log_message(log, VINFER_LOG_NOTICE,
                        "%s converts a piece of a frame otherwise than the CPU does; converting "
                        "frames on the CPU instead",
                        model->gpu.physical.info.name);
    }
    setting->converts_frames = model->converts_frames;
    pthread_mutex_unlock(&model->frames_lock);
    return status;
}

/* Up to MAX_SLOTS jobs, in place of the run's. *path becomes the one that was taken. */
static int run_on_path(GpuContext *context, const RowRun *run, const RowJob *jobs, int count,
                       GpuPath *path, VinferError *error)
{
    GpuModel *model = context->model;
    const Ports named = with_names(model, *run->ports);
    GpuProgram *program;
    TRY(programs_acquire(&model->programs, &named, *path, &program, error));
    *path = program->path;
    SlotSetting setting = {&model->pipelines, &model->copies, program, run->ports, true};
    int status = choose_converter(context, &setting, jobs, run->log, error);
    if (status >= 0)
        status = request_run(context->slots, &setting, program, jobs, count, error);
    for (int i = 0; i < count && status == VINFER_OK && *path < PATH_TILED; i++)
        status = slot_is_finite(&context->slots[i]) ? VINFER_OK : OVERFLOWED;
    for (int i = 0; i < count && status == VINFER_OK; i++)
        slot_deliver(&context->slots[i], &setting);
    programs_release(&model->programs, program);
    return status;
}

static int run_jobs(GpuContext *context, RowRun *run, VinferError *error)
{
    GpuModel *model = context->model;
    atomic_int *trusted = &model->paths[demand_of(run)];
    for (int done = 0; done < run->job_count;) {
        const int count = min_int(run->job_count - done, MAX_SLOTS);
        GpuPath path = atomic_load(trusted);
        const int status = run_on_path(context, run, run->jobs + done, count, &path, error);
        TRY(status);
        if (status != OVERFLOWED) {
            done += count;
            atomic_store(&model->last_path, path);
            run->precision = path < PATH_TILED ? "f16" : run->precision;
        } else if (atomic_exchange(trusted, PATH_TILED) != PATH_TILED) {
            log_message(run->log, VINFER_LOG_NOTICE,
                        "%s: a frame gave values past the range of f16, so it and the rest are "
                        "computed in f32",
                        model->path);
        }
    }
    return VINFER_OK;
}

/* ---- The self-check ---- */

/* A path that the driver cannot compile is as wrong as can be. */
static int measure_path(GpuContext *context, const RowRun *run, const Capture *expected,
                        GpuPath *path, double *difference, VinferError *error)
{
    Capture actual;
    RowJob job;
    int status = capture_open(&actual, run->ports, run->jobs, &job, error);
    if (status >= 0)
        status = run_on_path(context, run, &job, 1, path, error);
    *difference = status == VINFER_OK ? capture_difference(&actual, expected) : INFINITY;
    capture_free(&actual);
    return status == VINFER_ERROR_UNSUPPORTED && *path != PATH_PLAIN ? VINFER_OK : status;
}

static int find_trusted_path(GpuContext *context, const RowRun *run, const Capture *expected,
                             VinferError *error)
{
    GpuModel *model = context->model;
    const char *device = model->gpu.physical.info.name;
    const Demand demand = demand_of(run);
    for (GpuPath path = atomic_load(&model->paths[demand]);; path++) {
        double difference;
        TRY(measure_path(context, run, expected, &path, &difference, error));
        /* f16 gets a share of a code that leaves room for harder pictures than this one. f32
         * differs by rounding alone, but in a quantised network that can flip a step here and
         * there. */
        const double codes = 255 * difference;
        const double allowed = path >= PATH_TILED ? 0.6 : demand == DEMAND_8_BIT ? 0.25 : 0.075;
        log_message(run->log, VINFER_LOG_VERBOSE, "%s: %s: %.3g of a code from the CPU",
                    model->path, path_names[path], codes);
        if (codes <= allowed) {
            atomic_store(&model->paths[demand], path);
            return VINFER_OK;
        }
        if (path == PATH_PLAIN)
            return VINFER_FAIL(error, VINFER_ERROR_RUNTIME,
                               "%s: %s gives a wrong picture even with %s, %.3g codes from the "
                               "CPU's; update its driver, or use dnn_backend=native",
                               model->path, device, path_names[path], codes);
        log_message(run->log, VINFER_LOG_NOTICE,
                    "%s: on %s, a test picture through %s is %.3g codes from the CPU's; using %s "
                    "instead",
                    model->path, device, path_names[path], codes, path_names[path + 1]);
    }
}

static int check(GpuContext *context, const RowRun *run, VinferError *error)
{
    atomic_bool *is_checked = &context->model->is_checked[demand_of(run)];
    if (atomic_load(is_checked))
        return VINFER_OK;
    Capture expected;
    RowJob job;
    RowRun on_cpu = {
        .ports = run->ports, .jobs = &job, .job_count = 1, .exact = true, .memory = INT64_MAX};
    int status = capture_open(&expected, run->ports, run->jobs, &job, error);
    if (status >= 0)
        status = cpu_executor.run_rows(context->native, &on_cpu, error);
    if (status >= 0)
        status = find_trusted_path(context, run, &expected, error);
    capture_free(&expected);
    atomic_store(is_checked, status >= 0);
    return status;
}

/* Trials are many, small and of ever new sizes. On the CPU they cost no compilation, and a model
 * has the same signature on every device. */
static int run_rows(void *opaque, RowRun *run, VinferError *error)
{
    GpuContext *context = opaque;
    return run->is_check   ? check(context, run, error)
           : run->is_trial ? cpu_executor.run_rows(context->native, run, error)
                           : run_jobs(context, run, error);
}

static int run_whole(void *opaque, VinferRun *run, VinferError *error)
{
    GpuContext *context = opaque;
    return run_tensors(&vulkan_executor, context->model, context, &context->model->declared, run,
                       &context->results, error);
}

/* ---- Opening ---- */

static int open_native(GpuModel *model, VinferModelConfig config, VinferModelInfo *info,
                       VinferError *error)
{
    TRY(settings_create(&model->native_settings, native_backend.options, error));
    config.settings = model->native_settings;
    config.device = NULL;
    return native_backend.open(&model->native, &config, info, error);
}

static int open_parts(GpuModel *model, const VinferModelConfig *config, VinferModelInfo *info,
                      VinferError *error)
{
    TRY(gpu_open(&model->gpu, config->device, config->device_id, error));
    TRY(pipelines_open(&model->pipelines, &model->gpu, error));
    TRY(open_native(model, *config, info, error));
    TRY(model_read(&model->model, config, error));
    model->programs.model = model->model;

    Ports *ports = &model->declared;
    ports->input_count = info->input_count;
    ports->output_count = info->output_count;
    for (int i = 0, channels; i < info->input_count; i++) {
        ports->inputs[i].tensor = info->inputs[i];
        model_infer_input(model->model, info->inputs[i].name, &ports->inputs[i].layout, &channels);
    }
    for (int i = 0; i < info->output_count; i++)
        ports->outputs[i].tensor = info->outputs[i];

    const VulkanSettings *settings = config->settings;
    const GpuPath fastest = model->gpu.physical.info.has_matrix_units && settings->matrix_units
                                ? PATH_MATRIX
                                : PATH_TILED_F16;
    for (int demand = 0; demand < DEMAND_COUNT; demand++)
        atomic_init(&model->paths[demand], demand == DEMAND_EXACT ? PATH_TILED : fastest);
    atomic_init(&model->last_path, fastest);
    return VINFER_OK;
}

static void close_model(void *opaque)
{
    GpuModel *model = opaque;
    programs_free(&model->programs);
    frame_copies_free(&model->copies);
    pipelines_close(&model->pipelines);
    gpu_close(&model->gpu);
    if (model->native)
        native_backend.close(model->native);
    settings_free(&model->native_settings, native_backend.options);
    model_free(&model->model);
    pthread_mutex_destroy(&model->frames_lock);
    free(model);
}

static int open_model(void **opaque, const VinferModelConfig *config, VinferModelInfo *info,
                      VinferError *error)
{
    GpuModel *model = calloc(1, sizeof *model);
    if (!model)
        return OUT_OF_MEMORY(error);
    model->path = config->path;
    model->programs.pipelines = &model->pipelines;
    model->copies.gpu = &model->gpu;
    pthread_mutex_init(&model->programs.lock, NULL);
    pthread_mutex_init(&model->frames_lock, NULL);
    pthread_mutex_init(&model->copies.lock, NULL);
    const int status = open_parts(model, config, info, error);
    if (status < 0)
        close_model(model);
    else
        *opaque = model;
    return status;
}

static int open_context(void **opaque, void *model, VinferError *error)
{
    GpuContext *context = calloc(1, sizeof *context);
    if (!context)
        return OUT_OF_MEMORY(error);
    context->model = model;
    const int status = native_backend.open_context(&context->native, context->model->native, error);
    if (status < 0)
        free(context);
    else
        *opaque = context;
    return status;
}

static void close_context(void *opaque)
{
    GpuContext *context = opaque;
    for (int i = 0; i < MAX_SLOTS; i++)
        slot_free(&context->model->gpu, &context->slots[i]);
    native_backend.close_context(context->native);
    tensor_results_free(&context->results);
    free(context);
}

static Traits traits(const void *opaque)
{
    static const char *const shaders[] = {[PATH_MATRIX] = "matrix",
                                          [PATH_TILED_F16] = "tiled",
                                          [PATH_TILED] = "tiled",
                                          [PATH_PLAIN] = "plain"};
    const GpuModel *model = opaque;
    return (Traits){.isa = shaders[atomic_load(&model->last_path)]};
}

static const char *device_name(const void *model)
{
    return ((const GpuModel *)model)->gpu.physical.info.name;
}

const Executor vulkan_executor = {
    .backend = &(const VinferBackend){VULKAN_BACKEND_MEMBERS, .open = open_model,
                                      .close = close_model, .open_context = open_context,
                                      .close_context = close_context, .run = run_whole},
    .abilities = VULKAN_ABILITIES,
    .contexts = 3, /* one on its way up, one being computed, and one on its way down */
    .traits = traits,
    .device_name = device_name,
    .measure = measure,
    .run_rows = run_rows,
};
