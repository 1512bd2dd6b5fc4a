/* A model that is open on an executor, with the same calls whichever that is.
 *
 * Opening chooses the executor. A thread then opens a context, and runs requests on it in one of
 * two ways: it fills whole tensors and reads the results, as detectors do, or it hands over jobs
 * whose rows are read and written by callbacks, as pictures are. Either way, a batch that the model
 * cannot take whole is run in parts. This layer knows the tensors' shapes; what they mean is for
 * signature/signature.h to say. */
#pragma once

#include <stdbool.h>

#include "base/log.h"
#include "execute/executor.h"
#include "execute/settings.h"
#include "model/model.h"

typedef struct Network Network;               /* safe to share between threads */
typedef struct NetworkContext NetworkContext; /* for one thread at a time */

/* Everything here outlives the network. */
typedef struct NetworkConfig {
    const char *backend; /* NULL: the fastest that runs the model */
    const BaseSettings *settings;
    VinferBinary model, weights; /* when set, used instead of the file that `settings` names */
    const char *nickname;        /* for messages, where `settings` names no model */
    bool makes_pictures;
    /* A TensorFlow graph may have placeholders that only training reads, so `input` leaves out
     * those that it does not name. This keeps them. */
    bool needs_every_input;

    void *opaque;
    /* The values of a backend's own option group; NULL if it has none, or memory ran out. */
    const void *(*backend_settings)(void *opaque, const VinferBackend *backend);
    /* Called each time the model has opened on an executor. VINFER_ERROR_UNSUPPORTED turns that
     * executor down, and another is tried unless it was named. */
    int (*accept)(void *opaque, Network *network, VinferError *error);
    const Log *log;
} NetworkConfig;

typedef struct NetworkInfo {
    const char *path;
    VinferFormat format;
    const Model *model; /* NULL for a format that only a runtime reads */
    size_t model_bytes; /* of its files */
    const char *backend, *device;
    int contexts; /* how many may run at once: nireq, or the executor's best */

    /* As declared. Those that the options `input` and `output` name come first, in that order. */
    const VinferTensor *inputs, *outputs;
    int input_count, output_count;
    int named_inputs, named_outputs;

    bool measures;     /* network_measure runs nothing, and tells what memory a job needs */
    bool refuses_late; /* only a first run shows whether it has the operators, and if it has not,
                          another executor can still be chosen */
    bool reuses;       /* RowJob.changed is wanted */
    bool converts_frames, checks_itself; /* as the Ability of that name */
} NetworkInfo;

int network_open(Network **network, const NetworkConfig *config, VinferError *error);
void network_close(Network **network);
const NetworkInfo *network_info(const Network *network);

/* Moves the model to the next executor that accepts it. It stays where it is if there is none, or
 * if the executor was named. No context may be open, and the info is made anew. */
int network_try_another(Network *network, VinferError *error);

/* The index of the input or output that has this name or alias. A failure lists the names. */
int network_find_input(const Network *network, const char *name, VinferError *error);
int network_find_output(const Network *network, const char *name, VinferError *error);

/* A value from the model's metadata, or NULL. */
const char *network_metadata(const Network *network, const char *key);

/* Tells that no more than `count` contexts will run at once, so that each can take more threads. */
void network_limit_contexts(Network *network, int count);

/* Fills backend, device, precision and isa. */
void network_report(Network *network, VinferStats *stats);

int network_open_context(NetworkContext **context, Network *network, VinferError *error);
/* A context for runs that only find out what the model does: see VinferRun.is_trial. */
int network_open_trial(NetworkContext **context, Network *network, VinferError *error);
void network_close_context(NetworkContext **context);

/* ---- Whole tensors ---- */

/* A tensor for each of the ports' inputs, with room for `batch` items one after another. Constants
 * are filled in, and the rest is for the caller to fill. The context owns them. */
int network_inputs(NetworkContext *context, const Ports *ports, int batch, VinferTensor **inputs,
                   VinferError *error);

/* Runs those inputs. A failure, such as a size that the model refuses, leaves the context usable.
 */
int network_run(NetworkContext *context, bool exact, VinferError *error);

/* The output tensors for one item of the batch, shaped as for a batch of one, until the next run.
 */
const VinferTensor *network_outputs(NetworkContext *context, int item);

/* ---- Rows ---- */

typedef struct Measurement {
    int64_t job_bytes;   /* where the executor measures */
    double device_share; /* likewise; as in Estimate */
    bool is_slow;        /* likewise: a runtime would be clearly faster */
    /* After a failure: the model does not take these shapes. Otherwise the runtime failed for a
     * reason of its own, and no other shape should be tried. */
    bool refused;
} Measurement;

/* Finds the outputs' shapes for the ports' inputs: from the graph, or else by a run on blank
 * pictures. An output's layout is left unknown unless the graph shows it. */
int network_measure(NetworkContext *context, Ports *ports, bool exact, Measurement *measurement,
                    VinferError *error);

/* Fails if an output that is wanted turns out another shape than its port has. */
int network_run_rows(NetworkContext *context, RowRun *run, VinferError *error);
