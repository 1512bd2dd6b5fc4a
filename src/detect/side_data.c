/* The buffer holds FFmpeg's header and boxes, then a Trailer, an Extra for each box, a StoredShape
 * for each shape, all their points, and the uncut labels. Other code may edit the boxes in place,
 * so they always win over the rest. */
#include "detect/side_data.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <libavutil/detection_bbox.h>
#include <libavutil/mem.h>

#include "base/error.h"

enum { SHORT_LABEL = AV_DETECTION_BBOX_LABEL_NAME_MAX_SIZE, SCORE_UNIT = 10000 };

static const char MAGIC[8] = "vinfer2";
static const char DETECTORS_KEY[] = "vinfer.detectors";

typedef struct Trailer {
    char magic[8];
    uint32_t count, shape_count, point_count;
} Trailer;

typedef struct ExtraLabel {
    uint32_t offset; /* in the text; 0, an empty string, for an attribute that is not there */
    int32_t class_id;
    float score;
} ExtraLabel;

typedef struct Extra {
    int64_t track;
    ExtraLabel object, attributes[VINFER_MAX_ATTRIBUTES];
    uint32_t shape_count;
    int32_t x, y, width, height; /* the box as written: its shapes follow any change to it */
} Extra;

typedef struct StoredShape {
    uint32_t kind, count;
} StoredShape;

/* Where the parts after the boxes start. */
typedef struct Offsets {
    size_t extras, shapes, points, text;
} Offsets;

static Offsets find_offsets(size_t trailer_at, const Trailer *trailer)
{
    Offsets at = {.extras = trailer_at + sizeof *trailer};
    at.shapes = at.extras + trailer->count * sizeof(Extra);
    at.points = at.shapes + trailer->shape_count * sizeof(StoredShape);
    at.text = at.points + trailer->point_count * sizeof(VinferPoint);
    return at;
}

/* What vinfer_detections_read gives: one block, in which the arrays and the strings follow this. */
typedef struct Copy {
    VinferDetections detections;
    VinferShapes *shapes;
} Copy;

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
    extra->x = object->x;
    extra->y = object->y;
    extra->width = object->width;
    extra->height = object->height;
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

/* Counts an object's shapes and points in the trailer. False if they are malformed or too many. */
static bool measure_shapes(const VinferShapes *shapes, Trailer *trailer)
{
    if (shapes->count < 0 || (shapes->count && !shapes->items))
        return false;
    for (int i = 0; i < shapes->count; i++) {
        const VinferShape *shape = &shapes->items[i];
        if (shape->count < 1 || !shape->points ||
            (uint32_t)shape->count > INT32_MAX - trailer->point_count)
            return false;
        trailer->shape_count++;
        trailer->point_count += shape->count;
    }
    return true;
}

/* Moves the offsets past what it writes. */
static void write_shapes(uint8_t *data, Offsets *at, const VinferShapes *shapes)
{
    for (int i = 0; i < shapes->count; i++) {
        const VinferShape *shape = &shapes->items[i];
        memcpy(data + at->shapes, &(StoredShape){shape->kind, shape->count}, sizeof(StoredShape));
        memcpy(data + at->points, shape->points, shape->count * sizeof *shape->points);
        at->shapes += sizeof(StoredShape);
        at->points += shape->count * sizeof *shape->points;
    }
}

static int pack(AVBufferRef **buffer, const VinferDetections *detections,
                const VinferShapes *shapes, VinferError *error)
{
    const size_t count = detections->count;
    Trailer trailer = {.count = count};
    size_t size = 1;
    for (int i = 0; i < detections->count; i++) {
        if (!measure_labels(&detections->objects[i], &size))
            return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                               "object %d needs a label, and 0 to %d attributes with labels", i,
                               VINFER_MAX_ATTRIBUTES);
        if (shapes && !measure_shapes(&shapes[i], &trailer))
            return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                               "object %d has a shape with no points, or with too many", i);
    }
    const size_t trailer_at = sizeof(AVDetectionBBoxHeader) + count * sizeof(AVDetectionBBox);
    Offsets at = find_offsets(trailer_at, &trailer);
    size += at.text;
    if (size > INT32_MAX || !(*buffer = av_buffer_allocz(size)))
        return OUT_OF_MEMORY(error);

    uint8_t *data = (*buffer)->data;
    AVDetectionBBoxHeader *header = (AVDetectionBBoxHeader *)data;
    const char *source = detections->source ? detections->source : "";
    memcpy(header->source, source, cut_length(source, sizeof header->source));
    header->nb_bboxes = count;
    header->bboxes_offset = sizeof *header;
    header->bbox_size = sizeof(AVDetectionBBox);

    memcpy(trailer.magic, MAGIC, sizeof MAGIC);
    memcpy(data + trailer_at, &trailer, sizeof trailer);

    Text text = {(char *)data + at.text, 1};
    for (size_t i = 0; i < count; i++) {
        Extra extra = {.shape_count = shapes ? shapes[i].count : 0};
        write_object(av_get_detection_bbox(header, i), &extra, &text, &detections->objects[i]);
        memcpy(data + at.extras + i * sizeof extra, &extra, sizeof extra);
        if (shapes)
            write_shapes(data, &at, &shapes[i]);
    }
    return VINFER_OK;
}

int vinfer_detections_write(AVFrame *frame, const VinferDetections *detections, VinferError *error)
{
    return vinfer_detections_write_shapes(frame, detections, NULL, error);
}

int vinfer_detections_write_shapes(AVFrame *frame, const VinferDetections *detections,
                                   const VinferShapes *shapes, VinferError *error)
{
    AVBufferRef *buffer = NULL;
    if (detections->count > 0)
        TRY(pack(&buffer, detections, shapes, error));
    av_frame_remove_side_data(frame, AV_FRAME_DATA_DETECTION_BBOXES);
    if (buffer && !av_frame_new_side_data_from_buf(frame, AV_FRAME_DATA_DETECTION_BBOXES, buffer)) {
        av_buffer_unref(&buffer);
        return OUT_OF_MEMORY(error);
    }
    return VINFER_OK;
}

int side_data_write(AVFrame *frame, const VinferDetections *detections, const VinferShapes *shapes,
                    const char *model, VinferError *error)
{
    char source[512];
    (void)snprintf(source, sizeof source, "%s%s%s", detections->source,
                   *detections->source ? ", " : "", model);
    VinferDetections named = *detections;
    named.source = source;
    return vinfer_detections_write_shapes(frame, &named, shapes, error);
}

/* ---- Reading ---- */

/* The parts of a checked buffer. */
typedef struct Parts {
    const AVDetectionBBoxHeader *header;
    const uint8_t *extras; /* NULL when vinfer did not write the buffer */
    const uint8_t *shapes, *points;
    size_t shape_count, point_count;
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
    Trailer trailer;
    if (trailer_at + sizeof trailer >= side->size || side->data[side->size - 1])
        return true;
    memcpy(&trailer, side->data + trailer_at, sizeof trailer);
    const Offsets at = find_offsets(trailer_at, &trailer);
    if (!memcmp(trailer.magic, MAGIC, sizeof MAGIC) && trailer.count == header->nb_bboxes &&
        at.text < side->size)
        *parts = (Parts){
            header,
            side->data + at.extras,
            side->data + at.shapes,
            side->data + at.points,
            trailer.shape_count,
            trailer.point_count,
            (const char *)side->data + at.text,
            side->size - at.text,
        };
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

static Extra read_extra(const Parts *parts, unsigned index)
{
    Extra extra = {0};
    if (parts->extras)
        memcpy(&extra, parts->extras + index * sizeof extra, sizeof extra);
    return extra;
}

static void read_object(VinferObject *object, const Parts *parts, Text *text, unsigned index)
{
    const AVDetectionBBox *box = av_get_detection_bbox(parts->header, index);
    const Extra extra = read_extra(parts, index);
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

static float follow_edit(float position, int old_start, int old_size, int start, int size)
{
    if (start == old_start && size == old_size)
        return position;
    return (float)(start +
                   ((double)position - old_start) * (old_size ? (double)size / old_size : 1));
}

/* `shapes` and `points` have room for all. Shapes that claim more than there is are left out. */
static void read_shapes(Copy *copy, const Parts *parts, VinferShape *shapes, VinferPoint *points)
{
    size_t next_shape = 0, next_point = 0;
    memcpy(points, parts->points, parts->point_count * sizeof *points);
    for (int i = 0; i < copy->detections.count; i++) {
        const VinferObject *box = &copy->detections.objects[i];
        const Extra old = read_extra(parts, i);
        copy->shapes[i].items = shapes + next_shape;
        for (uint32_t s = 0; s < old.shape_count && next_shape < parts->shape_count; s++) {
            StoredShape stored;
            memcpy(&stored, parts->shapes + next_shape * sizeof stored, sizeof stored);
            if (!stored.count || stored.count > parts->point_count - next_point)
                return;
            shapes[next_shape++] =
                (VinferShape){(VinferShapeKind)stored.kind, (int)stored.count, points + next_point};
            copy->shapes[i].count++;
            for (uint32_t p = 0; p < stored.count; p++) {
                VinferPoint *point = &points[next_point++];
                point->x = follow_edit(point->x, old.x, old.width, box->x, box->width);
                point->y = follow_edit(point->y, old.y, old.height, box->y, box->height);
            }
        }
    }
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

    const size_t count = parts.header->nb_bboxes;
    const size_t short_labels = count * (1 + VINFER_MAX_ATTRIBUTES) * SHORT_LABEL;
    Copy *copy = av_mallocz(sizeof *copy + count * (sizeof(VinferObject) + sizeof(VinferShapes)) +
                            parts.shape_count * sizeof(VinferShape) +
                            parts.point_count * sizeof(VinferPoint) + parts.text_size +
                            sizeof no_boxes.source + short_labels);
    if (!copy)
        return OUT_OF_MEMORY(error);
    VinferObject *objects = (VinferObject *)(copy + 1);
    copy->shapes = (VinferShapes *)(objects + count);
    VinferShape *shapes = (VinferShape *)(copy->shapes + count);
    VinferPoint *points = (VinferPoint *)(shapes + parts.shape_count);
    Text text = {(char *)(points + parts.point_count), parts.text_size};
    parts.text = memcpy(text.start, parts.text, parts.text_size);
    copy->detections = (VinferDetections){
        copy_text(&text, parts.header->source, sizeof no_boxes.source - 1), objects, (int)count};
    for (unsigned i = 0; i < count; i++)
        read_object(&objects[i], &parts, &text, i);
    if (parts.shape_count)
        read_shapes(copy, &parts, shapes, points);
    *detections = &copy->detections;
    return VINFER_OK;
}

VinferShapes *vinfer_detections_shapes(const VinferDetections *detections)
{
    return ((const Copy *)detections)->shapes;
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

static int set_detectors(AVFrame *frame, int count, VinferError *error)
{
    if (av_dict_set_int(&frame->metadata, DETECTORS_KEY, count, 0) < 0)
        return OUT_OF_MEMORY(error);
    return VINFER_OK;
}

int side_data_count_detector(AVFrame *frame, VinferError *error)
{
    return set_detectors(frame, side_data_detectors(frame) + 1, error);
}

VinferBinary side_data_bytes(const AVFrame *frame)
{
    const AVFrameSideData *side = av_frame_get_side_data(frame, AV_FRAME_DATA_DETECTION_BBOXES);
    return side ? (VinferBinary){side->data, side->size} : (VinferBinary){0};
}

int side_data_restore(AVFrame *frame, VinferBinary bytes, int detectors, VinferError *error)
{
    if (detectors > 0)
        TRY(set_detectors(frame, detectors, error));
    if (!bytes.data || !bytes.size)
        return VINFER_OK;
    AVFrameSideData *side =
        av_frame_new_side_data(frame, AV_FRAME_DATA_DETECTION_BBOXES, bytes.size);
    if (!side)
        return OUT_OF_MEMORY(error);
    memcpy(side->data, bytes.data, bytes.size);
    /* Picture filters move the boxes without a check of their own. */
    VinferDetections *checked;
    TRY(vinfer_detections_read(&checked, frame, error));
    vinfer_detections_free(&checked);
    return VINFER_OK;
}
