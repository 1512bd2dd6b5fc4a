#include "filters/analysis/detector.h"

#include <stdlib.h>
#include <string.h>

#include <libavutil/avstring.h>
#include <libavutil/mem.h>

#include "base/numbers.h"
#include "base/options/number.h"
#include "detect/suppress.h"
#include "filters/analysis/side_inputs.h"

const VinferNamedValue task_names[] = {
    {"auto", TASK_AUTO, "from the model's metadata and outputs"},
    {"detect", TASK_DETECT, "nothing"},
    {"segment", TASK_SEGMENT, "the weights of a mask"},
    {"pose", TASK_POSE, "key points"},
    {"obb", TASK_OBB, "the angle of a rotated box"},
    {0},
};

static const float USUAL_IOU = 0.45f;

static int parse_anchors(Detector *detector, const char *text, VinferError *error)
{
    if (!(detector->anchors = av_calloc(strlen(text) + 1, sizeof(float))))
        return OUT_OF_MEMORY(error);
    int count = 0;
    for (const char *at = text; *at; count++) {
        const size_t length = strcspn(at, "&");
        double value = 0;
        const int status = number_parse(&value, at, length);
        if (status == VINFER_ERROR_MEMORY)
            return OUT_OF_MEMORY(error);
        if (status < 0 || value <= 0 || value > 1e9)
            return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                               "anchors: '%.*s' is not a positive number; write width&height&...",
                               (int)length, at);
        detector->anchors[count] = (float)value;
        at += length + (at[length] == '&');
    }
    if (count % 2)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "anchors has %d values, but they come in pairs: width&height&...",
                           count);
    detector->hints.anchors = detector->anchors;
    detector->hints.anchor_count = count / 2;
    return VINFER_OK;
}

int detector_configure(Detector *detector, const Filter *filter, VinferError *error)
{
    const DetectSettings *settings = filter->settings;
    Hints *hints = &detector->hints;
    hints->task = (ModelTask)settings->task;
    hints->classes = settings->nb_classes;
    hints->cell_width = settings->cell_w;
    hints->cell_height = settings->cell_h;
    if (settings->anchors)
        TRY(parse_anchors(detector, settings->anchors, error));
    if (model_type_needs_anchors(settings->model_type) && (!hints->classes || !hints->anchor_count))
        return VINFER_FAIL(error, VINFER_ERROR_USAGE, "model_type=%s needs %s%s%s",
                           model_type_names[settings->model_type].name,
                           hints->classes ? "" : "nb_classes",
                           hints->classes || hints->anchor_count ? "" : " and ",
                           hints->anchor_count ? "" : "anchors=width&height&...");
    return class_names_read_file(&detector->names, settings->labels, settings->plain_labels,
                                 &filter->log, error);
}

static bool metadata_has(const Filter *filter, const char *key, const char *words)
{
    const char *found = network_metadata(filter->network, key);
    return found && av_stristr(found, words);
}

/* Ultralytics' newer exports name their last layer. Older ones say "Ultralytics rt-detr-l model
 * trained on DATA". */
static bool is_ultralytics_rtdetr(const Filter *filter)
{
    if (network_metadata(filter->network, "head"))
        return metadata_has(filter, "head", "rtdetr");
    return metadata_has(filter, "description", "ultralytics rt-detr") ||
           metadata_has(filter, "description", "ultralytics rtdetr");
}

/* From "[17, 3]". */
static void read_keypoint_shape(Hints *hints, const char *text)
{
    enum { MOST_KEYPOINTS = 1 << 16 };
    long numbers[2];
    for (int i = 0; i < 2; i++) {
        char *end;
        numbers[i] = strtol(text + strcspn(text, "0123456789"), &end, 10);
        text = end;
    }
    if (numbers[0] > 0 && numbers[0] <= MOST_KEYPOINTS && (numbers[1] == 2 || numbers[1] == 3)) {
        hints->keypoints = (int)numbers[0];
        hints->keypoint_size = (int)numbers[1];
    }
}

static int read_metadata(Detector *detector, const Filter *filter, VinferError *error)
{
    const DetectSettings *settings = filter->settings;
    const NetworkInfo *info = network_info(filter->network);
    Hints *hints = &detector->hints;
    if (!hints->task && metadata_is(filter, "task", "classify"))
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s is a classifier, not a detector; give it to dnn_classify, or to "
                           "`vinfer detect` with --classify",
                           info->path);
    for (const VinferNamedValue *task = task_names; task->name && !hints->task; task++)
        if (metadata_is(filter, "task", task->name))
            hints->task = (ModelTask)task->value;
    const char *keypoint_shape = network_metadata(filter->network, "kpt_shape");
    if (keypoint_shape)
        read_keypoint_shape(hints, keypoint_shape);
    TRY(class_names_read_model(&detector->names, filter, error));
    const Labels *file = &detector->names.from_file;
    hints->named_classes = detector->names.from_model.count;
    hints->labelled_classes = file->count - (file->count && !file->names[0]);
    hints->end_to_end =
        metadata_is(filter, "end2end", "true") || metadata_has(filter, "args", "'nms': True");
    hints->takes_size = side_inputs_have_size(&filter->signature);
    hints->is_rtdetr = is_ultralytics_rtdetr(filter);
    detector->long_side = settings->input_size ? settings->input_size : trained_side(filter);
    if (settings->input_size && filter->signature.width > 0 && filter->signature.height > 0)
        log_message(&filter->log, VINFER_LOG_WARNING, "input_size is ignored: %s takes only %dx%d",
                    info->path, filter->signature.width, filter->signature.height);
    return VINFER_OK;
}

static int set_style(CropStyle *style, const InputStyle *own, const Filter *filter,
                     VinferError *error)
{
    const bool tensorflow = network_info(filter->network)->format == VINFER_FORMAT_TENSORFLOW;
    *style = (CropStyle){
        .bgr = own->bgr && !(tensorflow && own->rgb_for_tensorflow),
        .antialias = own->antialias,
        .padding = own->padding,
    };
    memcpy(style->mean, own->mean, sizeof own->mean);
    memcpy(style->scale, own->scale, sizeof own->scale);
    return analysis_style(style, filter, error);
}

/* The model's outputs for a blank picture. They are kept until a decoder wants other values. */
typedef struct Blank {
    const Filter *filter;
    NetworkContext *context;
    AnalysisWorker worker;
    CropStyle style; /* of the last run */
} Blank;

static bool gives_same_values(const CropStyle *a, const CropStyle *b)
{
    for (int c = 0; c < 3; c++)
        if (a->mean[c] != b->mean[c] || a->scale[c] != b->scale[c])
            return false;
    return true;
}

static int run_blank(void *opaque, const InputStyle *input, Head *head, VinferError *error)
{
    Blank *blank = opaque;
    CropStyle style;
    TRY(set_style(&style, input, blank->filter, error));
    if (!gives_same_values(&style, &blank->style)) {
        if (blank->context)
            network_close_context(&blank->context);
        TRY(analysis_trial(blank->filter, &style, head->width, head->height, &blank->context,
                           error));
        TRY(float_outputs_get(&blank->worker.outputs, network_outputs(blank->context, 0),
                              head->count, error));
        blank->style = style;
    }
    head->outputs = blank->worker.outputs.tensors;
    return VINFER_OK;
}

/* Finds the outputs' shapes by a run. Some transformers declare an open size, and yet take only the
 * one that they were trained at, which is 640 as a rule. */
static int try_sizes(const Detector *detector, Blank *blank, Head *head, VinferError *error)
{
    static const int sides[] = {320, 640};
    const Filter *filter = blank->filter;
    for (int i = 0;; i++) {
        const int side = round_up(detector->long_side ? detector->long_side : sides[i], 32);
        head->width = filter->signature.width > 0 ? filter->signature.width : side;
        head->height = filter->signature.height > 0 ? filter->signature.height : side;
        if (outputs_are_declared(filter))
            return VINFER_OK;
        const int status = run_blank(blank, &letterboxed_rgb, head, error);
        if (status >= 0 || status == VINFER_ERROR_MEMORY || i + 1 == COUNT_OF(sides) ||
            detector->long_side || (filter->signature.width > 0 && filter->signature.height > 0))
            return status;
    }
}

/* A copy of tensors without their data, which a later run would leave dangling. */
static VinferTensor *shapes_only(const VinferTensor *tensors, int count)
{
    VinferTensor *copy = av_memdup(tensors, count * sizeof *tensors);
    for (int i = 0; copy && i < count; i++)
        copy[i].data = NULL;
    return copy;
}

static int settle_reading(Detector *detector, Blank *blank, VinferError *error)
{
    const DetectSettings *settings = blank->filter->settings;
    const NetworkInfo *info = network_info(blank->filter->network);
    Head head = {info->outputs, info->output_count, .hints = &detector->hints};
    TRY(try_sizes(detector, blank, &head, error));
    VinferTensor *shapes = shapes_only(head.outputs, head.count);
    if (!shapes)
        return OUT_OF_MEMORY(error);
    for (int i = 0; i < head.count; i++)
        shapes[i].name = info->outputs[i].name;
    head.outputs = shapes;
    const int status = model_type_settle(&detector->reading, settings->model_type, &head,
                                         &(BlankTrial){run_blank, blank}, error);
    av_free(shapes);
    if (status == VINFER_ERROR_INVALID)
        error_prepend(error, "%s: ", info->path);
    return status;
}

int detector_open(Detector *detector, const Filter *filter, VinferError *error)
{
    const DetectSettings *settings = filter->settings;
    const Reading *reading = &detector->reading;
    TRY(read_metadata(detector, filter, error));

    Blank blank = {.filter = filter};
    const int status = settle_reading(detector, &blank, error);
    analysis_worker_free(&blank.worker);
    if (blank.context)
        network_close_context(&blank.context);
    TRY(status);
    log_message(&filter->log, VINFER_LOG_VERBOSE, "%s is read as model_type=%s",
                network_info(filter->network)->path, model_type_names[reading->type].name);

    ClassNames *names = &detector->names;
    if (reading->decoder->only_label && !names->from_model.count)
        TRY(labels_set(&names->from_model, 0, reading->decoder->only_label, error));
    labels_suit_classes(&names->from_file, reading->class_count);
    TRY(class_set_parse(&detector->wanted, settings->classes, names, reading->class_count, error));
    return set_style(&detector->style, reading->decoder->input, filter, error);
}

Placement detector_place(const Detector *detector, const Filter *filter, int width, int height)
{
    Framing framing = detector->reading.decoder->input->framing;
    if (detector->long_side) {
        framing.long_side = detector->long_side;
        framing.short_side = 0;
    }
    return place_frame(&framing, filter->signature.width, filter->signature.height, width, height);
}

int detector_read(const Detector *detector, const Filter *filter, const VinferTensor *outputs,
                  const Placement *placement, float threshold, Findings *findings,
                  VinferError *error)
{
    const DetectSettings *settings = filter->settings;
    const NetworkInfo *info = network_info(filter->network);
    const Reading *reading = &detector->reading;
    const Head head = {outputs, info->output_count, placement->input_width, placement->input_height,
                       .hints = &detector->hints};
    BoxList *boxes = &findings->boxes;
    Candidates found;
    const int status = reading_decode(reading, &head, threshold, &found, boxes, error);
    if (status < 0) {
        error_prepend(error, "%s: ", info->path);
        return status;
    }
    class_set_apply(&detector->wanted, boxes);

    const SuppressionRule rule = reading->decoder->suppression;
    const float own_iou = rule == SUPPRESS_AT_CONFIDENCE ? settings->confidence : USUAL_IOU;
    if (rule != SUPPRESS_NOTHING)
        TRY(suppress_overlaps(boxes, settings->iou >= 0 ? settings->iou : own_iou, error));
    for (int i = 0; i < boxes->count && settings->shapes; i++)
        if (boxes->items[i].score >= settings->confidence)
            TRY(reading_trace(reading, &head, &found, &boxes->items[i], &findings->shapes, error));
    placement_undo(placement, boxes);
    return VINFER_OK;
}

void detector_free(Detector *detector)
{
    av_freep((void *)&detector->anchors);
    class_names_free(&detector->names);
    class_set_free(&detector->wanted);
}
