/* A model on OpenVINO. It is compiled for each input shape, as static shapes run fastest.
 *
 * That takes milliseconds on the CPU, and seconds to minutes on any other device. So trial runs
 * stay on the CPU, short batches are padded, and what a device has compiled is kept on disk. */
#pragma once

#include <limits.h>
#include <pthread.h>

#include "openvino/api.h"

typedef struct Settings {
    char *cache_dir, *properties;
} Settings;

enum { MAX_PROPERTIES = 11 };

/* The model compiled for inputs of certain shapes. */
typedef struct Variant {
    struct Variant *next; /* used less recently */
    int exact;
    bool on_cpu;
    OvCompiled *compiled;
    int streams;
    const char *precision;

    /* Under the model's lock. */
    int users;
    double compile_seconds, run_seconds, padding_seconds;

    VinferTensor inputs[]; /* their types and shapes */
} Variant;

typedef struct Model {
    const VinferModelConfig *config;
    char device[128];
    bool on_cpu, tries_on_cpu;
    char cache[PATH_MAX]; /* the folder for what a device compiles; empty if there is none */
    char *property_text;  /* holds the user's properties */
    const char *properties[MAX_PROPERTIES][2];
    int property_count;

    OvCore *core;
    OvTensor *weights;
    Ports inputs, outputs;
    size_t *input_ports, *output_ports; /* OpenVINO's number for each */

    pthread_mutex_t lock;
    OvModel *graph; /* has the shape that was last compiled */
    Variant *variants;
} Model;

/* read.c */

/* Sets `graph` and the tensors. */
int model_read(Model *model, VinferError *error);

/* variants.c */

/* The first dimension of the first input. */
static inline int64_t batch_of(const VinferTensor *inputs)
{
    return inputs->rank ? inputs->shape[0] : 1;
}

/* Whether it is made for this run, in all but the batch size. */
bool variant_suits(const Variant *variant, const Model *model, const VinferRun *run);
/* Compiles one if need be. It may be for a larger batch, where padding is the quicker way. */
int variant_acquire(Variant **variant, Model *model, const VinferRun *run, VinferError *error);
void variant_release(Model *model, Variant *variant);
void variant_note_run(Model *model, Variant *variant, double seconds);
void variants_free(Model *model);

double seconds_now(void);
