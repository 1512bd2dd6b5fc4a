#include "execute/cpu/native.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/numbers.h"
#include "execute/cpu/program.h"
#include "model/model.h"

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

/* Programs kept when idle: enough for a stream that changes size and comes back. */
enum { KEPT_PROGRAMS = 3 };

typedef struct Cached {
    int width, height;
    Arithmetic arithmetic;
    Program *program;
    int users;
    struct Cached *next;
} Cached;

typedef struct Native {
    const NativeSettings *settings;
    const Kernels *kernels;
    Model *model;
    Lowering lowering; /* without a size */
    VinferTensor output;
    Pool *pool;
    pthread_mutex_t lock;
    Cached *programs; /* last used first */
} Native;

static int lower(const Native *native, int width, int height, Graph **graph, VinferError *error)
{
    Lowering lowering = native->lowering;
    lowering.width = width;
    lowering.height = height;
    Layout output_layout;
    return model_lower(graph, &output_layout, native->model, &lowering, error);
}

/* ---- Programs, one for each size and arithmetic ---- */

static void free_idle_programs(Native *native, int kept)
{
    for (Cached **link = &native->programs; *link;) {
        Cached *cached = *link;
        if (kept-- > 0 || cached->users) {
            link = &cached->next;
            continue;
        }
        *link = cached->next;
        program_free(&cached->program);
        free(cached);
    }
}

static bool matches(const Cached *a, const Cached *b)
{
    return a->width == b->width && a->height == b->height &&
           a->arithmetic.exact == b->arithmetic.exact &&
           a->arithmetic.black == b->arithmetic.black && a->arithmetic.white == b->arithmetic.white;
}

/* Leaves the wanted program first in the list. */
static int bring_forward(Native *native, Cached wanted, VinferError *error)
{
    Cached **link = &native->programs;
    while (*link && !matches(*link, &wanted))
        link = &(*link)->next;
    Cached *cached = *link;
    if (cached) {
        *link = cached->next;
    } else {
        free_idle_programs(native, KEPT_PROGRAMS - 1);
        Graph *graph;
        TRY(lower(native, wanted.width, wanted.height, &graph, error));
        TRY(program_create(&wanted.program, graph, native->kernels, wanted.arithmetic, native->pool,
                           error));
        cached = malloc(sizeof *cached);
        if (!cached) {
            program_free(&wanted.program);
            return OUT_OF_MEMORY(error);
        }
        *cached = wanted;
    }
    cached->next = native->programs;
    native->programs = cached;
    return VINFER_OK;
}

int native_run_rows(void *model, const RowJob *jobs, int count, bool exact, const char **precision,
                    VinferError *error)
{
    Native *native = model;
    Cached wanted = {.width = jobs->width, .height = jobs->height, .arithmetic = {exact, 0, 1}};
    if (!exact && jobs->black != jobs->white)
        wanted.arithmetic = (Arithmetic){exact, jobs->black, jobs->white};

    pthread_mutex_lock(&native->lock);
    int status = bring_forward(native, wanted, error);
    Cached *cached = native->programs;
    if (status == VINFER_OK)
        cached->users++;
    pthread_mutex_unlock(&native->lock);
    TRY(status);

    *precision = program_uses_int16(cached->program) ? "int16" : "f32";
    status = program_run(cached->program, jobs, count, error);

    pthread_mutex_lock(&native->lock);
    cached->users--;
    pthread_mutex_unlock(&native->lock);
    return status;
}

int native_measure(void *model, int width, int height, PictureShape *output, VinferError *error)
{
    Graph *graph;
    TRY(lower(model, width, height, &graph, error));
    const Node *last = &graph->nodes[graph->node_count - 1];
    *output = (PictureShape){last->channels, last->width, last->height};
    graph_free(&graph);
    return VINFER_OK;
}

const char *native_isa(const void *model)
{
    return ((const Native *)model)->kernels->name;
}

bool native_reuses(const void *model)
{
    return ((const Native *)model)->settings->reuse;
}

/* ---- Opening ---- */

static int choose_kernels(Native *native, VinferError *error)
{
    const char *name = isa_values[native->settings->isa].name;
    for (int i = 0; (native->kernels = kernels_at(i)); i++)
        if (native->settings->isa == ISA_AUTO || !strcmp(native->kernels->name, name))
            return VINFER_OK;
    vinfer_describe(error, "this CPU cannot run isa=%s; use one of: auto", name);
    for (int i = 0; kernels_at(i); i++)
        if (i == 0 || strcmp(kernels_at(i)->name, kernels_at(i - 1)->name) != 0)
            error_append(error, ", %s", kernels_at(i)->name);
    return VINFER_ERROR_INVALID;
}

static int check_request(const VinferModelConfig *config, VinferError *error)
{
    if (config->output_count > 1)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "the native engine gives one picture; name one tensor in `output`");
    return VINFER_OK;
}

/* Finds out at once whether the engine has every operator, while another backend can still be
 * chosen. */
static int try_lowering(Native *native, const VinferTensor *input, VinferError *error)
{
    enum { TRIAL_SIZE = 192 }; /* a multiple of every usual block size; some models need one more */
    int64_t height = TRIAL_SIZE, width = TRIAL_SIZE;
    const int64_t *declared = input->shape + (native->lowering.layout == LAYOUT_NCHW ? 2 : 1);
    if (input->rank == 4 && declared[0] > 0 && declared[0] <= INT16_MAX)
        height = declared[0];
    if (input->rank == 4 && declared[1] > 0 && declared[1] <= INT16_MAX)
        width = declared[1];
    PictureShape shape;
    const int status = native_measure(native, (int)width, (int)height, &shape, error);
    VinferError ignored;
    if (status == VINFER_ERROR_INVALID && width == TRIAL_SIZE && height == TRIAL_SIZE &&
        native_measure(native, TRIAL_SIZE + 1, TRIAL_SIZE + 1, &shape, &ignored) >= 0)
        return VINFER_OK;
    return status == VINFER_ERROR_INVALID ? VINFER_ERROR_UNSUPPORTED : status;
}

static int open_parts(Native *native, const VinferModelConfig *config, VinferModelInfo *info,
                      VinferError *error)
{
    Lowering *lowering = &native->lowering;
    lowering->input = config->input;
    lowering->output = config->output_count ? config->outputs[0] : NULL;
    TRY(check_request(config, error));
    TRY(choose_kernels(native, error));
    TRY(model_read(&native->model, config, error));
    TRY(model_find_input(native->model, lowering->input, &info->input, error));
    TRY(model_find_output(native->model, lowering->output, &native->output, error));
    info->outputs = &native->output;
    info->output_count = 1;

    model_infer_input(native->model, lowering->input, &lowering->layout, &lowering->channels);
    if (lowering->layout == LAYOUT_UNKNOWN || !lowering->channels)
        return VINFER_FAIL(
            error, VINFER_ERROR_UNSUPPORTED,
            "the native engine cannot tell which axis of input '%s' %s holds the channels",
            info->input.name, tensor_shape_text(&info->input).text);
    TRY(try_lowering(native, &info->input, error));
    return pool_create(&native->pool, max_int(config->threads, 1), error);
}

static void close_model(void *model)
{
    Native *native = model;
    free_idle_programs(native, 0);
    pool_free(&native->pool);
    model_free(&native->model);
    pthread_mutex_destroy(&native->lock);
    free(native);
}

static int open_model(void **model, const VinferModelConfig *config, VinferModelInfo *info,
                      VinferError *error)
{
    Native *native = calloc(1, sizeof *native);
    if (!native)
        return OUT_OF_MEMORY(error);
    native->settings = config->settings;
    pthread_mutex_init(&native->lock, NULL);
    const int status = open_parts(native, config, info, error);
    if (status < 0)
        close_model(native);
    else
        *model = native;
    return status;
}

static int probe(VinferRuntimeInfo *info, VinferError *error)
{
    (void)error;
    (void)snprintf(info->version, sizeof info->version, "%s (%s)", VINFER_VERSION,
                   kernels_at(0)->name);
    (void)snprintf(info->devices, sizeof info->devices, "cpu");
    return VINFER_OK;
}

/* Memory belongs to the pool's threads, so a context holds nothing. */
static int open_context(void **context, void *model, VinferError *error)
{
    (void)error;
    *context = model;
    return VINFER_OK;
}

static void close_context(void *context)
{
    (void)context;
}

/* Pictures arrive through native_run_rows, so only detection and classification come here. */
static int run_tensor(void *context, VinferRun *run, VinferError *error)
{
    (void)context;
    (void)run;
    return VINFER_FAIL(
        error, VINFER_ERROR_UNSUPPORTED,
        "the native engine runs only networks that make a picture; use dnn_backend=auto");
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
    .run = run_tensor,
};

static Traits traits(const void *model)
{
    return (Traits){native_isa(model), native_reuses(model)};
}

static int measure(void *model, Ports *ports, int64_t *job_bytes, VinferError *error)
{
    const Native *native = model;
    const PictureShape input = port_shape(&ports->inputs[0]);
    PictureShape shape;
    TRY(native_measure(model, input.width, input.height, &shape, error));
    const VinferTensor output = {native->output.name,
                                 native->output.type,
                                 4,
                                 {1, shape.channels, shape.height, shape.width},
                                 NULL};
    ports->outputs[0] = (Port){.tensor = output, .layout = LAYOUT_NCHW};
    *job_bytes = 0;
    return VINFER_OK;
}

static int run_rows(void *context, RowRun *run, VinferError *error)
{
    return native_run_rows(context, run->jobs, run->job_count, run->exact, &run->precision, error);
}

const Executor cpu_executor = {
    .backend = &native_backend,
    .abilities = ABILITY_OWN_READER,
    .contexts = 2,
    .traits = traits,
    .measure = measure,
    .run_rows = run_rows,
};
