/* Runs pictures through a model by its signature.
 *
 * A caller says only how to read the frames of a window and where the picture goes. The runner
 * packs them as the model wants, adds the strength, the time and the constants, and carries the
 * state. Trials and real frames both come this way. A runner is for one thread at a time. */
#pragma once

#include "picture/tile_planes.h"
#include "signature/signature.h"
#include "stream/state.h"

typedef struct PictureJob {
    void *opaque;
    /* As in RowJob, for one frame of the window, counted from the oldest, and for the result. */
    void (*read)(void *opaque, int frame, int x, int y, int count, float *values, int stride);
    void (*write)(void *opaque, int x, int y, int count, const float *values, int stride);
    const uint8_t *changed;
    void (*keep)(void *opaque, int x, int y, int width, int height);
    const TilePlanes *planes; /* optional: what the callbacks read and write */

    float time;        /* for an interpolator */
    State *state;      /* where the call carries it */
    bool starts_state; /* from zero */
} PictureJob;

/* The model at one size. Constant once bound, so threads may share it. */
typedef struct Call {
    int width, height;
    OutputForm form;
    Ports passes[2];     /* the second is for Runner.factor */
    int64_t job_bytes;   /* where the executor measures */
    double device_share; /* as in Estimate */
} Call;

struct Runner {
    const Signature *signature;
    NetworkContext *context;
    bool exact;
    int depth;      /* as in RowRun */
    bool unbounded; /* the samples are floats, which may go past black and white */
    /* 0, or 3 or 4 to get that from a network that doubles one channel of any size: it runs on its
     * own result, which for 3 is then reduced. */
    int factor;
    bool is_check; /* as in RowRun */

    bool refused; /* after a failure of runner_try: as in Measurement */

    void *rows;     /* the jobs as the network takes them */
    float *between; /* pictures between the passes of one job */
    unsigned rows_bytes, between_bytes;
};

/* Tries one size. `form->layout` is kept if it is known, since a tiny output does not show it. */
int runner_try(Runner *runner, int width, int height, OutputForm *form, VinferError *error);

/* For pictures of a size for which the model must give `form`. A call for real frames is given
 * their size, and then carries state; a trial's is given NULL, and its state is always zero. */
int runner_bind(Runner *runner, Call *call, int width, int height, const OutputForm *form,
                const int frame[AXES], VinferError *error);

/* The state that a call carries: how much room it takes, and making it, at zero. */
int64_t runner_state_bytes(const Signature *signature, const Call *call);
int runner_create_state(const Signature *signature, const Call *call, State *state,
                        VinferError *error);

/* Jobs that carry state run one after another, in their order. */
int runner_run(Runner *runner, const Call *call, const PictureJob *jobs, int count,
               VinferError *error);

/* Binds and runs one job, for a trial. */
int runner_run_once(Runner *runner, const int size[AXES], const OutputForm *form, PictureJob job,
                    VinferError *error);

/* What `between` needs for each input pixel. */
int runner_pixel_bytes(const Runner *runner);

/* Leaves the context. */
void runner_free(Runner *runner);

/* For passes.c: runs the model once on each job, with the call's first ports or its second. */
int runner_pass(Runner *runner, const Call *call, int pass, const PictureJob *jobs, int count,
                VinferError *error);
