/* The buffer holds FFmpeg's header and boxes, then a Trailer, an Extra for each box, and the uncut
 * labels. Other code may edit the boxes in place, so they always win over the rest. */
#include "detect/side_data.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <libavutil/detection_bbox.h>
#include <libavutil/mem.h>

#include "base/error.h"

enum { SHORT_LABEL = AV_DETECTION_BBOX_LABEL_NAME_MAX_SIZE, SCORE_UNIT = 10000 };

static const char MAGIC[8] = "vinfer1";
static const char DETECTORS_KEY[] = "vinfer.detectors";

typedef struct Trailer {
    char magic[8];
    uint64_t count;
} Trailer;

typedef struct ExtraLabel {
    uint32_t offset; /* in the text; 0, an empty string, for an attribute that is not there */
    int32_t class_id;
    float score;
} ExtraLabel;

typedef struct Extra {
    int64_t track;
    ExtraLabel object, attributes[VINFER_MAX_ATTRIBUTES];
} Extra;

/* The length of as many whole UTF-8 characters as fit in `size` bytes with a terminator. */
static size_t cut_length(const char *text, size_t size)
{
    size_t length = strnlen(text, size - 1);
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

static AVRational score_fraction(float score)
{
    const double limit = INT32_MAX / SCORE_UNIT;
    return (AVRational){(int)lrint(fmax(fmin(score, limit), -limit) * SCORE_UNIT), SCORE_UNIT};
}

/* ---- Writing ---- */

typedef struct Text {
    char *start;
    size_t used;
} Text;

static ExtraLabel write_label(Text *text, VinferAttribute label, char *short_label,
                              AVRational *confidence)
{
    const ExtraLabel extra = {(uint32_t)text->used, label.class_id, label.score};
    const size_t size = strlen(label.label) + 1;
    memcpy(text->start + text->used, label.label, size);
    text->used += size;
    memcpy(short_label, label.label, cut_length(label.label, SHORT_LABEL));
    *confidence = score_fraction(label.score);
    return extra;
}

static void write_object(AVDetectionBBox *box, Extra *extra, Text *text, const VinferObject *object)
{
    box->x = object->x;
    box->y = object->y;
    box->w = object->width;
    box->h = object->height;
    box->classify_count = object->attribute_count;
    extra->track = object->track;
    extra->object =
        write_label(text, (VinferAttribute){object->label, object->class_id, object->score},
                    box->detect_label, &box->detect_confidence);
    for (int i = 0; i < object->attribute_count; i++)
        extra->attributes[i] = write_label(text, object->attributes[i], box->classify_labels[i],
                                           &box->classify_confidences[i]);
}

/* Adds the room for an object's labels to *size. False if the object is malformed. */
static bool measure_labels(const VinferObject *object, size_t *size)
{
    if (!object->label || object->attribute_count < 0 ||
        object->attribute_count > VINFER_MAX_ATTRIBUTES)
        return false;
    *size += strlen(object->label) + 1;
    for (int i = 0; i < object->attribute_count; i++) {
        if (!object->attributes[i].label)
            return false;
        *size += strlen(object->attributes[i].label) + 1;
    }
    return true;
}

static int pack(AVBufferRef **buffer, const VinferDetections *detections, VinferError *error)
{
    const size_t count = detections->count;
    const size_t trailer_at = sizeof(AVDetectionBBoxHeader) + count * sizeof(AVDetectionBBox);
    const size_t text_at = trailer_at + sizeof(Trailer) + count * sizeof(Extra);
    size_t size = text_at + 1;
    for (int i = 0; i < detections->count; i++)
        if (!measure_labels(&detections->objects[i], &size))
            return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                               "object %d needs a label, and 0 to %d attributes with labels", i,
                               VINFER_MAX_ATTRIBUTES);
    if (size > INT32_MAX || !(*buffer = av_buffer_allocz(size)))
        return OUT_OF_MEMORY(error);

    uint8_t *data = (*buffer)->data;
    AVDetectionBBoxHeader *header = (AVDetectionBBoxHeader *)data;
    const char *source = detections->source ? detections->source : "";
    memcpy(header->source, source, cut_length(source, sizeof header->source));
    header->nb_bboxes = count;
    header->bboxes_offset = sizeof *header;
    header->bbox_size = sizeof(AVDetectionBBox);

    Trailer trailer = {.count = count};
    memcpy(trailer.magic, MAGIC, sizeof MAGIC);
    memcpy(data + trailer_at, &trailer, sizeof trailer);

    Text text = {(char *)data + text_at, 1};
    for (size_t i = 0; i < count; i++) {
        Extra extra = {0};
        write_object(av_get_detection_bbox(header, i), &extra, &text, &detections->objects[i]);
        memcpy(data + trailer_at + sizeof trailer + i * sizeof extra, &extra, sizeof extra);
    }
    return VINFER_OK;
}

int vinfer_detections_write(AVFrame *frame, const VinferDetections *detections, VinferError *error)
{
    AVBufferRef *buffer = NULL;
    if (detections->count > 0)
        TRY(pack(&buffer, detections, error));
    av_frame_remove_side_data(frame, AV_FRAME_DATA_DETECTION_BBOXES);
    if (buffer && !av_frame_new_side_data_from_buf(frame, AV_FRAME_DATA_DETECTION_BBOXES, buffer)) {
        av_buffer_unref(&buffer);
        return OUT_OF_MEMORY(error);
    }
    return VINFER_OK;
}

int side_data_write(AVFrame *frame, const VinferDetections *detections, const char *model,
                    VinferError *error)
{
    char source[512];
    (void)snprintf(source, sizeof source, "%s%s%s", detections->source,
                   *detections->source ? ", " : "", model);
    VinferDetections named = *detections;
    named.source = source;
    return vinfer_detections_write(frame, &named, error);
}

/* ---- Reading ---- */

/* The parts of a checked buffer. */
typedef struct Parts {
    const AVDetectionBBoxHeader *header;
    const uint8_t *extras; /* NULL when vinfer did not write the buffer */
    const char *text;
    size_t text_size;
} Parts;

static bool find_parts(Parts *parts, const AVFrameSideData *side)
{
    const AVDetectionBBoxHeader *header = (const AVDetectionBBoxHeader *)side->data;
    if (side->size < sizeof *header || header->bboxes_offset > side->size ||
        header->bbox_size < sizeof(AVDetectionBBox) ||
        (header->bboxes_offset | header->bbox_size) % _Alignof(AVDetectionBBox) ||
        header->nb_bboxes > (side->size - header->bboxes_offset) / header->bbox_size)
        return false;
    parts->header = header;

    const size_t trailer_at = header->bboxes_offset + header->nb_bboxes * header->bbox_size;
    const size_t text_at = trailer_at + sizeof(Trailer) + header->nb_bboxes * sizeof(Extra);
    if (text_at >= side->size || side->data[side->size - 1])
        return true;
    Trailer trailer;
    memcpy(&trailer, side->data + trailer_at, sizeof trailer);
    if (!memcmp(trailer.magic, MAGIC, sizeof MAGIC) && trailer.count == header->nb_bboxes) {
        parts->extras = side->data + trailer_at + sizeof trailer;
        parts->text = (const char *)side->data + text_at;
        parts->text_size = side->size - text_at;
    }
    return true;
}

static const char *copy_text(Text *text, const char *from, size_t limit)
{
    char *copy = text->start + text->used;
    const size_t length = strnlen(from, limit);
    memcpy(copy, from, length);
    text->used += length + 1;
    return copy;
}

/* `parts->text` is the reader's own copy by now. */
static VinferAttribute read_label(const Parts *parts, Text *text, ExtraLabel extra,
                                  const char *short_label, AVRational confidence)
{
    VinferAttribute label = {NULL, -1, confidence.den ? (float)av_q2d(confidence) : 0};
    if (extra.offset && extra.offset < parts->text_size) {
        const char *uncut = parts->text + extra.offset;
        const size_t length = cut_length(uncut, SHORT_LABEL);
        if (length == strnlen(short_label, SHORT_LABEL) && !memcmp(uncut, short_label, length)) {
            label.label = uncut;
            label.class_id = extra.class_id;
        }
        if (!av_cmp_q(score_fraction(extra.score), confidence))
            label.score = extra.score;
    }
    if (!label.label)
        label.label = copy_text(text, short_label, SHORT_LABEL - 1);
    return label;
}

static void read_object(VinferObject *object, const Parts *parts, Text *text, unsigned index)
{
    const AVDetectionBBox *box = av_get_detection_bbox(parts->header, index);
    Extra extra = {0};
    if (parts->extras)
        memcpy(&extra, parts->extras + index * sizeof extra, sizeof extra);
    const VinferAttribute own =
        read_label(parts, text, extra.object, box->detect_label, box->detect_confidence);
    *object = (VinferObject){
        .label = own.label,
        .class_id = own.class_id,
        .score = own.score,
        .x = box->x,
        .y = box->y,
        .width = box->w,
        .height = box->h,
        .track = extra.track,
        .attribute_count = (int)FFMIN(box->classify_count, VINFER_MAX_ATTRIBUTES),
    };
    for (int i = 0; i < object->attribute_count; i++)
        object->attributes[i] = read_label(parts, text, extra.attributes[i],
                                           box->classify_labels[i], box->classify_confidences[i]);
}

int vinfer_detections_read(VinferDetections **detections, const AVFrame *frame, VinferError *error)
{
    static const AVDetectionBBoxHeader no_boxes;
    Parts parts = {.header = &no_boxes, .text = ""};
    const AVFrameSideData *side = av_frame_get_side_data(frame, AV_FRAME_DATA_DETECTION_BBOXES);
    *detections = NULL;
    if (side && !find_parts(&parts, side))
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "the frame's detection side data is damaged: its boxes do not fit in "
                           "its %zu bytes",
                           (size_t)side->size);

    /* One block: the list, its objects, then every string. */
    const size_t count = parts.header->nb_bboxes;
    const size_t short_labels = count * (1 + VINFER_MAX_ATTRIBUTES) * SHORT_LABEL;
    VinferDetections *copy = av_mallocz(sizeof *copy + count * sizeof(VinferObject) +
                                        parts.text_size + sizeof no_boxes.source + short_labels);
    if (!copy)
        return OUT_OF_MEMORY(error);
    copy->objects = (VinferObject *)(copy + 1);
    copy->count = (int)count;
    Text text = {(char *)(copy->objects + count), parts.text_size};
    parts.text = memcpy(text.start, parts.text, parts.text_size);
    copy->source = copy_text(&text, parts.header->source, sizeof no_boxes.source - 1);
    for (unsigned i = 0; i < count; i++)
        read_object(&copy->objects[i], &parts, &text, i);
    *detections = copy;
    return VINFER_OK;
}

void vinfer_detections_free(VinferDetections **detections)
{
    av_freep((void *)detections);
}

int side_data_detectors(const AVFrame *frame)
{
    const AVDictionaryEntry *entry = av_dict_get(frame->metadata, DETECTORS_KEY, NULL, 0);
    return entry ? (int)av_clip64(strtol(entry->value, NULL, 10), 0, INT16_MAX) : 0;
}

int side_data_count_detector(AVFrame *frame, VinferError *error)
{
    if (av_dict_set_int(&frame->metadata, DETECTORS_KEY, side_data_detectors(frame) + 1, 0) < 0)
        return OUT_OF_MEMORY(error);
    return VINFER_OK;
}
