#include "detections/lines.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <libavutil/avstring.h>
#include <libavutil/bprint.h>

#include <vinfer/binding.h>

#include "base/message.h"

/* jansson takes over each value that it is given, and frees it on failure; so one check of the
 * outermost value finds a failure anywhere. */

static double rounded(double value, double parts)
{
    return round(value * parts) / parts;
}

/* Adds a key, and gives the object; or frees it. */
static json_t *with(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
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

static json_t *frame_json(const AVFrame *frame, json_t *objects)
{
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
    char *objects;
    int status = vinfer_detections_read(&detections, frame, &error);
    if (status >= 0)
        status = vinfer_detections_json(&objects, detections, &error);
    vinfer_detections_free(&detections);
    if (status < 0)
        return FAIL("%s", error.message);
    *line = frame_json(frame, json_loads(objects, 0, NULL));
    free(objects);
    return *line ? STATUS_OK : OUT_OF_MEMORY();
}

char *detection_line_text(const json_t *line)
{
    return json_dumps(line, JSON_REAL_PRECISION(15));
}
