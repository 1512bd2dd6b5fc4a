#include "draw/boxes.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include <libavutil/avstring.h>
#include <libavutil/bprint.h>

#include "base/message.h"
#include "draw/shapes.h"
#include "draw/text.h"

enum { MAX_LINES = 1 + VINFER_MAX_ATTRIBUTES, MAX_LABEL_CHARACTERS = 40, MIN_LABEL_CHARACTERS = 8 };

/* Light, so that black text stands out on them, in gray video too. */
static const uint32_t palette[] = {0x3ddc84, 0xffd23f, 0x4cc9f0, 0xff8fa3, 0xffa552,
                                   0xc8a2ff, 0xb8f24a, 0x7df9e0, 0xff9cf5, 0xa8c0ff};

typedef struct Style {
    int text_height, line_width;
} Style;

typedef struct BoxCaption {
    char lines[MAX_LINES][4 * MAX_LABEL_CHARACTERS + 48];
    int count;
} BoxCaption;

/* Sizes are even, so that edges fall between chroma samples. */
static Style style_for(const AVFrame *frame)
{
    const double side = sqrt((double)frame->width * frame->height);
    const int height = side < 300 ? 14 : side < 400 ? 16 : 10 * FFMAX((int)lrint(side / 480), 2);
    return (Style){height, 2 * FFMAX(height / 15, 1)};
}

static uint32_t colour_of(const VinferObject *object)
{
    return palette[(uint64_t)(object->track ? object->track - 1 : FFMAX(object->class_id, 0)) %
                   COUNT(palette)];
}

static void draw_outline(const DrawSurface *canvas, const VinferObject *object, Style style)
{
    const Paint paint = canvas_paint(canvas, colour_of(object));
    const int left = object->x & ~1, top = object->y & ~1;
    const int width = FFMIN(FFALIGN(object->x + object->width, 2), canvas->frame->width) - left;
    const int height = FFMIN(FFALIGN(object->y + object->height, 2), canvas->frame->height) - top;
    const int line = FFMIN3(style.line_width, width, height);
    canvas_fill(canvas, (Area){left, top, width, line}, paint);
    canvas_fill(canvas, (Area){left, top + height - line, width, line}, paint);
    canvas_fill(canvas, (Area){left, top, line, height}, paint);
    canvas_fill(canvas, (Area){left + width - line, top, line, height}, paint);
}

/* The bytes of the first `count` characters. */
static size_t prefix_size(const char *text, int count)
{
    size_t size = 0;
    for (; text[size] && count > 0; count--)
        for (int bytes = 1; (text[++size] & 0xc0) == 0x80 && bytes < 4;)
            bytes++;
    return size;
}

static void add_line(BoxCaption *caption, BoxDrawing *drawing, VinferAttribute what, int64_t track,
                     int columns)
{
    char tail[40] = "";
    if (track)
        (void)snprintf(tail, sizeof tail, " #%" PRId64, track);
    av_strlcatf(tail, sizeof tail, " %.2f", what.score);

    AVBPrint line;
    av_bprint_init_for_buffer(&line, caption->lines[caption->count++], sizeof *caption->lines);
    const int room =
        av_clip(columns - (int)strlen(tail), MIN_LABEL_CHARACTERS, MAX_LABEL_CHARACTERS);
    const int cut = what.label[prefix_size(what.label, room)] != 0;
    av_bprintf(&line, "%.*s%s", (int)prefix_size(what.label, room - cut), what.label,
               cut ? u8"\u2026" : "");
    if (!text_is_drawable(line.str) && what.class_id >= 0) {
        if (!drawing->told_of_font)
            notice("--draw has Latin, Greek and Cyrillic letters only; labels such as '%s' are "
                   "drawn as class numbers",
                   line.str);
        drawing->told_of_font = 1;
        av_bprint_clear(&line);
        av_bprintf(&line, "class %d", what.class_id);
    }
    av_bprintf(&line, "%s", tail);
}

/* Above the box if there is room, else below, else inside it, and never past an edge of the frame.
 */
static int draw_caption(const DrawSurface *canvas, BoxDrawing *drawing, const VinferObject *object,
                        Style style)
{
    const int frame_width = canvas->frame->width, line_height = style.text_height;
    const int columns = frame_width / text_width(" ", line_height) - 1;
    BoxCaption caption = {.count = 0};
    add_line(&caption, drawing, (VinferAttribute){object->label, object->class_id, object->score},
             object->track, columns);
    for (int i = 0; i < object->attribute_count; i++) {
        /* A whole frame's box is named after its first attribute. */
        const VinferAttribute *attribute = &object->attributes[i];
        if (i || attribute->score != object->score || strcmp(attribute->label, object->label) != 0)
            add_line(&caption, drawing, *attribute, 0, columns);
    }

    const int height = caption.count * line_height;
    const int lowest = canvas->frame->height - height,
              below = FFALIGN(object->y + object->height, 2);
    int top = object->y - height;
    if (top < 0)
        top = below <= lowest ? below : FFMAX(FFMIN(object->y, lowest), 0);
    for (int i = 0; i < caption.count; i++) {
        const int width = label_width(caption.lines[i], line_height);
        const int left = FFMAX(FFMIN(object->x, frame_width - width), 0);
        TRY(label_draw(canvas, caption.lines[i], left & ~1, (top & ~1) + i * line_height,
                       line_height, colour_of(object)));
    }
    return STATUS_OK;
}

static int is_rotated(const VinferShapes *shapes)
{
    return shapes->count && shapes->items->kind == VINFER_SHAPE_CORNERS;
}

/* Rotated boxes are mostly for aerial pictures, whose many small objects captions would bury. */
static int gets_caption(const VinferObject *object, const VinferShapes *shapes, Style style)
{
    return !is_rotated(shapes) || FFMAX(object->width, object->height) >= 4 * style.text_height;
}

/* Captions go over all outlines, and those of the first boxes, the best as a rule, go on top. */
static int draw_all(BoxDrawing *drawing, AVFrame *frame, const VinferDetections *detections)
{
    const Style style = style_for(frame);
    DrawSurface canvas;
    TRY(canvas_open(&canvas, frame));
    const VinferShapes *shapes = vinfer_detections_shapes(detections);
    for (int i = detections->count - 1; i >= 0; i--) {
        const VinferObject *object = &detections->objects[i];
        TRY(draw_shapes(&canvas, &shapes[i], style.line_width,
                        canvas_paint(&canvas, colour_of(object))));
        if (!is_rotated(&shapes[i]))
            draw_outline(&canvas, object, style);
    }
    for (int i = detections->count - 1; i >= 0; i--)
        if (gets_caption(&detections->objects[i], &shapes[i], style))
            TRY(draw_caption(&canvas, drawing, &detections->objects[i], style));
    return STATUS_OK;
}

int draw_boxes(void *drawing, AVFrame *frame)
{
    VinferDetections *detections;
    VinferError error;
    const int read = vinfer_detections_read(&detections, frame, &error);
    if (read < 0)
        return fail_with(NULL, read, &error);
    const int status = detections->count ? draw_all(drawing, frame, detections) : STATUS_OK;
    vinfer_detections_free(&detections);
    return status;
}
