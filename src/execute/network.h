/* A model open on a backend, as the filters see it: the same for every runtime. */
#pragma once

#include <stdbool.h>

#include "base/log.h"
#include "base/ports.h"
#include "base/rows.h"
#include "execute/settings.h"

typedef struct Network Network;               /* safe to share between threads */
typedef struct NetworkContext NetworkContext; /* for one thread at a time */

/* Everything here outlives the network. */
typedef struct NetworkConfig {
    const char *backend; /* NULL: the fastest that runs the model */
    const BaseSettings *settings;
    VinferBinary model, weights; /* when set, used instead of the file that `settings` names */
    const char *nickname;        /* for messages, where `settings` names no model */
    bool picture;                /* the output is a picture, so the native engine may qualify */
    /* The values of a backend's own option group; NULL if it has none, or memory ran out. */
    const void *(*backend_settings)(void *opaque, const VinferBackend *backend);
    void *opaque;
    const Log *log;
} NetworkConfig;

typedef struct NetworkInfo {
    const char *path;
    VinferFormat format;
    size_t model_bytes; /* of its files */
    const char *backend, *device;
    int contexts; /* how many may run at once: nireq, or the backend's best */

    /* The input. What the model does not declare is inferred, so only the size can be open. */
    VinferType type;
    Layout layout;
    int channels;
    int width, height; /* as declared, or VINFER_DYNAMIC */

    const VinferTensor *outputs; /* as declared; those that `output` names, else all */
    int output_count;

    bool streams_rows; /* network_measure_rows and network_run_rows replace network_run */
    bool reuses;       /* RowJob.changed is wanted */
} NetworkInfo;

int network_open(Network **network, const NetworkConfig *config, VinferError *error);
void network_close(Network **network);
const NetworkInfo *network_info(const Network *network);

/* The native engine runs some operators only at some sizes. Where it cannot take this one as the
 * model would, a runtime replaces it if `may_change` and none was named; otherwise that is warned
 * of. With `may_change`, no context may be open, and the info is made anew. */
int network_suit_size(Network *network, int width, int height, bool may_change, VinferError *error);

/* A value from the model's metadata, or NULL. */
const char *network_metadata(const Network *network, const char *key);

/* Tells that no more than `count` contexts will run at once, so that each can take more threads. */
void network_limit_contexts(Network *network, int count);

/* Fills backend, device, precision and isa. */
void network_report(Network *network, VinferStats *stats);

int network_open_context(NetworkContext **context, Network *network, VinferError *error);
void network_close_context(NetworkContext **context);

/* An input of the network's type and layout, for the caller to fill; the context owns it. */
int network_input(NetworkContext *context, int batch, int width, int height, VinferTensor **input,
                  VinferError *error);

/* Runs that input: as one batch where the model allows it, else padded or in parts. A failure,
 * such as a size that the model refuses, leaves the context usable. */
int network_run(NetworkContext *context, bool exact, VinferError *error);

/* The output tensors for one input of the batch, shaped as for a batch of one, until the next run.
 */
const VinferTensor *network_outputs(NetworkContext *context, int item);

/* VINFER_ERROR_INVALID if the model cannot take this size. */
int network_measure_rows(Network *network, int width, int height, PictureShape *output,
                         VinferError *error);

/* Runs pictures of one size straight from and to their planes, in memory that does not grow with
 * their size. */
int network_run_rows(NetworkContext *context, const RowJob *jobs, int count, bool exact,
                     VinferError *error);
