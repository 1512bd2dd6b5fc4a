/* Label files and `names` metadata: whatever is accepted is UTF-8, and survives a frame. */
#include <string.h>

#include <libavutil/avstring.h>
#include <libavutil/frame.h>

#include "detect/labels.h"
#include "detect/text.h"
#include "fuzz.h"

static void check_label(const char *label, AVFrame *frame)
{
    const uint8_t *at = (const uint8_t *)label, *end = at + strlen(label);
    REQUIRE(at < end && end - at <= MAX_LABEL_SIZE);
    for (int32_t code; at < end;)
        REQUIRE(av_utf8_decode(&code, &at, end, AV_UTF8_FLAG_ACCEPT_NON_CHARACTERS) >= 0);
    REQUIRE(same_in_any_case(label, label));

    VinferDetections *read;
    const VinferDetections one = {label, &(VinferObject){.label = label}, 1};
    REQUIRE(vinfer_detections_write(frame, &one, NULL) == VINFER_OK);
    REQUIRE(vinfer_detections_read(&read, frame, NULL) == VINFER_OK);
    REQUIRE(!strcmp(read->objects->label, label));
    vinfer_detections_free(&read);
}

static void check(Labels *labels, int status, const VinferError *error)
{
    REQUIRE(status >= 0 || (!labels->count && error->message[0]));
    AVFrame *frame = av_frame_alloc();
    for (int i = 0; frame && i < labels->count; i++)
        if (labels_get(labels, i))
            check_label(labels_get(labels, i), frame);
    av_frame_free(&frame);
    labels_free(labels);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Labels labels = {0};
    VinferError error = {0};
    const LabelFile file = {data, size, .path = "fuzz", .log = &(Log){0}};
    check(&labels, labels_parse_file(&labels, &file, &error), &error);

    char *literal = strndup((const char *)data, size);
    if (literal)
        check(&labels, labels_parse_names(&labels, literal, &error), &error);
    free(literal);
    return 0;
}
