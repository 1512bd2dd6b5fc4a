#include "detections/lines.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <jansson.h>

#include "message.h"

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

static json_t *object_json(const VinferObject *object)
{
    json_t *attributes = json_array();
    for (int i = 0; i < object->attribute_count; i++)
        attributes =
            appended(attributes, json_pack("{s:s, s:f}", "label", object->attributes[i].label,
                                           "score", rounded(object->attributes[i].score, 1e4)));
    json_t *json = json_pack("{s:s, s:i, s:f, s:[iiii], s:I, s:o}", "label", object->label, "class",
                             object->class_id, "score", rounded(object->score, 1e4), "box",
                             object->x, object->y, object->width, object->height, "track",
                             (json_int_t)object->track, "attributes", attributes);
    if (json && !object->track)
        json_object_del(json, "track");
    return json;
}

static json_t *frame_json(int64_t number, const AVFrame *frame, const VinferDetections *detections)
{
    json_t *objects = json_array();
    for (int i = 0; i < detections->count; i++)
        objects = appended(objects, object_json(&detections->objects[i]));
    json_t *time = frame->pts == AV_NOPTS_VALUE || !frame->time_base.den
                       ? json_null()
                       : json_real(rounded((double)frame->pts * av_q2d(frame->time_base), 1e6));
    return json_pack("{s:I, s:o, s:i, s:i, s:o}", "frame", (json_int_t)number, "time", time,
                     "width", frame->width, "height", frame->height, "objects", objects);
}

/* A new file takes its name at once, so that it can be followed and outlives a failure. */
static void publish_if_new(Destination *file)
{
    if (file->unfinished && access(file->target, F_OK) != 0 &&
        rename(file->unfinished, file->target) == 0)
        av_freep(&file->unfinished);
}

/* Frees the JSON, which may be NULL. */
static char *as_line(json_t *json)
{
    char *line = json ? json_dumps(json, JSON_REAL_PRECISION(15)) : NULL;
    json_decref(json);
    return line;
}

int detection_line_print(const AVFrame *frame, int64_t number, char **line)
{
    VinferDetections *detections;
    VinferError error;
    const int status = vinfer_detections_read(&detections, frame, &error);
    if (status < 0)
        return FAIL("%s", error.message);
    *line = as_line(frame_json(number, frame, detections));
    vinfer_detections_free(&detections);
    return *line ? STATUS_OK : OUT_OF_MEMORY();
}

char *detection_line_renumber(const char *line, int64_t number)
{
    json_t *json = json_loads(line, 0, NULL);
    if (json_integer_set(json_object_get(json, "frame"), number) == 0)
        return as_line(json);
    json_decref(json);
    return NULL;
}

static int write_line(void *opaque, AVFrame *frame)
{
    DetectionLines *lines = opaque;
    char *text;
    TRY(detection_line_print(frame, lines->frames, &text));
    AVIOContext *io = lines->file.io;
    avio_write(io, (const unsigned char *)text, (int)strlen(text));
    avio_w8(io, '\n');
    avio_flush(io);
    free(text);
    if (lines->frames++ == 0)
        publish_if_new(&lines->file);
    return io->error < 0 ? fail_to_write(lines->name, io->error) : STATUS_OK;
}

static int open_lines(void *opaque)
{
    DetectionLines *lines = opaque;
    const int status = destination_open_report(&lines->file, lines->name);
    if (status != STATUS_OK)
        destination_close(&lines->file);
    return status;
}

static int close_lines(void *opaque, int keep)
{
    DetectionLines *lines = opaque;
    const int status = keep ? destination_commit(&lines->file) : STATUS_OK;
    destination_close(&lines->file);
    return status;
}

Observer detection_lines_observer(DetectionLines *lines, const char *name)
{
    *lines = (DetectionLines){.name = name};
    return (Observer){lines, open_lines, write_line, close_lines};
}
