#include "execute/cpu/native.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/numbers.h"
#include "execute/cpu/cache.h"
#include "execute/cpu/tensors.h"

enum { ISA_AUTO, ISA_C, ISA_AVX2, ISA_AVX512, ISA_NEON };

typedef struct NativeSettings {
    int isa, reuse;
} NativeSettings;

static const VinferNamedValue isa_values[] = {
    {"auto", ISA_AUTO, "the best that the CPU has"},
    {"c", ISA_C, "the plain C reference"},
    {"avx2", ISA_AVX2, "AVX2 with FMA"},
    {"avx512", ISA_AVX512, "AVX-512, with VNNI where the CPU has it"},
    {"neon", ISA_NEON, "64-bit Arm"},
    {0},
};

static const VinferOption options[] = {
    {"isa", VINFER_OPTION_INT, offsetof(NativeSettings, isa), "auto", ISA_AUTO, ISA_NEON,
     .help = "instruction set of the kernels", .values = isa_values},
    {"reuse", VINFER_OPTION_BOOL, offsetof(NativeSettings, reuse), "true", 0, 1,
     .help = "copy the parts of a frame whose inputs did not change"},
    {0},
};

static const VinferOptionGroup option_group = {"dnn_native", options, sizeof(NativeSettings)};

typedef struct Native {
    const NativeSettings *settings;
    Model *model;
    Ports declared; /* with each input's layout, where the graph tells it */
    VinferTensor inputs[MAX_PORTS], outputs[MAX_PORTS];
    ProgramCache programs;
    ThreadPool *pool;
} Native;

/* Rows in flight belong to the pool's threads, so a context has only what `run` gives. */
typedef struct NativeContext {
    Native *native;
    TensorResults results;
} NativeContext;

/* ---- Running ---- */

static void name_ports(const Native *native, Ports *ports)
{
    for (int i = 0; i < ports->input_count; i++)
        ports->inputs[i].tensor.name = native->inputs[i].name;
    for (int i = 0; i < ports->output_count; i++)
        ports->outputs[i].tensor.name = native->outputs[i].name;
}

static int measure(void *model, Ports *ports, Estimate *estimate, VinferError *error)
{
    const Native *native = model;
    ports->output_count = native->declared.output_count;
    memcpy(ports->outputs, native->declared.outputs, sizeof ports->outputs);
    name_ports(native, ports);
    Graph *graph;
    Demands demands;
    TRY(model_lower_ports(&graph, native->model, ports, UINT32_MAX, error));
    const int status = program_demands(&demands, graph, native->programs.kernels, error);
    graph_free(&graph);
    /* Where even one thread's rows are large, smaller tiles are the way to stay inside `memory`. */
    estimate->is_slow = demands.is_slow;
    estimate->job_bytes =
        (int64_t)(demands.frame_bytes +
                  (demands.thread_bytes > SMALL_THREAD_BYTES ? demands.thread_bytes : 0));
    return status;
}

static int run_rows(void *context, RowRun *run, VinferError *error)
{
    Native *native = ((NativeContext *)context)->native;
    ProgramKey key = {*run->ports, run->exact ? 0 : max_int(run->depth, 8)};
    name_ports(native, &key.ports);
    Program *program;
    TRY(cache_acquire(&native->programs, &key, &program, error));
    run->precision = program_arithmetic(program);
    const int status =
        program_run(program, native->pool, run->jobs, run->job_count, run->memory, error);
    cache_release(&native->programs, program);
    return status;
}

static int run_whole(void *opaque, VinferRun *run, VinferError *error)
{
    NativeContext *context = opaque;
    return run_tensors(&cpu_executor, context->native, context, &context->native->declared, run,
                       &context->results, error);
}

/* ---- Opening ---- */

static int choose_kernels(Native *native, VinferError *error)
{
    const char *name = isa_values[native->settings->isa].name;
    for (int i = 0; (native->programs.kernels = kernels_at(i)); i++)
        if (native->settings->isa == ISA_AUTO || !strcmp(native->programs.kernels->name, name))
            return VINFER_OK;
    vinfer_describe(error, "this CPU cannot run isa=%s; use one of: auto", name);
    for (int i = 0; kernels_at(i); i++)
        if (i == 0 || strcmp(kernels_at(i)->name, kernels_at(i - 1)->name) != 0)
            error_append(error, ", %s", kernels_at(i)->name);
    return VINFER_ERROR_INVALID;
}

typedef int (*FindTensor)(const Model *model, const char *name, VinferTensor *tensor,
                          VinferError *error);

/* Lists the tensors that `names` gives, or with no names all that the model declares. Gives their
 * number. */
static int list_tensors(const Model *model, const VinferTensor *declared, int declared_count,
                        FindTensor find, const char *const *names, int name_count,
                        VinferTensor *tensors, VinferError *error)
{
    const int count = name_count ? name_count : declared_count;
    if (count < 1 || count > MAX_PORTS)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "the native engine runs models with 1 to %d inputs, and as many outputs",
                           MAX_PORTS);
    for (int i = 0; i < count; i++) {
        if (name_count)
            TRY(find(model, names[i], &tensors[i], error));
        else
            tensors[i] = declared[i];
    }
    return count;
}

static int describe(Native *native, const VinferModelConfig *config, VinferError *error)
{
    const Model *model = native->model;
    Ports *ports = &native->declared;
    int input_count, output_count, channels;
    const VinferTensor *inputs = model_inputs(model, &input_count),
                       *outputs = model_outputs(model, &output_count);
    TRY(ports->input_count =
            list_tensors(model, inputs, input_count, model_find_input, config->inputs,
                         config->input_count, native->inputs, error));
    TRY(ports->output_count =
            list_tensors(model, outputs, output_count, model_find_output, config->outputs,
                         config->output_count, native->outputs, error));
    for (int i = 0; i < ports->input_count; i++)
        model_infer_input(model, native->inputs[i].name, &ports->inputs[i].layout, &channels);
    for (int i = 0; i < ports->output_count; i++)
        ports->outputs[i].tensor = native->outputs[i];
    return VINFER_OK;
}

static int open_parts(Native *native, const VinferModelConfig *config, VinferError *error)
{
    TRY(choose_kernels(native, error));
    TRY(model_read(&native->model, config, error));
    native->programs.model = native->model;
    TRY(describe(native, config, error));
    return pool_create(&native->pool, max_int(config->threads, 1), error);
}

static void close_model(void *model)
{
    Native *native = model;
    cache_free(&native->programs);
    pool_free(&native->pool);
    model_free(&native->model);
    free(native);
}

static int open_model(void **model, const VinferModelConfig *config, VinferModelInfo *info,
                      VinferError *error)
{
    Native *native = calloc(1, sizeof *native);
    if (!native)
        return OUT_OF_MEMORY(error);
    native->settings = config->settings;
    pthread_mutex_init(&native->programs.lock, NULL);
    const int status = open_parts(native, config, error);
    if (status < 0) {
        close_model(native);
        return status;
    }
    *info = (VinferModelInfo){native->inputs[0], native->outputs, native->declared.output_count,
                              native->inputs, native->declared.input_count};
    *model = native;
    return VINFER_OK;
}

static int probe(VinferRuntimeInfo *info, VinferError *error)
{
    (void)error;
    (void)snprintf(info->version, sizeof info->version, "%s (%s)", VINFER_VERSION,
                   kernels_at(0)->name);
    (void)snprintf(info->devices, sizeof info->devices, "cpu");
    return VINFER_OK;
}

static int open_context(void **opaque, void *model, VinferError *error)
{
    NativeContext *context = *opaque = calloc(1, sizeof *context);
    if (!context)
        return OUT_OF_MEMORY(error);
    context->native = model;
    return VINFER_OK;
}

static void close_context(void *context)
{
    tensor_results_free(&((NativeContext *)context)->results);
    free(context);
}

static Traits traits(const void *model)
{
    const Native *native = model;
    return (Traits){native->programs.kernels->name, native->settings->reuse};
}

const VinferBackend native_backend = {
    .abi = VINFER_MODULE_ABI,
    .name = "native",
    .formats = VINFER_FORMAT_OPENVINO_IR | VINFER_FORMAT_ONNX | VINFER_FORMAT_TENSORFLOW,
    .options = &option_group,
    .probe = probe,
    .open = open_model,
    .close = close_model,
    .open_context = open_context,
    .close_context = close_context,
    .run = run_whole,
};

const Executor cpu_executor = {
    .backend = &native_backend,
    .contexts = 2,
    .traits = traits,
    .measure = measure,
    .run_rows = run_rows,
};
