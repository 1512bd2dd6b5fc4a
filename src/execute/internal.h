/* What the files behind network.h share. */
#pragma once

#include <stdatomic.h>

#include "execute/model_file.h"
#include "execute/network.h"

enum { MAX_NAMED_OUTPUTS = 64 };

/* Whether the model takes batches of another size than it declares. */
typedef enum Batching { BATCHING_UNTRIED, BATCHING_FREE, BATCHING_FIXED } Batching;

struct Network {
    NetworkConfig config;
    ModelFile file;
    char *output_text; /* holds the names that the `output` option gives */
    const char *output_names[MAX_NAMED_OUTPUTS];
    int output_name_count;
    const char *resolved_outputs[MAX_NAMED_OUTPUTS]; /* as the backend is given them */

    /* Of the backend that is open. */
    const VinferBackend *backend;
    void *model;
    VinferModelConfig model_config;
    VinferModelInfo declared;
    NetworkInfo info;

    atomic_int batching;
    atomic_int contexts;             /* as last limited */
    _Atomic(const char *) precision; /* the narrowest so far */
};

/* attach.c */

/* The `device` option, or NULL for the CPU. */
const char *network_device(const BaseSettings *settings);
/* Splits the `output` option into output_names. */
int network_parse_outputs(Network *network, VinferError *error);
/* Opens the file on one backend and fills `info`. After a failure, nothing is attached. */
int network_attach(Network *network, const VinferBackend *backend, VinferError *error);
void network_detach(Network *network);

/* input.c */

/* Fills the type, layout, channels and size of `info`, by trial runs if nothing else tells. */
int network_settle_input(Network *network, VinferError *error);
/* VINFER_ERROR_UNSUPPORTED if the backend, having read the model, cannot compile it. */
int network_check_compiles(Network *network, VinferError *error);
/* 1 if the batch is dynamic. */
int network_declared_batch(const Network *network);
void picture_shape(VinferTensor *tensor, Layout layout, int batch, int channels, int width,
                   int height);

/* network.c */

void network_note_precision(Network *network, const char *precision);
