#include "detect/model_type.h"

#include <libavutil/avstring.h>

#include "base/tensor.h"

const VinferNamedValue model_type_names[] = {
    {"ssd", 0, "SSD, and TensorFlow's object detection graphs"},
    {"yolo", 1, "YOLO 1 and 2: one grid, anchors in cells"},
    {"yolov3", 2, "grids with anchors in pixels"},
    {"yolov4", 3, "as yolov3, with a sigmoid"},
    {"yolov5", 4, "also YOLOv6 and 7: output [1,N,5+classes]"},
    {"yolov8", 5, "also YOLO11: output [1,4+classes,N], or transposed"},
    {"end2end", 6, "YOLOv10, YOLO26, and YOLOs with suppression in the graph"},
    {"yolox", 7, "output [1,N,5+classes], raw or decoded"},
    {"yunet", 8, "the YuNet face detector"},
    {"detr", 9, "logits with a softmax, and boxes"},
    {"rtdetr", 10, "RT-DETR, D-FINE and DEIM"},
    {"rfdetr", 11, "RF-DETR and Deformable DETR: a sigmoid for each class"},
    {"yolonas", 12, "YOLO-NAS"},
    {"auto", MODEL_TYPE_AUTO, "from the model's metadata, shapes and values"},
    {0},
};

enum { MOST_FORMS = 6 };

typedef struct ModelType {
    const char *expects;                     /* the outputs, for messages */
    const BoxDecoder *forms[MOST_FORMS + 1]; /* of those that fit equally, the first is taken */
} ModelType;

static const char GRIDS[] = "[1,anchors*(5+classes),H,W] or [1,H,W,anchors*(5+classes)]";

/* By value. */
static const ModelType types[MODEL_TYPE_COUNT] = {
    {"[1,1,N,7]; or boxes [N,5] and classes [N]; or count [1], scores [1,N], classes [1,N] and "
     "boxes [1,N,4]",
     {&ssd_table_decoder, &ssd_pair_decoder, &ssd_tensorflow_decoder}},
    {"[1,anchors*(5+classes),cell_h,cell_w], flat or not", {&yolo_decoder}},
    {GRIDS, {&yolov3_decoder}},
    {GRIDS, {&yolov4_decoder}},
    {"[1,N,5+classes]", {&yolov5_decoder}},
    {"[1,4+classes,N] or [1,N,4+classes]", {&yolov8_decoder, &yolov8_transposed_decoder}},
    {"[1,N,6] or [N,7]", {&end2end_decoder, &end2end_flat_decoder}},
    {"[1,N,5+classes]", {&yolox_decoder, &yolox_decoded_decoder}},
    {"cls_S [1,N,1], obj_S [1,N,1] and bbox_S [1,N,4] for each stride S of 8, 16 and 32",
     {&yunet_decoder}},
    {"logits [1,N,classes+1] and boxes [1,N,4]", {&detr_decoder}},
    {"labels [1,N], boxes [1,N,4] and scores [1,N]; or logits [1,N,classes] and boxes [1,N,4]; or "
     "[1,N,6]; or [1,N,4+classes]",
     {&rtdetr_pixels_decoder, &rtdetr_fractions_decoder, &rtdetr_logits_decoder,
      &rtdetr_paddle_decoder, &rtdetr_ranked_decoder, &rtdetr_scores_decoder}},
    {"boxes [1,N,4] and logits [1,N,classes]", {&rfdetr_decoder}},
    {"boxes [1,N,4] and scores [1,N,classes]; or count, boxes, scores and classes; or [N,7]",
     {&yolonas_decoder, &yolonas_batch_decoder, &yolonas_flat_decoder}},
};

bool model_type_needs_anchors(int type)
{
    return type != MODEL_TYPE_AUTO && types[type].forms[0]->needs_anchors;
}

/* ---- Whether boxes make sense ---- */

static int decode(const BoxDecoder *decoder, const Head *head, const Candidates *found,
                  float threshold, BoxList *boxes, VinferError *error)
{
    return (decoder->decode ? decoder->decode : candidates_decode)(head, found, threshold, boxes,
                                                                   error);
}

/* How many of the boxes that have a score are of each size. */
typedef struct Sizes {
    int tiny, huge, sound;
} Sizes;

/* Fractions read as pixels give tiny boxes, and pixels read as fractions huge ones. */
static Sizes count_sizes(const Head *head, const BoxList *boxes)
{
    Sizes sizes = {0};
    for (int i = 0; i < boxes->count; i++) {
        const Box *box = &boxes->items[i];
        const float width = box->x1 - box->x0, height = box->y1 - box->y0;
        if (box->score <= 0)
            continue;
        if (width <= 1.5f && height <= 1.5f && box->x1 <= 2 && box->y1 <= 2)
            sizes.tiny++;
        else if (width > 2.0f * head->width && height > 2.0f * head->height)
            sizes.huge++;
        else
            sizes.sound++;
    }
    return sizes;
}

static bool scores_make_sense(const BoxList *boxes, VinferError *why)
{
    const float most = 1.5f; /* a quantised model can overshoot */
    if (boxes->highest_score <= most && boxes->lowest_score >= -most)
        return true;
    return VINFER_FAIL(why, false, "it gives a score of %g, which is not a probability",
                       boxes->highest_score > most ? boxes->highest_score : boxes->lowest_score);
}

static bool classes_make_sense(const BoxList *boxes, VinferError *why)
{
    return !boxes->between_classes || VINFER_FAIL(why, false, "its classes are not whole numbers");
}

static bool sizes_make_sense(Sizes sizes, int inside_out, VinferError *why)
{
    if (sizes.tiny + sizes.huge + inside_out <= sizes.sound)
        return true;
    return VINFER_FAIL(why, false, "its boxes are %s",
                       inside_out > sizes.tiny + sizes.huge ? "inside out"
                       : sizes.tiny > sizes.huge            ? "smaller than a pixel or two"
                                                            : "far larger than the picture");
}

/* ---- Choosing ---- */

/* What came of trying a type's forms: the best of them. */
typedef struct Verdict {
    Reading reading;
    Fit fit;
    bool makes_sense;
    char why[160]; /* the first objection to a form */
} Verdict;

typedef struct Inquiry {
    Head head; /* with shapes only */
    const BlankTrial *trial;
    Verdict verdicts[MODEL_TYPE_COUNT];
} Inquiry;

static int try_values(const Inquiry *inquiry, Verdict *verdict, VinferError *why,
                      VinferError *error)
{
    const BoxDecoder *decoder = verdict->reading.decoder;
    Head head = inquiry->head;
    head.is_trial = true;
    TRY(inquiry->trial->run(inquiry->trial->opaque, decoder->input, &head, error));
    Candidates found = {0};
    verdict->fit = decoder->fit(&head, &found, why);
    if (!verdict->fit)
        return VINFER_OK;
    BoxList boxes = {0};
    const int status = decode(decoder, &head, &found, -INFINITY, &boxes, error);
    const Sizes sizes = count_sizes(&head, &boxes);
    verdict->reading.showed_boxes = sizes.sound > 0;
    verdict->makes_sense = scores_make_sense(&boxes, why) && classes_make_sense(&boxes, why) &&
                           sizes_make_sense(sizes, boxes.inside_out, why);
    box_list_free(&boxes);
    return status;
}

/* Higher is better; 0 cannot be read at all. */
static int rank(const Verdict *verdict)
{
    return verdict->fit && verdict->makes_sense ? FIT_LIKELY + verdict->fit : verdict->fit;
}

/* Tries the forms whose shapes fit just this well. */
static int try_type(Inquiry *inquiry, int type, Fit by_shape, VinferError *error)
{
    Verdict *best = &inquiry->verdicts[type];
    for (const BoxDecoder *const *form = types[type].forms; *form; form++) {
        VinferError why;
        why.message[0] = 0;
        Candidates found = {0};
        if ((*form)->fit(&inquiry->head, &found, &why) != by_shape)
            continue;
        Verdict verdict = {
            {type, *form, .class_count = found.class_count}, by_shape, .makes_sense = true};
        if (by_shape && !(*form)->needs_anchors)
            TRY(try_values(inquiry, &verdict, &why, error));
        av_strlcpy(verdict.why, best->why[0] ? best->why : why.message, sizeof verdict.why);
        if (rank(&verdict) > rank(best))
            *best = verdict;
        av_strlcpy(best->why, verdict.why, sizeof best->why);
    }
    return VINFER_OK;
}

/* The types that make sense and fit best. */
typedef struct Shortlist {
    Fit fit;
    int count, types[MODEL_TYPE_COUNT];
} Shortlist;

static Shortlist shortlist(const Inquiry *inquiry)
{
    Shortlist best = {FIT_FORCED, .count = 0};
    for (int type = 0; type < MODEL_TYPE_COUNT; type++) {
        const Verdict *verdict = &inquiry->verdicts[type];
        if (verdict->makes_sense && verdict->fit > best.fit)
            best = (Shortlist){verdict->fit, .count = 0};
        if (verdict->makes_sense && verdict->fit == best.fit)
            best.types[best.count++] = type;
    }
    return best;
}

/* Values only ever lower a fit, so a worse shape needs no trial once a better one has held. */
static int try_all_types(Inquiry *inquiry, VinferError *error)
{
    for (Fit fit = FIT_LIKELY; fit > FIT_NONE && shortlist(inquiry).fit <= fit; fit--)
        for (int type = 0; type < MODEL_TYPE_COUNT; type++)
            TRY(try_type(inquiry, type, fit, error));
    return VINFER_OK;
}

static void append_outputs(VinferError *error, const Head *head)
{
    for (int i = 0; i < head->count; i++) {
        const VinferTensor *output = &head->outputs[i];
        error_append(error, "%s%s %s", i ? ", " : "", output->name ? output->name : "output",
                     tensor_shape_text(output).text);
    }
}

static void append_types(VinferError *error, const Shortlist *list)
{
    bool need_anchors = false;
    for (int i = 0; i < list->count; i++) {
        const char *joint = i == list->count - 1 ? " or " : ", ";
        error_append(error, "%s%s",
                     i ? joint : "model_type=", model_type_names[list->types[i]].name);
        need_anchors |= model_type_needs_anchors(list->types[i]);
    }
    if (need_anchors)
        error_append(error, ", with nb_classes and anchors");
}

static int fail_in_doubt(const Inquiry *inquiry, const Shortlist *list, VinferError *error)
{
    vinfer_describe(error, "cannot tell the model type from the outputs ");
    append_outputs(error, &inquiry->head);
    if (list->count) {
        error_append(error, "; set ");
        append_types(error, list);
    } else {
        error_append(error, ": no model_type fits. Is this a detector? `output` chooses among its "
                            "outputs, and `task` says what follows the classes");
    }
    int objections = 0;
    for (int type = 0; type < MODEL_TYPE_COUNT && list->fit == FIT_FORCED; type++) {
        const Verdict *verdict = &inquiry->verdicts[type];
        if (verdict->fit && verdict->why[0])
            error_append(error, "%s\n  as %s, %s", objections++ ? "" : ":",
                         model_type_names[type].name, verdict->why);
    }
    for (int type = 0; type < MODEL_TYPE_COUNT && !list->count && !objections; type++)
        error_append(error, "%s\n  %-8s %s",
                     type ? "" : ". The types expect:", model_type_names[type].name,
                     types[type].expects);
    return VINFER_ERROR_INVALID;
}

static int fail_to_fit(int type, const Head *head, const char *why, VinferError *error)
{
    vinfer_describe(error, "model_type=%s expects %s, but the model gives ",
                    model_type_names[type].name, types[type].expects);
    append_outputs(error, head);
    if (*why)
        error_append(error, ": %s", why);
    return VINFER_ERROR_INVALID;
}

static int settle_named(Reading *reading, int type, Inquiry *inquiry, VinferError *error)
{
    for (int fit = FIT_LIKELY; fit >= FIT_NONE; fit--)
        TRY(try_type(inquiry, type, (Fit)fit, error));
    const Verdict own = inquiry->verdicts[type];
    if (own.fit) {
        *reading = own.reading;
        reading->is_named = true;
        return VINFER_OK;
    }
    TRY(try_all_types(inquiry, error));
    const Shortlist others = shortlist(inquiry);
    const int status = fail_to_fit(type, &inquiry->head, own.why, error);
    if (others.fit > FIT_FORCED) {
        error_append(error, "; try ");
        append_types(error, &others);
    }
    return status;
}

int model_type_settle(Reading *reading, int type, const Head *head, const BlankTrial *trial,
                      VinferError *error)
{
    Inquiry inquiry = {*head, .trial = trial};
    if (type != MODEL_TYPE_AUTO)
        return settle_named(reading, type, &inquiry, error);
    TRY(try_all_types(&inquiry, error));
    const Shortlist best = shortlist(&inquiry);
    if (best.count != 1 || best.fit == FIT_FORCED || model_type_needs_anchors(best.types[0]))
        return fail_in_doubt(&inquiry, &best, error);
    *reading = inquiry.verdicts[best.types[0]].reading;
    return VINFER_OK;
}

/* ---- Reading ---- */

/* A model with suppression in its graph may have had no boxes to show in the trial. */
static bool frame_makes_sense(const Reading *reading, const Head *head, const BoxList *boxes,
                              VinferError *why)
{
    const Sizes sizes = count_sizes(head, boxes);
    return scores_make_sense(boxes, why) && (reading->is_named || classes_make_sense(boxes, why)) &&
           (reading->showed_boxes || sizes.sound ||
            sizes_make_sense(sizes, reading->is_named ? 0 : boxes->inside_out, why));
}

int reading_decode(const Reading *reading, const Head *head, float threshold, Candidates *found,
                   BoxList *boxes, VinferError *error)
{
    const BoxDecoder *decoder = reading->decoder;
    VinferError why;
    why.message[0] = 0;
    *found = (Candidates){0};
    if (!decoder->fit(head, found, &why))
        return fail_to_fit(reading->type, head, why.message, error);
    TRY(decode(decoder, head, found, threshold, boxes, error));
    if (decoder->needs_anchors || frame_makes_sense(reading, head, boxes, &why))
        return VINFER_OK;
    return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                       "read as model_type=%s, %s; set the right model_type or task",
                       model_type_names[reading->type].name, why.message);
}

int reading_trace(const Reading *reading, const Head *head, const Candidates *found, Box *box,
                  ShapeList *shapes, VinferError *error)
{
    const BoxDecoder *decoder = reading->decoder;
    const int first = shapes->count;
    TRY((decoder->trace ? decoder->trace : candidates_trace)(head, found, box, shapes, error));
    shapes_attach(shapes, first, box);
    return VINFER_OK;
}
