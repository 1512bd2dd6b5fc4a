#include "detect/labels.h"

#include <string.h>

#include <libavutil/mem.h>

#include "base/error.h"

const char *labels_get(const Labels *labels, int class_id)
{
    return class_id >= 0 && class_id < labels->count ? labels->names[class_id] : NULL;
}

int labels_set(Labels *labels, int class_id, const char *name, VinferError *error)
{
    if (class_id >= MAX_LABELS)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED, "there are more than %d classes",
                           MAX_LABELS);
    if (strnlen(name, MAX_LABEL_SIZE + 1) > MAX_LABEL_SIZE)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "the label of class %d is longer than %d bytes", class_id,
                           MAX_LABEL_SIZE);
    if (class_id >= labels->capacity) {
        const int capacity = 2 * class_id + 16;
        void *names = av_realloc_array((void *)labels->names, capacity, sizeof name);
        if (!names)
            return OUT_OF_MEMORY(error);
        labels->names = (const char **)names;
        labels->capacity = capacity;
    }
    while (labels->count <= class_id)
        labels->names[labels->count++] = NULL;
    labels->names[class_id] = *name ? name : NULL;
    return VINFER_OK;
}

void labels_suit_classes(Labels *labels, int class_count)
{
    if (class_count > 0 && labels->count == class_count + 1 && !labels->names[0])
        memmove((void *)labels->names, labels->names + 1, --labels->count * sizeof *labels->names);
}

void labels_free(Labels *labels)
{
    av_free(labels->text);
    av_free((void *)labels->names);
    *labels = (Labels){0};
}
