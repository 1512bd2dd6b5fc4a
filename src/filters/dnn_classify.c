/* dnn_classify: one job for each box, or for the whole frame when no detector came before. */
#include <math.h>

#include <libavutil/mem.h>

#include "base/error.h"
#include "detect/scores.h"
#include "detect/side_data.h"
#include "detect/text.h"
#include "filters/analysis/class_output.h"

/* Of the input of a model that takes any size. */
enum { USUAL_SIDE = 224 };

typedef struct ClassifySettings {
    float confidence;
    char *labels, *target;
    int plain_labels;
} ClassifySettings;

#define FIELD(name) offsetof(ClassifySettings, name)

static const VinferOption options[] = {
    {"confidence", VINFER_OPTION_FLOAT, FIELD(confidence), "0.5", 0, 1,
     .help = "lowest score of a class"},
    {"labels", VINFER_OPTION_STRING, FIELD(labels), .help = LABELS_HELP},
    {"target", VINFER_OPTION_STRING, FIELD(target),
     .help = "classify only the boxes with this label, in any letter case"},
    {"plain_labels", VINFER_OPTION_BOOL, FIELD(plain_labels), "false", 0, 1,
     .help = PLAIN_LABELS_HELP},
    {0},
};

typedef struct ClassifyState {
    ClassNames names;
    CropStyle style;
    int width, height;
    int output;
    bool after_detector, warned_full, warned_target;
} ClassifyState;

typedef struct Crop {
    VinferObject *object;
    Rect rect;
    VinferAttribute best;
    ClassNumber number;
} Crop;

typedef struct ClassifyTask {
    Subject subject;
    VinferDetections *detections;
    VinferObject whole_frame;
    Crop *crops; /* one for each job */
} ClassifyTask;

static int configure(Filter *filter, VinferError *error)
{
    const ClassifySettings *settings = filter->settings;
    ClassifyState *state = filter->state;
    return class_names_read_file(&state->names, settings->labels, settings->plain_labels,
                                 &filter->log, error);
}

static int open_classifier(Filter *filter, VinferError *error)
{
    ClassifyState *state = filter->state;
    const NetworkInfo *info = network_info(filter->network);
    const bool ultralytics = metadata_is(filter, "task", "classify");
    const int side = ultralytics && trained_side(filter) ? trained_side(filter) : USUAL_SIDE;
    state->width = filter->signature.width > 0 ? filter->signature.width : side;
    state->height = filter->signature.height > 0 ? filter->signature.height : side;
    state->style = (CropStyle){.bgr = info->format == VINFER_FORMAT_OPENVINO_IR, .antialias = true};
    if (ultralytics && !analysis_has_range(filter))
        state->style = (CropStyle){.antialias = true, .scale = {255, 255, 255}};
    TRY(analysis_style(&state->style, filter, error));
    TRY(class_names_read_model(&state->names, filter, error));
    return class_output_choose(&state->output, filter, &state->style, state->width, state->height,
                               &state->names, error);
}

static void warn_once(const Filter *filter, bool *warned, const char *message)
{
    if (!*warned)
        log_message(&filter->log, VINFER_LOG_WARNING, "%s", message);
    *warned = true;
}

static void add_crop(Filter *filter, Task *task, VinferObject *object)
{
    const AVFrame *frame = task->input;
    const int left = av_clip(object->x, 0, frame->width),
              top = av_clip(object->y, 0, frame->height);
    const int right = (int)av_clip64((int64_t)object->x + object->width, 0, frame->width);
    const int bottom = (int)av_clip64((int64_t)object->y + object->height, 0, frame->height);
    if (object->attribute_count == VINFER_MAX_ATTRIBUTES)
        warn_once(filter, &((ClassifyState *)filter->state)->warned_full,
                  "a box already has the four classes that it can carry, and gets no more");
    else if (right > left && bottom > top)
        ((ClassifyTask *)task->state)->crops[task->job_count++] =
            (Crop){object, .rect = {left, top, right - left, bottom - top}};
}

static int plan(Filter *filter, Task *task, VinferError *error)
{
    const char *target = ((const ClassifySettings *)filter->settings)->target;
    const bool targeted = target && *target;
    ClassifyState *state = filter->state;
    ClassifyTask *own = task->state;
    TRY(vinfer_detections_read(&own->detections, task->input, error));
    VinferObject *objects = own->detections->objects;
    const int count = own->detections->count;
    if (!(own->crops = av_calloc((size_t)count + 1, sizeof *own->crops)))
        return OUT_OF_MEMORY(error);

    for (int i = 0; i < count; i++) {
        /* A detector that is not vinfer's leaves no mark on the frames that have no boxes. */
        state->after_detector |= objects[i].class_id < 0;
        if (!targeted || same_in_any_case(objects[i].label, target))
            add_crop(filter, task, &objects[i]);
    }
    if (!count && !state->after_detector && !side_data_detectors(task->input)) {
        own->whole_frame =
            (VinferObject){.width = task->input->width, .height = task->input->height};
        if (targeted)
            warn_once(filter, &state->warned_target,
                      "`target` is set, but no detector came before; put dnn_detect first, or "
                      "leave `target` out to classify whole frames");
        else
            add_crop(filter, task, &own->whole_frame);
    }
    return subject_plan(&own->subject, filter, task, state->width, state->height, error);
}

static ClassifyTask *task_of(const BatchItem *job)
{
    return ((Task *)job->task)->state;
}

static int run(Filter *filter, Worker *worker, const BatchItem *jobs, int count, VinferError *error)
{
    const ClassifyState *state = filter->state;
    AnalysisWorker *own = worker->state;
    VinferTensor *input;
    TRY(analysis_input(filter, worker->context, count, state->width, state->height, &input, error));
    for (int i = 0; i < count; i++) {
        const ClassifyTask *task = task_of(&jobs[i]);
        TRY(crop_to_tensor(&task->subject.source, task->crops[jobs[i].index].rect, &state->style,
                           input, i, (Rect){0, 0, state->width, state->height}, &own->scratch,
                           error));
    }
    TRY(network_run(worker->context, task_of(jobs)->subject.exact, error));

    for (int i = 0; i < count; i++) {
        const VinferTensor *output = &network_outputs(worker->context, i)[state->output];
        TRY(class_output_check(output, filter, error));
        TRY(float_outputs_get(&own->outputs, output, 1, error));
        const float *values = own->outputs.tensors->data;
        const int classes = (int)tensor_elements(output);
        VinferAttribute *best = &task_of(&jobs[i])->crops[jobs[i].index].best;
        best->class_id = best_class(values, classes, 1);
        best->score = probability_of(values, classes, best->class_id);
    }
    return VINFER_OK;
}

static int finish(Filter *filter, Task *task, VinferError *error)
{
    const ClassifySettings *settings = filter->settings;
    ClassNames *names = &((ClassifyState *)filter->state)->names;
    ClassifyTask *own = task->state;
    int added = 0;
    for (int i = 0; i < task->job_count; i++) {
        Crop *crop = &own->crops[i];
        if (!isfinite(crop->best.score) || crop->best.score < settings->confidence)
            continue;
        crop->best.label = class_name(names, crop->best.class_id, &crop->number, &filter->log);
        crop->object->attributes[crop->object->attribute_count++] = crop->best;
        added++;
    }
    if (!added)
        return VINFER_OK;

    VinferDetections detections = *own->detections;
    const VinferShapes *shapes =
        detections.count ? vinfer_detections_shapes(own->detections) : NULL;
    if (!detections.count) {
        own->whole_frame.label = own->crops->best.label;
        own->whole_frame.class_id = own->crops->best.class_id;
        own->whole_frame.score = own->crops->best.score;
        detections.objects = &own->whole_frame;
        detections.count = 1;
    }
    return side_data_write(task->input, &detections, shapes, network_info(filter->network)->path,
                           error);
}

static int bypass(av_unused Filter *filter, av_unused Task *task, av_unused VinferError *error)
{
    return VINFER_OK;
}

static void release_task(Task *task)
{
    ClassifyTask *own = task->state;
    subject_free(&own->subject);
    vinfer_detections_free(&own->detections);
    av_free(own->crops);
}

static void close_classifier(Filter *filter)
{
    class_names_free(&((ClassifyState *)filter->state)->names);
}

const FilterClass dnn_classify_filter = {
    .info = {"dnn_classify", "Classify each detected box, or the whole frame."},
    .options = &(const VinferOptionGroup){"dnn_classify", options, sizeof(ClassifySettings)},
    .positional = (const char *const[]){"dnn_backend", "confidence", "labels", "target", NULL},
    .older_positional = older_positional_options,
    .state_size = sizeof(ClassifyState),
    .task_size = sizeof(ClassifyTask),
    .worker_size = sizeof(AnalysisWorker),
    .configure = configure,
    .open = open_classifier,
    .plan = plan,
    .run = run,
    .finish = finish,
    .bypass = bypass,
    .release_task = release_task,
    .release_worker = analysis_release_worker,
    .close = close_classifier,
};
