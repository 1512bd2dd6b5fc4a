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

/* The channels are the smaller of the second and last dimensions. */
static int64_t pixels_of(const int64_t shape[4])
{
    return shape[0] * shape[2] * (shape[1] > shape[3] ? shape[1] : shape[3]);
}

/* One for each request in flight, with the threads divided among them. */
static int streams_for(const Model *model, const int64_t shape[4], int contexts)
{
    if (model->on_cpu && pixels_of(shape) > MAX_PIXELS_FOR_STREAMS)
        return 1;
    return model->on_cpu && contexts > model->config->threads ? model->config->threads : contexts;
}

bool variant_suits(const Variant *variant, const Model *model, const VinferRun *run)
{
    return variant->exact == run->exact &&
           !memcmp(variant->shape + 1, run->input.shape + 1, 3 * sizeof *variant->shape) &&
           variant->streams == streams_for(model, variant->shape, run->contexts);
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
    OvDimension sizes[4];
    for (int axis = 0; axis < 4; axis++)
        sizes[axis] = (OvDimension){variant->shape[axis], variant->shape[axis]};
    if (ov.model_reshape_single_input(model->graph, (OvPartialShape){{4, 4}, sizes}))
        return ov_fail(VINFER_ERROR_INVALID, error);

    char streams[16], threads[16];
    (void)snprintf(streams, sizeof streams, "%d", variant->streams);
    (void)snprintf(threads, sizeof threads, "%d", config->threads);

    /* Of two values for a key, the later wins. */
    const char *pairs[2 * PAIRS] = {0}, **next = pairs;
#define SET(key, value) (*next++ = (key), *next++ = (value))
    if (model->on_cpu) {
        SET("NUM_STREAMS", streams);
        SET("INFERENCE_NUM_THREADS", threads);
        SET("ENABLE_CPU_PINNING", "NO"); /* the decoder and the encoder share these cores */
    }
    if (variant->exact) {
        SET("EXECUTION_MODE_HINT", "ACCURACY");
        if (model->on_cpu || !strncmp(model->device, "GPU", 3))
            SET("INFERENCE_PRECISION_HINT", "f32");
    }
    for (int i = 0; i < model->property_count; i++)
        SET(model->properties[i][0], model->properties[i][1]);
#undef SET
#define EIGHT(p) (p)[0], (p)[1], (p)[2], (p)[3], (p)[4], (p)[5], (p)[6], (p)[7]
    _Static_assert(2 * PAIRS == 32, "the call below passes every pair");
    if (ov.core_compile_model(model->core, model->graph, model->device, next - pairs,
                              &variant->compiled, EIGHT(pairs), EIGHT(pairs + 8), EIGHT(pairs + 16),
                              EIGHT(pairs + 24)))
        return ov_fail(VINFER_ERROR_UNSUPPORTED, error);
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
            pixels += pixels_of((*link)->shape);
            if (++count > MAX_IDLE_VARIANTS || pixels > MAX_IDLE_PIXELS) {
                pixels -= pixels_of((*link)->shape);
                free_first(link);
                continue;
            }
        }
        link = &(*link)->next;
    }
}

/* A short batch, as at the end of a stream, is padded to one that is already compiled, until the
 * time lost to padding would have paid for compiling. */
static Variant **find_variant(Model *model, const VinferRun *run)
{
    const int64_t *shape = run->input.shape;
    Variant **best = NULL;
    for (Variant **link = &model->variants; *link; link = &(*link)->next) {
        const Variant *variant = *link;
        if (variant_suits(variant, model, run) && variant->shape[0] >= shape[0] &&
            (!best || variant->shape[0] < (*best)->shape[0]))
            best = link;
    }
    if (!best || (*best)->shape[0] == shape[0])
        return best;
    Variant *larger = *best;
    larger->padding_seconds +=
        larger->run_seconds * (1 - (double)shape[0] / (double)larger->shape[0]);
    if (run->may_pad && larger->padding_seconds <= larger->compile_seconds)
        return best;
    larger->padding_seconds = 0;
    return NULL;
}

static int add_variant(Variant **variant, Model *model, const VinferRun *run, VinferError *error)
{
    drop_idle(model);
    Variant *added = calloc(1, sizeof *added);
    if (!added)
        return OUT_OF_MEMORY(error);
    memcpy(added->shape, run->input.shape, sizeof added->shape);
    added->exact = run->exact;
    added->streams = streams_for(model, added->shape, run->contexts);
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
