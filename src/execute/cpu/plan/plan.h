/* The plan of one stage (see stages.h): steps that each make rows of one picture from rows of
 * others.
 *
 * The picture is cut into strips of columns. Within a strip, rows stream down through all the steps
 * while they are still in the cache. A pixel's bits depend on the strips, which follow from the
 * graph alone, and never on the row at which streaming began. */
#pragma once

#include "execute/cpu/kernels/kernels.h"
#include "execute/cpu/plan/span.h"
#include "model/graph/graph.h"

enum { BUNDLE_COLUMNS = BUNDLE * PHASES, MAX_STEPS = 8192 };

typedef enum RowStepKind {
    STEP_READ,   /* from the job */
    STEP_LOAD,   /* a picture that an earlier stage stored */
    STEP_SAMPLE, /* an operator that reads anywhere in stored pictures */
    STEP_DIRECT,
    STEP_WINOGRAD,
    STEP_ACTIVATE,   /* also a copy, shifted by the axes */
    STEP_MAKE_BYTES, /* the padded input of a direct convolution in FORM_INT8 */
    STEP_MODULATE,   /* adds or multiplies by one stored pixel */
    STEP_COMBINE,
    STEP_SELECT,
    STEP_DEPTH_TO_SPACE,
    STEP_SPACE_TO_DEPTH,
    STEP_WRITE, /* the last; a depth-to-space, if only of block 1 */
} RowStepKind;

/* One weight of a direct convolution's filters. */
typedef struct Tap {
    int channel, position; /* the position counts the kernel's rows and columns together */
} Tap;

typedef struct RowStep {
    RowStepKind kind;
    const Node *node; /* NULL for a copy and for STEP_WRITE */
    int channels;
    Mapping rows, columns;
    int *inputs, input_count;   /* earlier steps */
    int *readers, reader_count; /* later steps */

    /* What readers find beyond the edges. All those that look there agree on it. */
    PadMode border;
    bool border_is_read;

    const Activation *activation; /* applied last; may be NULL */
    const Activation *clip;       /* convolutions: after a plain PReLU, or with no activation */
    Matrices *matrices;           /* convolutions: one for each group */
    int group_count;
    Tap *taps;       /* those in the matrices, unless that is each of them once */
    ByteScale bytes; /* STEP_MAKE_BYTES */
    int pixel;       /* STEP_MODULATE: the stored node */
    bool rough;      /* its activation may be approximated */
    float packing;   /* as in Finish; its readers are then all Winograd steps, in FORM_PACKED */

    /* Column i of a strip, in channel c of a row, is at
     * c * channel_stride + (i & 3) * phase_stride + (i >> 2), for negative i too. */
    ptrdiff_t phase_stride, channel_stride;
    int lead;      /* floats of a row's buffer before column 0 */
    int row_class; /* index into StagePlan.row_sizes */
} RowStep;

/* The columns of one step in one strip. */
typedef struct Slice {
    Span made;     /* computed; made.begin is the strip's column 0 */
    Span read;     /* what readers use, which may pass the picture's edges */
    int tiles_end; /* whole Winograd tiles reach this far; zeros stand beyond `read` */
} Slice;

/* Where a node's whole picture is kept, as [row][channel][column]. */
typedef struct Storage {
    bool is_stored;
    int owner; /* the node whose memory holds it: itself, or one that has these channels among more
                */
    size_t offset; /* in floats, from the start of the job's frames or of a constant's values */
    ptrdiff_t row_stride;
} Storage;

typedef struct StagePlan {
    const Graph *graph;
    const Storage *storage; /* by node */
    int result;             /* the node that the stage makes */
    int port;               /* the output that it writes, or -1 to store the result */
    const Kernels *kernels;
    RowStep *steps;
    int step_count;

    Slice *slices; /* [strip][step] */
    int strip_count;

    size_t *row_sizes; /* in floats; steps with rows of one size share their buffers */
    int row_class_count;
    size_t thread_bytes; /* what a thread needs to run it */
} StagePlan;

static inline bool activation_is_plain(const Activation *activation, Function function)
{
    return activation && activation->function == function && !activation->scale &&
           !activation->bias;
}

/* Whether it reads its inputs whole, rather than row by row. */
static inline bool node_samples(const Node *node)
{
    return node->op == OP_RESIZE || node->op == OP_BROADCAST || node->op == OP_REDUCE ||
           node->op == OP_WARP;
}

static inline bool step_convolves(const RowStep *step)
{
    return step->kind == STEP_DIRECT || step->kind == STEP_WINOGRAD;
}

static inline bool step_reads_bytes(const StagePlan *plan, const RowStep *step)
{
    return step->kind == STEP_DIRECT && plan->steps[step->inputs[0]].kind == STEP_MAKE_BYTES;
}

/* The channels that its rows hold: half as many when they are packed. */
static inline int stored_channels(const RowStep *step)
{
    return step->packing ? step->channels / 2 : step->channels;
}

static inline int bundles_of(Span columns)
{
    return divide_up(span_length(columns), BUNDLE_COLUMNS);
}

static inline const Slice *plan_strip(const StagePlan *plan, int strip)
{
    return plan->slices + (size_t)strip * plan->step_count;
}

static inline const RowStep *plan_output(const StagePlan *plan)
{
    return &plan->steps[plan->step_count - 1];
}

static inline ptrdiff_t column_offset(const RowStep *step, int column)
{
    return (column & (PHASES - 1)) * step->phase_stride + (column >> 2);
}

/* The rows of `input`, padding included, that count for any of a step's. Others read as zero. */
static inline Span step_input_range(const RowStep *step)
{
    return mapping_inputs(&step->rows, (Span){0, step->rows.size});
}

/* The rows that `input` must have made, for a step to make `rows`. */
static inline Span step_input_rows(const RowStep *step, const RowStep *input, Span rows)
{
    const Span inside = {max_int(rows.begin, 0), min_int(rows.end, step->rows.size)};
    return fold_span(mapping_inputs(&step->rows, inside), input->rows.size, input->border);
}

/* The parts of building a plan, in order. On failure, plan_free releases what they made. */
int plan_steps(StagePlan *plan, VinferError *error);
int plan_strips(StagePlan *plan, VinferError *error);
int plan_weights(StagePlan *plan, VinferError *error);
void plan_free(StagePlan *plan);

/* Fills one slice for each step, for a strip that writes these columns. */
void plan_slices(const StagePlan *plan, Span columns, Slice *slices);

/* Fills, for each step, the rows that it must make for the plan to write `rows`. */
void plan_rows(const StagePlan *plan, Span rows, Span *made);

/* Estimated vector instructions for one bundle of one phase of one row. */
double step_cost(const StagePlan *plan, const RowStep *step);
