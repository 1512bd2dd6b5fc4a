#include "filters/analysis/detector.h"

#include <stdlib.h>
#include <string.h>

#include <libavutil/avstring.h>
#include <libavutil/mem.h>

#include "base/numbers.h"
#include "base/options/number.h"
#include "detect/suppress.h"

/* Of the frame that a model of no fixed size is tried on. */
enum { TRIAL_SIDE = 320, MAX_METADATA_SIDE = 8192 };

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
    detector->type = settings->model_type;
    hints->classes = settings->nb_classes;
    hints->cell_width = settings->cell_w;
    hints->cell_height = settings->cell_h;
    if (settings->anchors)
        TRY(parse_anchors(detector, settings->anchors, error));
    if (detector->type != MODEL_TYPE_AUTO && model_type_decoder(detector->type)->needs_anchors &&
        (!hints->classes || !hints->anchor_count))
        return VINFER_FAIL(error, VINFER_ERROR_USAGE, "model_type=%s needs %s%s%s",
                           model_type_names[detector->type].name,
                           hints->classes ? "" : "nb_classes",
                           hints->classes || hints->anchor_count ? "" : " and ",
                           hints->anchor_count ? "" : "anchors=width&height&...");
    return class_names_read_file(&detector->names, settings->labels, &filter->log, error);
}

static bool metadata_is(const Filter *filter, const char *key, const char *value)
{
    const char *found = network_metadata(filter->network, key);
    return found && !av_strcasecmp(found, value);
}

/* The larger number in "[480, 640]". */
static int trained_side(const Filter *filter)
{
    const char *at = network_metadata(filter->network, "imgsz");
    long side = 0;
    while (at && *(at += strcspn(at, "0123456789"))) {
        char *end;
        const long number = strtol(at, &end, 10);
        side = FFMAX(side, number);
        at = end;
    }
    return side <= MAX_METADATA_SIDE ? (int)side : 0;
}

static int read_metadata(Detector *detector, const Filter *filter, VinferError *error)
{
    const DetectSettings *settings = filter->settings;
    const NetworkInfo *info = network_info(filter->network);
    if (metadata_is(filter, "task", "obb"))
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "%s finds rotated boxes, which frames cannot carry; use a model "
                           "trained for the task `detect`",
                           info->path);
    TRY(class_names_read_model(&detector->names, filter, error));
    detector->hints.named_classes = detector->names.from_model.count;
    detector->hints.end_to_end = metadata_is(filter, "end2end", "true");
    detector->hints.extra_fields =
        metadata_is(filter, "task", "segment") || metadata_is(filter, "task", "pose");
    detector->long_side = settings->input_size ? settings->input_size : trained_side(filter);
    if (settings->input_size && info->width > 0 && info->height > 0)
        log_message(&filter->log, VINFER_LOG_WARNING, "input_size is ignored: %s takes only %dx%d",
                    info->path, info->width, info->height);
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

static int settle_type(Detector *detector, const Filter *filter, const Head *head,
                       VinferError *error)
{
    const int status = detector->type == MODEL_TYPE_AUTO
                           ? model_type_choose(head, &detector->type, error)
                           : model_type_check(head, detector->type, error);
    if (status < 0)
        error_prepend(error, "%s: ", network_info(filter->network)->path);
    return status;
}

static int settle_by_trial(Detector *detector, const Filter *filter, Head *head, VinferError *error)
{
    const InputStyle *input = &model_type_decoder(max_int(detector->type, 0))->input;
    NetworkContext *context = NULL;
    AnalysisWorker worker = {0};
    CropStyle style;
    int status = set_style(&style, input, filter, error);
    if (status >= 0)
        status = analysis_trial(filter, &style, head->width, head->height, &context, error);
    if (status >= 0)
        status =
            float_outputs_get(&worker.outputs, network_outputs(context, 0), head->count, error);
    head->outputs = worker.outputs.tensors;
    if (status >= 0)
        status = settle_type(detector, filter, head, error);
    analysis_worker_free(&worker);
    if (context)
        network_close_context(&context);
    return status;
}

int detector_open(Detector *detector, const Filter *filter, VinferError *error)
{
    const NetworkInfo *info = network_info(filter->network);
    TRY(read_metadata(detector, filter, error));

    const int side = round_up(detector->long_side ? detector->long_side : TRIAL_SIDE, 32);
    Head head = {
        .outputs = info->outputs,
        .count = info->output_count,
        .width = info->width > 0 ? info->width : side,
        .height = info->height > 0 ? info->height : side,
        .hints = &detector->hints,
    };
    /* Where shapes alone leave a doubt, values may settle it. */
    if (outputs_are_declared(info) && model_types_that_fit(&head) == 1)
        TRY(settle_type(detector, filter, &head, error));
    else
        TRY(settle_by_trial(detector, filter, &head, error));

    detector->decoder = model_type_decoder(detector->type);
    log_message(&filter->log, VINFER_LOG_VERBOSE, "%s is read as model_type=%s", info->path,
                model_type_names[detector->type].name);
    Labels *names = &detector->names.from_model;
    if (detector->decoder->only_label && !names->count)
        TRY(labels_set(names, 0, detector->decoder->only_label, error));
    return set_style(&detector->style, &detector->decoder->input, filter, error);
}

Placement detector_place(const Detector *detector, const Filter *filter, int width, int height)
{
    const NetworkInfo *info = network_info(filter->network);
    Framing framing = detector->decoder->input.framing;
    if (detector->long_side) {
        framing.long_side = detector->long_side;
        framing.short_side = 0;
    }
    return place_frame(&framing, info->width, info->height, width, height);
}

/* A model of another type can have the right shape, and would give nonsense with no error. */
static int check_scores(const Detector *detector, const BoxList *boxes, VinferError *error)
{
    if (!detector->decoder->needs_anchors && boxes->highest_score > 1.5f)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "read as model_type=%s, it gives a score of %g, which is not a "
                           "probability; set the right model_type",
                           model_type_names[detector->type].name, boxes->highest_score);
    return VINFER_OK;
}

int detector_read(const Detector *detector, const Filter *filter, const VinferTensor *outputs,
                  const Placement *placement, float threshold, BoxList *boxes, VinferError *error)
{
    const DetectSettings *settings = filter->settings;
    const NetworkInfo *info = network_info(filter->network);
    const Decoder *decoder = detector->decoder;
    const Head head = {outputs, info->output_count, placement->input_width, placement->input_height,
                       &detector->hints};
    int status = model_type_check(&head, detector->type, error);
    if (status >= 0)
        status = decoder->decode(&head, threshold, boxes, error);
    if (status >= 0)
        status = check_scores(detector, boxes, error);
    if (status < 0) {
        error_prepend(error, "%s: ", info->path);
        return status;
    }
    const float own_iou =
        decoder->suppression == SUPPRESS_AT_CONFIDENCE ? settings->confidence : USUAL_IOU;
    if (decoder->suppression != SUPPRESS_NOTHING)
        TRY(suppress_overlaps(boxes, settings->iou >= 0 ? settings->iou : own_iou, error));
    placement_undo(placement, boxes);
    return VINFER_OK;
}

void detector_free(Detector *detector)
{
    av_freep((void *)&detector->anchors);
    class_names_free(&detector->names);
}
