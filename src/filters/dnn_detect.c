/* dnn_detect: one job for each frame that the detector sees; the boxes become side data. */
#include <limits.h>
#include <string.h>

#include <libavutil/mem.h>

#include "detect/side_data.h"
#include "detect/tracker.h"
#include "filters/analysis/detector.h"

#define FIELD(name) offsetof(DetectSettings, name)

static const VinferOption options[] = {
    {"confidence", VINFER_OPTION_FLOAT, FIELD(confidence), "0.5", 0, 1,
     .help = "lowest score of a box"},
    {"labels", VINFER_OPTION_STRING, FIELD(labels), .help = "file with one label a line"},
    {"model_type", VINFER_OPTION_INT, FIELD(model_type), "auto", MODEL_TYPE_AUTO,
     MODEL_TYPE_COUNT - 1, "how the model is fed and read", .values = model_type_names},
    {"cell_w", VINFER_OPTION_INT, FIELD(cell_w), "0", 0, INT_MAX,
     .help = "cells across the grid, for yolo"},
    {"cell_h", VINFER_OPTION_INT, FIELD(cell_h), "0", 0, INT_MAX,
     .help = "cells down the grid, for yolo"},
    {"nb_classes", VINFER_OPTION_INT, FIELD(nb_classes), "0", 0, INT_MAX,
     .help = "number of classes, for yolo, yolov3 and yolov4"},
    {"anchors", VINFER_OPTION_STRING, FIELD(anchors),
     .help = "width&height&..., in output order, for yolo, yolov3 and yolov4"},
    {"iou", VINFER_OPTION_FLOAT, FIELD(iou), "-1", -1, 1,
     .help = "overlap past which the worse of two boxes goes; -1 is 0.45, but confidence for "
             "yolo, yolov3 and yolov4"},
    {"input_size", VINFER_OPTION_INT, FIELD(input_size), "0", 0, 8192,
     .help = "longer side of the picture, for a model that takes any size; 0 is the type's own"},
    {"every", VINFER_OPTION_INT, FIELD(every), "1", 1, INT_MAX,
     .help = "run the model on every Nth frame, and move the boxes on in between"},
    {"track", VINFER_OPTION_BOOL, FIELD(track), "false", 0, 1,
     .help = "give each object an id that it keeps from frame to frame"},
    {0},
};

typedef struct DetectState {
    Detector detector;
    Tracker tracker;
    int64_t planned; /* frames */
} DetectState;

typedef struct DetectTask {
    Subject subject;
    Placement placement;
    BoxList boxes; /* in fractions of the frame */
} DetectTask;

static bool uses_tracker(const DetectSettings *settings)
{
    return settings->track || settings->every > 1;
}

static int configure(Filter *filter, VinferError *error)
{
    return detector_configure(&((DetectState *)filter->state)->detector, filter, error);
}

static int open_detector(Filter *filter, VinferError *error)
{
    return detector_open(&((DetectState *)filter->state)->detector, filter, error);
}

/* Detectors know things by their shape on screen, not as anamorphic video stores them. */
static int shown_width(const AVFrame *frame)
{
    enum { MOST_STRETCH = 4 };
    const AVRational aspect = frame->sample_aspect_ratio;
    const double stretch = aspect.num > 0 && aspect.den > 0 ? av_q2d(aspect) : 1;
    return (int)fmax(rint(frame->width * av_clipd(stretch, 1.0 / MOST_STRETCH, MOST_STRETCH)), 1);
}

static int plan(Filter *filter, Task *task, VinferError *error)
{
    const DetectSettings *settings = filter->settings;
    DetectState *state = filter->state;
    DetectTask *own = task->state;
    if (task->is_first)
        state->planned = 0;
    task->job_count = state->planned++ % settings->every == 0;
    own->placement =
        detector_place(&state->detector, filter, shown_width(task->input), task->input->height);
    return subject_plan(&own->subject, filter, task, own->placement.input_width,
                        own->placement.input_height, error);
}

static DetectTask *task_of(const Job *job)
{
    return ((Task *)job->task)->state;
}

static int run(Filter *filter, Worker *worker, const Job *jobs, int count, VinferError *error)
{
    const DetectSettings *settings = filter->settings;
    const Detector *detector = &((DetectState *)filter->state)->detector;
    AnalysisWorker *own = worker->state;
    const DetectTask *first = task_of(jobs);

    VinferTensor *input;
    TRY(network_input(worker->context, count, first->placement.input_width,
                      first->placement.input_height, &input, error));
    for (int i = 0; i < count; i++) {
        const CropSource *source = &task_of(&jobs[i])->subject.source;
        const Placement *at = &task_of(&jobs[i])->placement;
        TRY(crop_to_tensor(source, (Rect){0, 0, source->frame->width, source->frame->height},
                           &detector->style, input, i, (Rect){at->x, at->y, at->width, at->height},
                           &own->scratch, error));
    }
    TRY(network_run(worker->context, first->subject.exact, error));

    const float threshold = uses_tracker(settings)
                                ? fminf(settings->confidence, TRACKER_LOWEST_SCORE)
                                : settings->confidence;
    for (int i = 0; i < count; i++) {
        DetectTask *task = task_of(&jobs[i]);
        TRY(float_outputs_get(&own->outputs, network_outputs(worker->context, i),
                              network_info(filter->network)->output_count, error));
        TRY(detector_read(detector, filter, own->outputs.tensors, &task->placement, threshold,
                          &task->boxes, error));
    }
    return VINFER_OK;
}

/* Each detector of a chain takes its ids from blocks of its own, so that no two objects share one.
 */
static int64_t track_id(int64_t track, int earlier_detectors)
{
    enum { BLOCK = 1000000, MAX_DETECTORS = 100 };
    return (track / BLOCK * MAX_DETECTORS + earlier_detectors) * BLOCK + track % BLOCK;
}

/* `all` has room for the boxes, and `numbers` for their labels. */
static void add_objects(Filter *filter, const AVFrame *frame, const BoxList *boxes,
                        VinferDetections *all, ClassNumber *numbers)
{
    const DetectSettings *settings = filter->settings;
    ClassNames *names = &((DetectState *)filter->state)->detector.names;
    const int earlier_detectors = side_data_detectors(frame);
    for (int i = 0; i < boxes->count; i++) {
        const Box *box = &boxes->items[i];
        VinferObject object = {.class_id = box->class_id, .score = box->score};
        if (box->score < settings->confidence ||
            !box_to_pixels(box, frame->width, frame->height, &object))
            continue;
        object.label = class_name(names, box->class_id, &numbers[i], &filter->log);
        object.track = settings->track ? track_id(box->track, earlier_detectors) : 0;
        all->objects[all->count++] = object;
    }
}

/* After the boxes that the frame already has. */
static int attach_boxes(Filter *filter, AVFrame *frame, const BoxList *boxes, VinferError *error)
{
    VinferDetections *earlier;
    TRY(vinfer_detections_read(&earlier, frame, error));
    VinferDetections all = *earlier;
    all.objects = av_malloc_array((size_t)earlier->count + boxes->count, sizeof *all.objects);
    ClassNumber *numbers = av_malloc_array(boxes->count, sizeof *numbers);
    int status = VINFER_OK;
    if (all.objects && numbers) {
        memcpy(all.objects, earlier->objects, earlier->count * sizeof *all.objects);
        add_objects(filter, frame, boxes, &all, numbers);
        if (all.count > earlier->count)
            status = side_data_write(frame, &all, network_info(filter->network)->path, error);
    } else {
        status = OUT_OF_MEMORY(error);
    }
    av_free(numbers);
    av_free(all.objects);
    vinfer_detections_free(&earlier);
    return status;
}

static int finish(Filter *filter, Task *task, VinferError *error)
{
    const DetectSettings *settings = filter->settings;
    Tracker *tracker = &((DetectState *)filter->state)->tracker;
    BoxList *boxes = &((DetectTask *)task->state)->boxes;
    if (task->is_first)
        tracker_free(tracker);
    if (!task->job_count)
        TRY(tracker_carry(tracker, boxes, error));
    else if (uses_tracker(settings))
        TRY(tracker_update(tracker, boxes, settings->confidence, error));
    if (boxes->count)
        TRY(attach_boxes(filter, task->input, boxes, error));
    return side_data_count_detector(task->input, error);
}

static void release_task(Task *task)
{
    DetectTask *own = task->state;
    subject_free(&own->subject);
    box_list_free(&own->boxes);
}

static void close_detector(Filter *filter)
{
    DetectState *state = filter->state;
    detector_free(&state->detector);
    tracker_free(&state->tracker);
}

const FilterClass dnn_detect_filter = {
    .info = {"dnn_detect", "Find objects with a neural network."},
    .options = &(const VinferOptionGroup){"dnn_detect", options, sizeof(DetectSettings)},
    .positional = (const char *const[]){"dnn_backend", "confidence", "labels", "model_type",
                                        "cell_w", "cell_h", "nb_classes", "anchors", NULL},
    .older_positional = older_positional_options,
    .state_size = sizeof(DetectState),
    .task_size = sizeof(DetectTask),
    .worker_size = sizeof(AnalysisWorker),
    .configure = configure,
    .open = open_detector,
    .plan = plan,
    .run = run,
    .finish = finish,
    .release_task = release_task,
    .release_worker = analysis_release_worker,
    .close = close_detector,
};
