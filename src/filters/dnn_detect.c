/* dnn_detect: one job for each frame that the detector sees; the boxes become side data. */
#include <limits.h>
#include <string.h>

#include <libavutil/mem.h>

#include "detect/side_data.h"
#include "detect/tracker.h"
#include "filters/analysis/detector.h"
#include "stream/cuts.h"

#define FIELD(name) offsetof(DetectSettings, name)

enum { PREDICT_BY_TIME, PREDICT_BY_FRAMES };

static const VinferNamedValue predict_names[] = {
    {"time", PREDICT_BY_TIME, "by the frames' timestamps"},
    {"frames", PREDICT_BY_FRAMES, "as if they were evenly spaced"},
    {0},
};

static const VinferOption options[] = {
    {"confidence", VINFER_OPTION_FLOAT, FIELD(confidence), "0.5", 0, 1,
     .help = "lowest score of a box"},
    {"labels", VINFER_OPTION_STRING, FIELD(labels), .help = LABELS_HELP},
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
    {"classes", VINFER_OPTION_STRING, FIELD(classes),
     .help = "report only these: labels or numbers, joined by '|'"},
    {"scene", VINFER_OPTION_FLOAT, FIELD(scene), DEFAULT_CUT_THRESHOLD, 0, 1,
     .help = "how much of a picture must change to count as a cut, where tracks end; 0 sees none"},
    {"doubtful", VINFER_OPTION_BOOL, FIELD(doubtful), "false", 0, 1,
     .help = "also report the boxes below `confidence` that keep a track alive"},
    {"predict", VINFER_OPTION_INT, FIELD(predict), "time", 0, PREDICT_BY_FRAMES,
     "how far a track is expected to have moved", .values = predict_names},
    {"task", VINFER_OPTION_INT, FIELD(task), "auto", TASK_AUTO, TASK_OBB,
     "what follows a YOLO's classes", .values = task_names},
    {"shapes", VINFER_OPTION_BOOL, FIELD(shapes), "true", 0, 1,
     .help = "report key points, outlines and corners, if the model gives them"},
    {"plain_labels", VINFER_OPTION_BOOL, FIELD(plain_labels), "false", 0, 1,
     .help = PLAIN_LABELS_HELP},
    {0},
};

typedef struct DetectState {
    Detector detector;
    Tracker tracker;
    CutFinder cuts;
    ShapeList shapes; /* of the last frame that the model saw; the tracker's boxes refer to them */
    double time;      /* of the last frame that was finished; NaN if it had none */
    int64_t planned;  /* frames */
    /* Since the last frame that was planned: frames passed the model by, and one was `is_first`. */
    bool has_gap, owes_first;
} DetectState;

typedef struct DetectTask {
    Subject subject;
    Placement placement;
    Findings findings;
    bool starts_shot;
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
    const DetectSettings *settings = filter->settings;
    if (uses_tracker(settings))
        filter->timing.warm_up = tracker_warm_up(settings->every);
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
    if (uses_tracker(settings) && settings->scene > 0) {
        TRY(subject_open(&own->subject, task->input, error));
        own->starts_shot =
            cut_finder_next(&state->cuts, &own->subject.source.picture, settings->scene);
    }
    own->starts_shot |= state->has_gap;
    task->is_first |= state->owes_first;
    state->has_gap = state->owes_first = false;
    /* After a cut, there are no boxes to move on until the model has run. */
    task->job_count = state->planned++ % settings->every == 0 || own->starts_shot;
    own->placement =
        detector_place(&state->detector, filter, shown_width(task->input), task->input->height);
    return subject_plan(&own->subject, filter, task, own->placement.input_width,
                        own->placement.input_height, error);
}

/* Tracks end at a gap as at a cut, while `every` counts on through it. The frame is marked as one
 * with no objects, so that the detectors and classifiers after this one treat all frames alike. */
static int bypass(Filter *filter, Task *task, VinferError *error)
{
    DetectState *state = filter->state;
    state->planned = task->is_first ? 1 : state->planned + 1;
    state->has_gap = true;
    state->owes_first |= task->is_first;
    return side_data_count_detector(task->input, error);
}

static DetectTask *task_of(const BatchItem *job)
{
    return ((Task *)job->task)->state;
}

static int run(Filter *filter, Worker *worker, const BatchItem *jobs, int count, VinferError *error)
{
    const DetectSettings *settings = filter->settings;
    const Detector *detector = &((DetectState *)filter->state)->detector;
    AnalysisWorker *own = worker->state;
    const DetectTask *first = task_of(jobs);

    VinferTensor *input;
    TRY(analysis_input(filter, worker->context, count, first->placement.input_width,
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
                          &task->findings, error));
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

/* A frame's detections as they are put together: those that it has, then this filter's. */
typedef struct Report {
    VinferDetections *earlier, all;
    VinferShapes *shapes; /* of each object */
    ShapeList in_pixels;
    ClassNumber *numbers; /* for the labels of this filter's boxes */
} Report;

static int add_objects(Report *report, Filter *filter, const AVFrame *frame, const BoxList *boxes,
                       VinferError *error)
{
    const DetectSettings *settings = filter->settings;
    DetectState *state = filter->state;
    VinferDetections *all = &report->all;
    const int earlier_detectors = side_data_detectors(frame);
    for (int i = 0; i < boxes->count; i++) {
        const Box *box = &boxes->items[i];
        VinferObject object = {.class_id = box->class_id, .score = box->score};
        if ((box->score < settings->confidence && !(settings->doubtful && box->track)) ||
            !box_to_pixels(box, frame->width, frame->height, &object))
            continue;
        object.label =
            class_name(&state->detector.names, box->class_id, &report->numbers[i], &filter->log);
        object.track = settings->track ? track_id(box->track, earlier_detectors) : 0;
        TRY(shapes_to_pixels(&report->in_pixels, &state->shapes, box, frame->width, frame->height,
                             error));
        report->shapes[all->count].count = box->shape_count;
        all->objects[all->count++] = object;
    }
    /* Only now has the list stopped moving. */
    for (int i = report->earlier->count, first = 0; i < all->count && report->in_pixels.count;
         i++) {
        report->shapes[i].items = report->in_pixels.items + first;
        first += report->shapes[i].count;
    }
    return VINFER_OK;
}

static int write_report(Report *report, Filter *filter, AVFrame *frame, const BoxList *boxes,
                        VinferError *error)
{
    TRY(vinfer_detections_read(&report->earlier, frame, error));
    const VinferDetections *earlier = report->earlier;
    const size_t most = (size_t)earlier->count + boxes->count;
    report->all = *earlier;
    report->all.objects = av_malloc_array(most, sizeof *report->all.objects);
    report->shapes = av_calloc(most, sizeof *report->shapes);
    report->numbers = av_malloc_array(boxes->count, sizeof *report->numbers);
    if (!report->all.objects || !report->shapes || !report->numbers)
        return OUT_OF_MEMORY(error);
    memcpy(report->all.objects, earlier->objects, earlier->count * sizeof *earlier->objects);
    memcpy(report->shapes, vinfer_detections_shapes(earlier),
           earlier->count * sizeof *report->shapes);
    TRY(add_objects(report, filter, frame, boxes, error));
    if (report->all.count == earlier->count)
        return VINFER_OK;
    return side_data_write(frame, &report->all, report->shapes, network_info(filter->network)->path,
                           error);
}

static int attach_boxes(Filter *filter, AVFrame *frame, const BoxList *boxes, VinferError *error)
{
    Report report = {0};
    const int status = write_report(&report, filter, frame, boxes, error);
    av_free(report.numbers);
    av_free(report.shapes);
    av_free(report.all.objects);
    shape_list_free(&report.in_pixels);
    vinfer_detections_free(&report.earlier);
    return status;
}

/* In seconds, or in ticks where the caller has set no time base. NaN without a timestamp. */
static double time_of(const AVFrame *frame)
{
    const bool has_base = frame->time_base.num > 0 && frame->time_base.den > 0;
    return frame->pts == AV_NOPTS_VALUE
               ? NAN
               : (double)frame->pts * (has_base ? av_q2d(frame->time_base) : 1);
}

static int follow(Filter *filter, Task *task, BoxList *boxes, VinferError *error)
{
    const DetectSettings *settings = filter->settings;
    DetectState *state = filter->state;
    const double time = time_of(task->input);
    if (task->is_first)
        tracker_free(&state->tracker);
    else if (((const DetectTask *)task->state)->starts_shot)
        tracker_end_tracks(&state->tracker);
    else if (settings->predict == PREDICT_BY_TIME)
        tracker_set_interval(&state->tracker, time - state->time);
    state->time = time;
    return task->job_count ? tracker_update(&state->tracker, boxes, settings->confidence, error)
                           : tracker_carry(&state->tracker, boxes, error);
}

static int finish(Filter *filter, Task *task, VinferError *error)
{
    DetectState *state = filter->state;
    Findings *findings = &((DetectTask *)task->state)->findings;
    if (task->job_count)
        FFSWAP(ShapeList, state->shapes, findings->shapes);
    if (uses_tracker(filter->settings))
        TRY(follow(filter, task, &findings->boxes, error));
    if (findings->boxes.count)
        TRY(attach_boxes(filter, task->input, &findings->boxes, error));
    return side_data_count_detector(task->input, error);
}

static void release_task(Task *task)
{
    DetectTask *own = task->state;
    subject_free(&own->subject);
    box_list_free(&own->findings.boxes);
    shape_list_free(&own->findings.shapes);
}

static void close_detector(Filter *filter)
{
    DetectState *state = filter->state;
    detector_free(&state->detector);
    tracker_free(&state->tracker);
    shape_list_free(&state->shapes);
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
    .bypass = bypass,
    .release_task = release_task,
    .release_worker = analysis_release_worker,
    .close = close_detector,
};
