/* What dnn_detect and dnn_classify share: frames in, floats out, and labels. */
#pragma once

#include "detect/labels.h"
#include "filters/filter.h"
#include "picture/crop.h"

/* The order of FFmpeg 7.0, for both filters. */
extern const char *const older_positional_options[];

/* A task's frame, ready to be cropped. */
typedef struct Subject {
    CropSource source;
    AVFrame *converted; /* only for a pixel format that cannot be read as it is */
    bool exact;
} Subject;

/* Makes `source` ready, unless it is. */
int subject_open(Subject *subject, const AVFrame *frame, VinferError *error);

/* Sets task_bytes, and, if the task has jobs, the subject and what the scheduler needs for inputs
 * of this size. */
int subject_plan(Subject *subject, const Filter *filter, Task *task, int width, int height,
                 VinferError *error);
void subject_free(Subject *subject);

/* Whether the options set `mean` or `scale`. */
bool analysis_has_range(const Filter *filter);

/* `style` holds the model's own colours and scale; the options and the network override them. */
int analysis_style(CropStyle *style, const Filter *filter, VinferError *error);

/* A network's outputs as floats. Starts zeroed. */
typedef struct FloatOutputs {
    VinferTensor *tensors;
    float *values;
    unsigned tensors_size, values_size;
} FloatOutputs;

/* The tensors are valid until the next call or run. */
int float_outputs_get(FloatOutputs *floats, const VinferTensor *outputs, int count,
                      VinferError *error);

/* The state of a worker of either filter. */
typedef struct AnalysisWorker {
    CropScratch scratch;
    FloatOutputs outputs;
} AnalysisWorker;

void analysis_worker_free(AnalysisWorker *worker);
void analysis_release_worker(Worker *worker);

/* Starts a request of `count` pictures, and gives the tensor for them, which the caller fills. */
int analysis_input(const Filter *filter, NetworkContext *context, int count, int width, int height,
                   VinferTensor **input, VinferError *error);

/* Runs a gray picture of this size in a new context, which the caller closes, even on failure. */
int analysis_trial(const Filter *filter, const CropStyle *style, int width, int height,
                   NetworkContext **context, VinferError *error);

/* Whether the model states the shapes of its outputs for one picture. */
bool outputs_are_declared(const Filter *filter);

/* Whether the model's metadata has this value, in any letter case. */
bool metadata_is(const Filter *filter, const char *key, const char *value);

/* The longer side of the pictures that the metadata says the model was trained on, or 0. */
int trained_side(const Filter *filter);

/* ---- Labels ---- */

typedef struct ClassNames {
    Labels from_file, from_model;
    const char *path; /* of the file */
    bool warned;
} ClassNames;

typedef struct ClassNumber {
    char text[12];
} ClassNumber;

#define LABELS_HELP "file of labels: one a line, numbered or not, or a data.yaml"
#define PLAIN_LABELS_HELP "take each line of `labels` as it stands, even if it looks numbered"

/* `path` may be NULL. */
int class_names_read_file(ClassNames *names, const char *path, bool is_plain, const Log *log,
                          VinferError *error);
int class_names_read_model(ClassNames *names, const Filter *filter, VinferError *error);

/* The file's labels, or without them the model's. */
const Labels *class_names_in_use(const ClassNames *names);

/* A class without a label gets its number, written to `number`. */
const char *class_name(ClassNames *names, int class_id, ClassNumber *number, const Log *log);
void class_names_free(ClassNames *names);
