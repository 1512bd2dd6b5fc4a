/* Detections as JSON: the one place that names their keys and rounds their numbers. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <libavutil/bprint.h>
#include <utf8proc.h>

#include <vinfer/binding.h>

#include "base/error.h"

enum { PLACE_DIGITS = 2, SCORE_DIGITS = 4 };

/* By whole numbers, since printf's decimal point is that of the program's locale. */
static void put_number(AVBPrint *text, const char *before, float value, int digits)
{
    const double parts = pow(10, digits);
    const double rounded = isfinite(value) ? round(value * parts) : 0;
    const double fraction = fmod(fabs(rounded), parts);
    av_bprintf(text, "%s%s%.0f.%0*d", before, signbit(rounded) ? "-" : "",
               (fabs(rounded) - fraction) / parts, digits, (int)fraction);
}

/* A box of another program's may have any bytes in its label, but JSON is Unicode. */
static void put_label(AVBPrint *text, const char *label)
{
    av_bprintf(text, "{\"label\": \"");
    for (utf8proc_ssize_t left = (utf8proc_ssize_t)strlen(label); left > 0;) {
        utf8proc_int32_t code;
        const utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)label, left, &code);
        if (size < 0 || code < ' ' || code == '"' || code == '\\')
            av_bprintf(text, "\\u%04x", size < 0 ? 0xfffd : code);
        else
            av_bprint_append_data(text, label, size);
        label += size < 0 ? 1 : size;
        left -= size < 0 ? 1 : size;
    }
    av_bprintf(text, "\"");
}

static void put_points(AVBPrint *text, const VinferShape *shape)
{
    const bool scored = shape->kind == VINFER_SHAPE_KEYPOINTS;
    av_bprintf(text, "[");
    for (int i = 0; i < shape->count; i++) {
        av_bprintf(text, "%s", i ? ", " : "");
        put_number(text, scored ? "[" : "", shape->points[i].x, PLACE_DIGITS);
        put_number(text, ", ", shape->points[i].y, PLACE_DIGITS);
        if (scored) {
            put_number(text, ", ", shape->points[i].score, SCORE_DIGITS);
            av_bprintf(text, "]");
        }
    }
    av_bprintf(text, "]");
}

/* An object has one outline for each part of its mask, but at most one shape of another kind. */
static void put_shapes(AVBPrint *text, const VinferShapes *shapes, VinferShapeKind kind,
                       const char *key)
{
    const bool listed = kind == VINFER_SHAPE_OUTLINE;
    int count = 0;
    for (int i = 0; i < shapes->count && (listed || !count); i++) {
        if (shapes->items[i].kind != kind)
            continue;
        if (count++)
            av_bprintf(text, ", ");
        else
            av_bprintf(text, ", \"%s\": %s", key, listed ? "[" : "");
        put_points(text, &shapes->items[i]);
    }
    if (listed && count)
        av_bprintf(text, "]");
}

static void put_object(AVBPrint *text, const VinferObject *object, const VinferShapes *shapes)
{
    put_label(text, object->label);
    av_bprintf(text, ", \"class\": %d", object->class_id);
    put_number(text, ", \"score\": ", object->score, SCORE_DIGITS);
    av_bprintf(text, ", \"box\": [%d, %d, %d, %d]", object->x, object->y, object->width,
               object->height);
    if (object->track)
        av_bprintf(text, ", \"track\": %lld", (long long)object->track);
    av_bprintf(text, ", \"attributes\": [");
    for (int i = 0; i < object->attribute_count; i++) {
        av_bprintf(text, "%s", i ? ", " : "");
        put_label(text, object->attributes[i].label);
        put_number(text, ", \"score\": ", object->attributes[i].score, SCORE_DIGITS);
        av_bprintf(text, "}");
    }
    av_bprintf(text, "]");
    put_shapes(text, shapes, VINFER_SHAPE_KEYPOINTS, "keypoints");
    put_shapes(text, shapes, VINFER_SHAPE_OUTLINE, "outlines");
    put_shapes(text, shapes, VINFER_SHAPE_CORNERS, "corners");
    av_bprintf(text, "}");
}

int vinfer_detections_json(char **json, const VinferDetections *detections, VinferError *error)
{
    if (!json || !detections)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE, "the text's place or the detections is NULL");
    const VinferShapes *shapes = vinfer_detections_shapes(detections);
    AVBPrint text;
    av_bprint_init(&text, 0, AV_BPRINT_SIZE_UNLIMITED);
    av_bprintf(&text, "[");
    for (int i = 0; i < detections->count; i++) {
        av_bprintf(&text, "%s", i ? ", " : "");
        put_object(&text, &detections->objects[i], &shapes[i]);
    }
    av_bprintf(&text, "]");
    *json = av_bprint_is_complete(&text) ? strdup(text.str) : NULL;
    av_bprint_finalize(&text, NULL);
    return *json ? VINFER_OK : OUT_OF_MEMORY(error);
}

int vinfer_image_json(char **json, const VinferImage *image, VinferError *error)
{
    if (!vinfer_image_frame(image))
        return VINFER_FAIL(error, VINFER_ERROR_USAGE, "the image is not one that was received");
    VinferDetections *detections;
    TRY(vinfer_detections_read(&detections, vinfer_image_frame(image), error));
    const int status = vinfer_detections_json(json, detections, error);
    vinfer_detections_free(&detections);
    return status;
}
