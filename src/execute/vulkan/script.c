#include "execute/vulkan/script.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

enum {
    TABLE_ALIGNMENT = 64,
    MOST_GROUPS = 65535, /* along one axis: what every device takes */
    QUAD_COST = 256,     /* moving a quad takes about as long as so many multiply-adds */
};

int script_reserve(Script *script, size_t size, VinferError *error)
{
    const size_t start = script->size;
    const size_t end = start + (size + TABLE_ALIGNMENT - 1) / TABLE_ALIGNMENT * TABLE_ALIGNMENT;
    if (end > INT32_MAX)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "the model's weights are past the Vulkan executor's limit of 2 GiB");
    if (end > script->room) {
        uint8_t *tables = realloc(script->tables, end + end / 2);
        if (!tables)
            return OUT_OF_MEMORY(error);
        script->tables = tables;
        script->room = end + end / 2;
    }
    memset(script->tables + start, 0, end - start);
    script->size = end;
    return (int)(start / 4);
}

int script_copy(Script *script, const void *data, size_t size, VinferError *error)
{
    const int word = script_reserve(script, size, error);
    if (word >= 0)
        memcpy(script_at(script, word), data, size);
    return word;
}

static int append(Script *script, const Dispatch *dispatch, VinferError *error)
{
    if (script->count == script->capacity) {
        const int capacity = 2 * script->capacity + 8;
        Dispatch *dispatches = realloc(script->dispatches, capacity * sizeof *dispatches);
        if (!dispatches)
            return OUT_OF_MEMORY(error);
        script->dispatches = dispatches;
        script->capacity = capacity;
    }
    script->dispatches[script->count++] = *dispatch;
    return VINFER_OK;
}

int script_add(Script *script, Dispatch dispatch, const void *parameters, size_t size, double most,
               VinferError *error)
{
    TRY(dispatch.parameters = script_copy(script, parameters, size, error));
    const int rows = dispatch.groups[1];
    const double row_cost = (double)dispatch.cost / rows;
    const int band = (int)fmax(fmin(most / row_cost, MOST_GROUPS), 1);
    for (; dispatch.first_row < rows; dispatch.first_row += band, dispatch.waits = false) {
        dispatch.groups[1] = min_int(band, rows - dispatch.first_row);
        dispatch.cost = (float)(row_cost * dispatch.groups[1]);
        TRY(append(script, &dispatch, error));
    }
    return VINFER_OK;
}

Dispatch plain_dispatch(Shader shader, int kind, int width, int height, int planes)
{
    return (Dispatch){
        .variant = {shader, {[CONSTANT_KIND] = kind}},
        .groups = {divide_up(width, PLAIN_WIDTH), divide_up(height, PLAIN_HEIGHT), planes},
        .cost = (float)width * (float)height * (float)planes * QUAD_COST,
    };
}

void script_free(Script *script)
{
    free(script->dispatches);
    free(script->tables);
    *script = (Script){0};
}
