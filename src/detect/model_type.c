#include "detect/model_type.h"

#include "base/tensor.h"

const VinferNamedValue model_type_names[] = {
    {"ssd", 0, "SSD, and TensorFlow's object detection graphs"},
    {"yolo", 1, "YOLO 1 and 2: one grid, anchors in cells"},
    {"yolov3", 2, "grids with anchors in pixels"},
    {"yolov4", 3, "as yolov3, with a sigmoid"},
    {"yolov5", 4, "output [1,N,5+classes]"},
    {"yolov8", 5, "also YOLO11: output [1,4+classes,N]"},
    {"end2end", 6, "YOLOv10 and YOLO26: output [1,N,6]"},
    {"yolox", 7, "raw output [1,N,5+classes]"},
    {"yunet", 8, "the YuNet face detector"},
    {"detr", 9, "logits and boxes"},
    {"auto", MODEL_TYPE_AUTO, "from the model's shapes, names and metadata"},
    {0},
};

static const Decoder *const decoders[MODEL_TYPE_COUNT] = {
    &ssd_decoder,    &yolo_decoder,    &yolov3_decoder, &yolov4_decoder, &yolov5_decoder,
    &yolov8_decoder, &end2end_decoder, &yolox_decoder,  &yunet_decoder,  &detr_decoder,
};

const Decoder *model_type_decoder(int type)
{
    return decoders[type];
}

/* Types that fit equally well. */
typedef struct Candidates {
    Fit fit;
    int count, types[MODEL_TYPE_COUNT];
} Candidates;

static Candidates best_candidates(const Head *head)
{
    Candidates best = {FIT_FORCED, .count = 0};
    for (int type = 0; type < MODEL_TYPE_COUNT; type++) {
        const Fit fit = decoders[type]->fit(head, NULL);
        if (fit > best.fit)
            best = (Candidates){fit, .count = 0};
        if (fit == best.fit)
            best.types[best.count++] = type;
    }
    return best;
}

int model_types_that_fit(const Head *head)
{
    int count = 0;
    for (int type = 0; type < MODEL_TYPE_COUNT; type++)
        count += decoders[type]->fit(head, NULL) > FIT_FORCED;
    return count;
}

static void append_outputs(VinferError *error, const Head *head)
{
    for (int i = 0; i < head->count; i++) {
        const VinferTensor *output = &head->outputs[i];
        error_append(error, "%s%s %s", i ? ", " : "", output->name ? output->name : "output",
                     tensor_shape_text(output).text);
    }
}

static void append_candidates(VinferError *error, const Candidates *candidates)
{
    bool need_anchors = false;
    for (int i = 0; i < candidates->count; i++) {
        const char *joint = i == candidates->count - 1 ? " or " : ", ";
        error_append(error, "%s%s",
                     i ? joint : "model_type=", model_type_names[candidates->types[i]].name);
        need_anchors |= decoders[candidates->types[i]]->needs_anchors;
    }
    if (need_anchors)
        error_append(error, ", with nb_classes and anchors");
}

int model_type_choose(const Head *head, int *type, VinferError *error)
{
    const Candidates best = best_candidates(head);
    if (best.count == 1 && best.fit > FIT_FORCED && !decoders[best.types[0]]->needs_anchors) {
        *type = best.types[0];
        return VINFER_OK;
    }
    vinfer_describe(error, "cannot tell the model type from the outputs ");
    append_outputs(error, head);
    if (best.count) {
        error_append(error, "; set ");
        append_candidates(error, &best);
        return VINFER_ERROR_INVALID;
    }
    error_append(error, ": no model_type fits. Is this a detector? `output` chooses among its "
                        "outputs, and the types expect:");
    for (int i = 0; i < MODEL_TYPE_COUNT; i++)
        error_append(error, "\n  %-8s %s", model_type_names[i].name, decoders[i]->expects);
    return VINFER_ERROR_INVALID;
}

int model_type_check(const Head *head, int type, VinferError *error)
{
    VinferError why;
    why.message[0] = 0;
    if (decoders[type]->fit(head, &why) != FIT_NONE)
        return VINFER_OK;
    vinfer_describe(error, "model_type=%s expects %s, but the model gives ",
                    model_type_names[type].name, decoders[type]->expects);
    append_outputs(error, head);
    if (why.message[0])
        error_append(error, ": %s", why.message);
    const Candidates best = best_candidates(head);
    if (best.count && best.fit > FIT_FORCED) {
        error_append(error, "; try ");
        append_candidates(error, &best);
    }
    return VINFER_ERROR_INVALID;
}
