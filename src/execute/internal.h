/* What the files behind network.h share: the structs that its callers see only as pointers. */
#pragma once

#include <stdatomic.h>

#include "execute/items.h"
#include "execute/model_file.h"
#include "execute/network.h"

enum { MAX_NAMED_TENSORS = 64 };

/* Whether the model takes batches of another size than it declares. */
typedef enum Batching { BATCHING_UNTRIED, BATCHING_FREE, BATCHING_FIXED } Batching;

/* The tensors that the option `input` or `output` names. */
typedef struct TensorNames {
    char *text; /* holds `given` */
    const char *given[MAX_NAMED_TENSORS];
    int given_count;
    const char *resolved[MAX_NAMED_TENSORS]; /* as the model declares them, with any that follow */
    int resolved_count;
} TensorNames;

struct Network {
    NetworkConfig config;
    ModelFile file;
    TensorNames input_names, output_names;

    /* Of the executor that is open; its `backend` is NULL while there is none. */
    Executor executor;
    void *model;
    VinferModelConfig model_config;
    VinferModelInfo declared;
    NetworkInfo info;

    atomic_int batching;
    atomic_int contexts;             /* as last limited */
    _Atomic(const char *) precision; /* the narrowest so far */
};

struct NetworkContext {
    Network *network;
    void *runtime; /* the executor's own context */
    bool is_trial;

    /* The request: each input as one item, and its data for all of them. */
    VinferTensor item_inputs[MAX_PORTS], batch_inputs[MAX_PORTS];
    Buffer buffers[MAX_PORTS]; /* with room to pad the batch to a multiple of the declared one */
    int batch;
    Items items;

    Ports *last_taken; /* the inputs of the last trial that ran, or NULL */
};

/* attach.c */

/* The `device` option, or NULL for the CPU. */
const char *network_device(const BaseSettings *settings);
/* Splits the options `input` and `output` into names. */
int network_parse_names(Network *network, VinferError *error);
/* Opens the file on one backend and fills `info`. After a failure, nothing is attached. */
int network_attach(Network *network, const VinferBackend *backend, bool is_named,
                   VinferError *error);
void network_detach(Network *network);

/* context.c */

/* As network_run, but the arithmetic does not count as used, and is given in *precision. */
int network_run_batch(NetworkContext *context, bool exact, const char **precision,
                      VinferError *error);

/* network.c */

/* Counts a run's arithmetic as used, unless it was a trial. */
void network_note_precision(const NetworkContext *context, const char *precision);
