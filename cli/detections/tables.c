#include "detections/tables.h"

#include <string.h>

#include <libavutil/bprint.h>

#include "base/message.h"

static long long integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static double score_of(const json_t *object)
{
    return json_number_value(json_object_get(object, "score"));
}

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static void write_box(AVIOContext *io, const json_t *object, int origin)
{
    const json_t *box = json_object_get(object, "box");
    for (size_t i = 0; i < 4; i++)
        avio_printf(io, "%lld,", json_integer_value(json_array_get(box, i)) + (i < 2 ? origin : 0));
}

/* A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. */
static void write_cell(AVIOContext *io, const char *text)
{
    const char first = text[strspn(text, " ")];
    const int is_formula = first && strchr("=+-@\t\r\n", first);
    const char *quote = is_formula || strpbrk(text, ",;\t\"\r\n") ? "\"" : "";
    avio_print(io, quote, is_formula ? "'" : "");
    for (; *text; text++)
        avio_write(io, (const unsigned char *)(*text == '"' ? "\"\"" : text), *text == '"' ? 2 : 1);
    avio_print(io, quote, ",");
}

static int write_attributes(AVIOContext *io, const json_t *attributes)
{
    AVBPrint labels;
    av_bprint_init(&labels, 0, AV_BPRINT_SIZE_UNLIMITED);
    for (size_t i = 0; i < json_array_size(attributes); i++)
        av_bprintf(&labels, "%s%s", i ? "|" : "", text_of(json_array_get(attributes, i), "label"));
    const int status = av_bprint_is_complete(&labels) ? STATUS_OK : OUT_OF_MEMORY();
    write_cell(io, labels.str);
    av_bprint_finalize(&labels, NULL);
    for (size_t i = 0; i < json_array_size(attributes); i++)
        avio_printf(io, "%s%.15g", i ? "|" : "", score_of(json_array_get(attributes, i)));
    return status;
}

void csv_write_heading(AVIOContext *io)
{
    avio_print(io, "frame,time,file,track,label,class,score,x,y,width,height,attributes,"
                   "attribute_scores\n");
}

int csv_write_rows(AVIOContext *io, const json_t *line)
{
    const json_t *objects = json_object_get(line, "objects"), *time = json_object_get(line, "time");
    for (size_t i = 0; i < json_array_size(objects); i++) {
        const json_t *object = json_array_get(objects, i);
        avio_printf(io, "%lld,", integer(line, "frame"));
        if (json_is_number(time))
            avio_printf(io, "%.15g", json_number_value(time));
        avio_w8(io, ',');
        write_cell(io, text_of(line, "file"));
        if (integer(object, "track"))
            avio_printf(io, "%lld", integer(object, "track"));
        avio_w8(io, ',');
        write_cell(io, text_of(object, "label"));
        avio_printf(io, "%lld,%.15g,", integer(object, "class"), score_of(object));
        write_box(io, object, 0);
        TRY(write_attributes(io, json_object_get(object, "attributes")));
        avio_w8(io, '\n');
    }
    return STATUS_OK;
}

int mot_write_rows(AVIOContext *io, const json_t *line)
{
    const json_t *objects = json_object_get(line, "objects");
    for (size_t i = 0; i < json_array_size(objects); i++) {
        const json_t *object = json_array_get(objects, i);
        const long long track = integer(object, "track");
        avio_printf(io, "%lld,%lld,", integer(line, "frame") + 1, track ? track : -1);
        write_box(io, object, 1);
        avio_printf(io, "%.15g,-1,-1,-1\n", score_of(object));
    }
    return STATUS_OK;
}
