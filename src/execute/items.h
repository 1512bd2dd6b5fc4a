/* Divides the outputs of a batch among its inputs, so that a filter sees each result as if it
 * had run alone. Most outputs are simply sliced along their first dimension; SSD's rows are
 * sorted by the picture that they name. Each context has its own. */
#pragma once

#include <stdbool.h>

#include <vinfer/module.h>

typedef struct Buffer {
    void *data;
    size_t capacity;
} Buffer;

/* Aligned for any vector. The content is lost when it grows. */
int buffer_reserve(Buffer *buffer, size_t size, VinferError *error);

typedef struct Items {
    int output_count; /* set by the owner */
    int capacity;
    VinferTensor *tensors; /* [item][output] */
    Buffer *copies;        /* one for each tensor */
} Items;

int items_reserve(Items *items, int count, VinferError *error);
void items_free(Items *items);

/* Whether it is shaped like SSD's rows of image, class, score and box, which mix the batch. */
bool holds_detection_rows(const VinferTensor *output);

/* Whether each input's part of the outputs of `batch` inputs can be told. */
bool items_can_divide(const Items *items, const VinferTensor *outputs, int batch);

/* Makes items `first` to `first + count - 1` the first `count` parts of those outputs. Unless
 * `copy` is set, they may point into the outputs. */
int items_divide(Items *items, int first, int count, const VinferTensor *outputs, int batch,
                 bool copy, VinferError *error);
