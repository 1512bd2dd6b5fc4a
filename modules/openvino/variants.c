/* Compiles the model for the inputs that come, and keeps the latest few. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "openvino/model.h"

enum {
    /* Each holds its own activations; idle ones are kept while they are few and small. */
    MAX_IDLE_VARIANTS = 6,
    MAX_IDLE_PIXELS = 1 << 20,
    /* Past this many in a batch, one request keeps every thread busy and takes much memory. */
    MAX_PIXELS_FOR_STREAMS = 1 << 20,
    PAIRS = MAX_PROPERTIES + 5,
};

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Of the first input. Its channels are the smaller of the last dimension and the third from last.
 */
static int64_t pixels_of(const VinferTensor *input)
{
    int64_t count = 1;
    for (int axis = 0; axis < input->rank; axis++)
        count *= input->shape[axis];
    if (input->rank < 3 || !count)
        return count;
    const int64_t *last = input->shape + input->rank - 3;
    return count / (last[0] < last[2] ? last[0] : last[2]);
}

static bool runs_on_cpu(const Model *model, const VinferRun *run)
{
    return model->on_cpu || (run->is_trial && model->tries_on_cpu);
}

/* On the CPU, one for each request in flight, with the threads divided among them. */
static int streams_for(const Model *model, const Variant *variant, int contexts)
{
    if (!variant->on_cpu)
        return model->config->contexts;
    if (pixels_of(variant->inputs) > MAX_PIXELS_FOR_STREAMS)
        return 1;
    return contexts > model->config->threads ? model->config->threads : contexts;
}

bool variant_suits(const Variant *variant, const Model *model, const VinferRun *run)
{
    for (int i = 0; i < model->inputs.count; i++) {
        const VinferTensor *compiled = &variant->inputs[i], *given = &run->inputs[i];
        const int batched = batch_of(compiled) == batch_of(variant->inputs) &&
                            batch_of(given) == batch_of(run->inputs);
        if (compiled->rank != given->rank)
            return false;
        for (int axis = batched; axis < given->rank; axis++)
            if (compiled->shape[axis] != given->shape[axis])
                return false;
    }
    return variant->exact == run->exact && variant->on_cpu == runs_on_cpu(model, run) &&
           variant->streams == streams_for(model, variant, run->contexts);
}

/* Scalars are left as the model declares them: the C interface takes a rank of 0 for an open one.
 */
static int reshape(const Model *model, const VinferTensor *inputs, VinferError *error)
{
    const int total = model->inputs.count;
    size_t count = 0, *ports = calloc(total, sizeof *ports);
    OvPartialShape *shapes = calloc(total, sizeof *shapes);
    OvDimension(*sizes)[VINFER_MAX_RANK] = calloc(total, sizeof *sizes);
    int status = ports && shapes && sizes ? VINFER_OK : OUT_OF_MEMORY(error);
    for (int i = 0; i < total && status >= 0; i++) {
        for (int axis = 0; axis < inputs[i].rank; axis++)
            sizes[i][axis] = (OvDimension){inputs[i].shape[axis], inputs[i].shape[axis]};
        ports[count] = model->input_ports[i];
        shapes[count] = (OvPartialShape){{inputs[i].rank, inputs[i].rank}, sizes[i]};
        count += inputs[i].rank > 0;
    }
    if (status >= 0 && count &&
        ov.model_reshape_by_port_indexes(model->graph, ports, shapes, count))
        status = ov_fail_in_run(VINFER_ERROR_INVALID, error);
    free(ports);
    free(shapes);
    free(sizes);
    return status;
}

static const char *precision_of(const OvCompiled *compiled)
{
    static const char *const names[] = {"bf16", "f16"};
    const char *precision = "f32";
    char *value = NULL;
    if (!ov.compiled_model_get_property(compiled, "INFERENCE_PRECISION_HINT", &value))
        for (int i = 0; i < 2; i++)
            precision = strcmp(value, names[i]) ? precision : names[i];
    ov.free(value);
    return precision;
}

static int compile(const Model *model, Variant *variant, VinferError *error)
{
    const VinferModelConfig *config = model->config;
    TRY(reshape(model, variant->inputs, error));

    char streams[16], threads[16];
    (void)snprintf(streams, sizeof streams, "%d", variant->streams);
    (void)snprintf(threads, sizeof threads, "%d", config->threads);

    /* Of two values for a key, the later wins. */
    const char *pairs[2 * PAIRS] = {0}, **next = pairs;
#define SET(key, value) (*next++ = (key), *next++ = (value))
    if (variant->on_cpu) {
        SET("NUM_STREAMS", streams);
        SET("INFERENCE_NUM_THREADS", threads);
        SET("ENABLE_CPU_PINNING", "NO"); /* the decoder and the encoder share these cores */
    } else if (model->cache[0]) {
        SET("CACHE_DIR", model->cache);
    }
    if (variant->exact) {
        SET("EXECUTION_MODE_HINT", "ACCURACY");
        if (variant->on_cpu || !strncmp(model->device, "GPU", 3))
            SET("INFERENCE_PRECISION_HINT", "f32");
    }
    for (int i = 0; i < model->property_count && variant->on_cpu == model->on_cpu; i++)
        SET(model->properties[i][0], model->properties[i][1]);
#undef SET
#define EIGHT(p) (p)[0], (p)[1], (p)[2], (p)[3], (p)[4], (p)[5], (p)[6], (p)[7]
    _Static_assert(2 * PAIRS == 32, "the call below passes every pair");
    if (ov.core_compile_model(model->core, model->graph, variant->on_cpu ? "CPU" : model->device,
                              next - pairs, &variant->compiled, EIGHT(pairs), EIGHT(pairs + 8),
                              EIGHT(pairs + 16), EIGHT(pairs + 24)))
        return ov_fail_in_run(VINFER_ERROR_UNSUPPORTED, error);
    variant->precision = precision_of(variant->compiled);
    return VINFER_OK;
}

static void free_first(Variant **link)
{
    Variant *variant = *link;
    *link = variant->next;
    ov.compiled_model_free(variant->compiled);
    free(variant);
}

static void drop_idle(Model *model)
{
    int count = 0;
    int64_t pixels = 0;
    for (Variant **link = &model->variants; *link;) {
        if (!(*link)->users) {
            pixels += pixels_of((*link)->inputs);
            if (++count > MAX_IDLE_VARIANTS || pixels > MAX_IDLE_PIXELS) {
                pixels -= pixels_of((*link)->inputs);
                free_first(link);
                continue;
            }
        }
        link = &(*link)->next;
    }
}

/* A short batch, as at the end of a stream, is padded to one that is already compiled: on the
 * CPU, only until the time lost to padding would have paid for compiling. */
static Variant **find_variant(Model *model, const VinferRun *run)
{
    const int64_t batch = batch_of(run->inputs);
    Variant **best = NULL;
    for (Variant **link = &model->variants; *link; link = &(*link)->next) {
        const Variant *variant = *link;
        if (variant_suits(variant, model, run) && batch_of(variant->inputs) >= batch &&
            (!best || batch_of(variant->inputs) < batch_of((*best)->inputs)))
            best = link;
    }
    if (!best || batch_of((*best)->inputs) == batch)
        return best;
    Variant *larger = *best;
    larger->padding_seconds +=
        larger->run_seconds * (1 - (double)batch / (double)batch_of(larger->inputs));
    if (run->may_pad && (!larger->on_cpu || larger->padding_seconds <= larger->compile_seconds))
        return best;
    larger->padding_seconds = 0;
    return NULL;
}

static int add_variant(Variant **variant, Model *model, const VinferRun *run, VinferError *error)
{
    drop_idle(model);
    Variant *added = calloc(1, sizeof *added + model->inputs.count * sizeof *added->inputs);
    if (!added)
        return OUT_OF_MEMORY(error);
    memcpy(added->inputs, run->inputs, model->inputs.count * sizeof *added->inputs);
    added->exact = run->exact;
    added->on_cpu = runs_on_cpu(model, run);
    added->streams = streams_for(model, added, run->contexts);
    const double start = seconds_now();
    const int status = compile(model, added, error);
    added->compile_seconds = seconds_now() - start;
    if (status < 0)
        free(added);
    else
        *variant = added;
    return status;
}

int variant_acquire(Variant **variant, Model *model, const VinferRun *run, VinferError *error)
{
    int status = VINFER_OK;
    pthread_mutex_lock(&model->lock);
    Variant **link = find_variant(model, run);
    if (link) {
        *variant = *link;
        *link = (*link)->next;
    } else {
        status = add_variant(variant, model, run, error);
    }
    if (status >= 0) {
        (*variant)->users++;
        (*variant)->next = model->variants;
        model->variants = *variant;
    }
    pthread_mutex_unlock(&model->lock);
    return status;
}

void variant_release(Model *model, Variant *variant)
{
    pthread_mutex_lock(&model->lock);
    variant->users--;
    pthread_mutex_unlock(&model->lock);
}

void variant_note_run(Model *model, Variant *variant, double seconds)
{
    pthread_mutex_lock(&model->lock);
    variant->run_seconds = seconds;
    pthread_mutex_unlock(&model->lock);
}

void variants_free(Model *model)
{
    while (model->variants)
        free_first(&model->variants);
}
