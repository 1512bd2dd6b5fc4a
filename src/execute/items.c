#include "execute/items.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/tensor.h"

enum { ALIGNMENT = 64, ROW_FIELDS = 7 };

int buffer_reserve(Buffer *buffer, size_t size, VinferError *error)
{
    if (buffer->data && size <= buffer->capacity)
        return VINFER_OK;
    free(buffer->data);
    buffer->capacity = (size / ALIGNMENT + 1) * ALIGNMENT;
    buffer->data = aligned_alloc(ALIGNMENT, buffer->capacity);
    return buffer->data ? VINFER_OK : OUT_OF_MEMORY(error);
}

int items_reserve(Items *items, int count, VinferError *error)
{
    if (count <= items->capacity)
        return VINFER_OK;
    items_free(items);
    items->tensors = calloc((size_t)count * items->output_count, sizeof *items->tensors);
    items->copies = calloc((size_t)count * items->output_count, sizeof *items->copies);
    if (!items->tensors || !items->copies)
        return OUT_OF_MEMORY(error);
    items->capacity = count;
    return VINFER_OK;
}

void items_free(Items *items)
{
    for (int i = 0; i < items->capacity * items->output_count; i++)
        free(items->copies[i].data);
    free(items->tensors);
    free(items->copies);
    *items = (Items){.output_count = items->output_count};
}

bool holds_detection_rows(const VinferTensor *output)
{
    return output->rank == 4 && output->shape[0] == 1 && output->shape[1] == 1 &&
           output->shape[3] == ROW_FIELDS;
}

bool items_can_divide(const Items *items, const VinferTensor *outputs, int batch)
{
    for (int i = 0; i < items->output_count && batch > 1; i++)
        if (!holds_detection_rows(&outputs[i]) &&
            (outputs[i].rank < 1 || outputs[i].shape[0] != batch))
            return false;
    return true;
}

/* Gathers one image's rows, as image 0, and ends them with image -1 if there is room. */
static int gather_rows(VinferTensor *item, Buffer *copy, const VinferTensor *output, int image,
                       int batch, VinferError *error)
{
    const size_t row_bytes = ROW_FIELDS * type_size(output->type);
    const int64_t rows = output->shape[2];
    int64_t found = 0, end = 0;
    float owner;
    for (; end < rows; end++) {
        elements_to_float(&owner, (char *)output->data + end * row_bytes, output->type, 1);
        if (owner < 0)
            break;
        found += owner == (float)image;
    }
    item->shape[2] = found > rows / batch ? found : rows / batch;
    TRY(buffer_reserve(copy, tensor_bytes(item), error));
    item->data = memset(copy->data, 0, tensor_bytes(item));

    char *to = item->data;
    for (int64_t row = 0; row < end; row++) {
        const char *from = (char *)output->data + row * row_bytes;
        elements_to_float(&owner, from, output->type, 1);
        if (owner != (float)image)
            continue;
        elements_from_float(memcpy(to, from, row_bytes), output->type, &(float){0}, 1);
        to += row_bytes;
    }
    if (found < item->shape[2])
        elements_from_float(to, output->type, &(float){-1}, 1);
    return VINFER_OK;
}

static int take_part(VinferTensor *item, Buffer *storage, const VinferTensor *output, int index,
                     int batch, bool copy, VinferError *error)
{
    *item = *output;
    if (batch > 1 && holds_detection_rows(output))
        return gather_rows(item, storage, output, index, batch, error);
    if (batch > 1)
        item->shape[0] = 1;
    const size_t size = tensor_bytes(item);
    if (!size)
        return VINFER_OK;
    item->data = (char *)output->data + index * size;
    if (copy) {
        TRY(buffer_reserve(storage, size, error));
        item->data = memcpy(storage->data, item->data, size);
    }
    return VINFER_OK;
}

int items_divide(Items *items, int first, int count, const VinferTensor *outputs, int batch,
                 bool copy, VinferError *error)
{
    for (int index = 0; index < count; index++)
        for (int i = 0; i < items->output_count; i++) {
            const int at = (first + index) * items->output_count + i;
            TRY(take_part(&items->tensors[at], &items->copies[at], &outputs[i], index, batch, copy,
                          error));
        }
    return VINFER_OK;
}
