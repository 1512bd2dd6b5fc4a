#include "detections/lines.h"

#include <math.h>
#include <string.h>

#include <libavutil/avstring.h>
#include <libavutil/bprint.h>

#include "base/message.h"

/* jansson takes over each value that it is given, and frees it on failure; so one check of the
 * outermost value finds a failure anywhere. */

static double rounded(double value, double parts)
{
    return round(value * parts) / parts;
}

static json_t *appended(json_t *list, json_t *item)
{
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

/* Adds a key, in the manner of `appended`. */
static json_t *with(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *points_json(const VinferShape *shape)
{
    json_t *list = json_array();
    for (int i = 0; i < shape->count; i++) {
        const VinferPoint *point = &shape->points[i];
        const double x = rounded(point->x, 100), y = rounded(point->y, 100);
        list = shape->kind == VINFER_SHAPE_KEYPOINTS
                   ? appended(list, json_pack("[fff]", x, y, rounded(point->score, 1e4)))
                   : appended(appended(list, json_real(x)), json_real(y));
    }
    return list;
}

static json_t *with_shape(json_t *object, const VinferShape *shape)
{
    if (shape->kind != VINFER_SHAPE_OUTLINE)
        return with(object, shape->kind == VINFER_SHAPE_CORNERS ? "corners" : "keypoints",
                    points_json(shape));
    json_t *outlines = json_incref(json_object_get(object, "outlines"));
    return with(object, "outlines",
                appended(outlines ? outlines : json_array(), points_json(shape)));
}

static json_t *object_json(const VinferObject *object, const VinferShapes *shapes)
{
    json_t *attributes = json_array();
    for (int i = 0; i < object->attribute_count; i++)
        attributes =
            appended(attributes, json_pack("{s:s, s:f}", "label", object->attributes[i].label,
                                           "score", rounded(object->attributes[i].score, 1e4)));
    json_t *json = json_pack("{s:s, s:i, s:f, s:[iiii]}", "label", object->label, "class",
                             object->class_id, "score", rounded(object->score, 1e4), "box",
                             object->x, object->y, object->width, object->height);
    if (object->track)
        json = with(json, "track", json_integer(object->track));
    json = with(json, "attributes", attributes);
    for (int i = 0; i < shapes->count; i++)
        json = with_shape(json, &shapes->items[i]);
    return json;
}

/* A file's name may be any bytes, but JSON is Unicode: a byte that is not becomes U+FFFD. */
static json_t *name_json(const char *name)
{
    AVBPrint text;
    av_bprint_init(&text, 0, AV_BPRINT_SIZE_UNLIMITED);
    for (const uint8_t *at = (const uint8_t *)name, *end = at + strlen(name); at < end;) {
        const uint8_t *start = at;
        int32_t code;
        if (av_utf8_decode(&code, &at, end, AV_UTF8_FLAG_ACCEPT_NON_CHARACTERS) >= 0) {
            av_bprint_append_data(&text, (const char *)start, at - start);
        } else {
            av_bprintf(&text, u8"\ufffd");
            at = start + 1;
        }
    }
    json_t *json = av_bprint_is_complete(&text) ? json_string(text.str) : NULL;
    av_bprint_finalize(&text, NULL);
    return json;
}

static json_t *frame_json(const AVFrame *frame, const VinferDetections *detections)
{
    const VinferShapes *shapes = vinfer_detections_shapes(detections);
    json_t *objects = json_array();
    for (int i = 0; i < detections->count; i++)
        objects = appended(objects, object_json(&detections->objects[i], &shapes[i]));
    json_t *time = frame->pts == AV_NOPTS_VALUE || !frame->time_base.den
                       ? json_null()
                       : json_real(rounded((double)frame->pts * av_q2d(frame->time_base), 1e6));
    json_t *line = json_pack("{s:i, s:o, s:i, s:i}", "frame", 0, "time", time, "width",
                             frame->width, "height", frame->height);
    const AVDictionaryEntry *file = av_dict_get(frame->metadata, "vinfer.file", NULL, 0);
    return with(file ? with(line, "file", name_json(file->value)) : line, "objects", objects);
}

int detection_line_make(const AVFrame *frame, json_t **line)
{
    VinferDetections *detections;
    VinferError error;
    if (vinfer_detections_read(&detections, frame, &error) < 0)
        return FAIL("%s", error.message);
    *line = frame_json(frame, detections);
    vinfer_detections_free(&detections);
    return *line ? STATUS_OK : OUT_OF_MEMORY();
}

char *detection_line_text(const json_t *line)
{
    return json_dumps(line, JSON_REAL_PRECISION(15));
}
