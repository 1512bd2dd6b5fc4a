#include "pictures/xmp.h"

#include <libavutil/avstring.h>
#include <libavutil/bprint.h>
#include <stdio.h>
#include <string.h>

#include "base/message.h"

#define SPACES " \t\r\n"

/* A property is an attribute, name="value", or an element, <name>value</name>. */
typedef struct Property {
    const char *start, *value, *value_end, *end;
} Property;

static int is_attribute(const char *name, const char *after, Property *property)
{
    after += strspn(after, SPACES);
    if (!strchr(SPACES, name[-1]) || *after != '=')
        return 0;
    const char *quote = after + 1 + strspn(after + 1, SPACES);
    const char *closing = *quote == '"' || *quote == '\'' ? strchr(quote + 1, *quote) : NULL;
    if (closing)
        *property = (Property){name, quote + 1, closing, closing + 1};
    return closing != NULL;
}

static int is_element(const char *name, const char *after, Property *property)
{
    char end_tag[64];
    snprintf(end_tag, sizeof end_tag, "</%.*s>", (int)(after - name), name);
    const char *opened =
        name[-1] == '<' && *after && strchr(SPACES ">", *after) ? strchr(after, '>') : NULL;
    const char *closing = opened && opened[-1] != '/' ? strstr(opened, end_tag) : NULL;
    if (closing)
        *property = (Property){name - 1, opened + 1, closing, closing + strlen(end_tag)};
    return closing != NULL;
}

/* Gives each such property a new value, or with NULL removes it. */
static int change(char **text, const char *name, const char *value)
{
    AVBPrint changed;
    av_bprint_init(&changed, 0, AV_BPRINT_SIZE_UNLIMITED);
    const char *rest = *text;
    for (const char *at = rest; *at && (at = strstr(at + 1, name));) {
        Property found;
        if (!is_attribute(at, at + strlen(name), &found) &&
            !is_element(at, at + strlen(name), &found))
            continue;
        av_bprintf(&changed, "%.*s%s", (int)((value ? found.value : found.start) - rest), rest,
                   value ? value : "");
        at = rest = value ? found.value_end : found.end;
    }
    av_bprintf(&changed, "%s", rest);
    const int is_complete = av_bprint_is_complete(&changed);
    av_freep((void *)text);
    return av_bprint_finalize(&changed, text) >= 0 && is_complete ? STATUS_OK : OUT_OF_MEMORY();
}

static int correct_text(char **text, const Caption *caption)
{
    static const char *const of_old_parts[] = {
        "xmp:Thumbnails",     "xap:Thumbnails",      "xmpNote:HasExtendedXMP",
        "hdrgm:Version",      "Container:Directory", "GContainer:Directory",
        "GImage:Data",        "GDepth:Data",         "GCamera:MotionPhoto",
        "Camera:MotionPhoto", "GCamera:MicroVideo",  "GCamera:MicroVideoOffset",
    };
    const int width = caption->frame->width, height = caption->frame->height;
    const struct {
        const char *name;
        int value;
    } facts[] = {
        {"tiff:Orientation", caption->orientation},
        {"tiff:ImageWidth", width},
        {"tiff:ImageLength", height},
        {"exif:PixelXDimension", width},
        {"exif:PixelYDimension", height},
    };
    for (int i = 0; i < COUNT(facts); i++) {
        char value[16];
        snprintf(value, sizeof value, "%d", facts[i].value);
        TRY(change(text, facts[i].name, value));
    }
    for (int i = 0; i < COUNT(of_old_parts); i++)
        TRY(change(text, of_old_parts[i], NULL));
    return STATUS_OK;
}

int xmp_correct(Caption *caption)
{
    AVBufferRef **note = &caption->notes[NOTE_XMP];
    /* A zero near the start means UTF-16, which is left as it is. */
    if (!*note || strlen((const char *)(*note)->data) < FFMIN((*note)->size, 4))
        return STATUS_OK;
    char *text = av_strdup((const char *)(*note)->data);
    int status = text ? correct_text(&text, caption) : OUT_OF_MEMORY();
    av_buffer_unref(note);
    if (status == STATUS_OK &&
        !(*note = av_buffer_create((uint8_t *)text, strlen(text), NULL, NULL, 0)))
        status = OUT_OF_MEMORY();
    if (status != STATUS_OK)
        av_free(text);
    return status;
}
