/* Rows are made on demand, from the last step backwards, and their buffers are used again as soon
 * as no reader wants them: so only a few rows of each step exist at a time. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "execute/cpu/run/state.h"

enum { ALIGNMENT = RUN * sizeof(float), BLOCK_BYTES = 2 << 20 };

#define MAX_STREAM_BYTES ((size_t)1 << 30)

/* Zeroed, aligned memory that lasts as long as the stream. NULL when there is no more. */
static void *reserve(Stream *stream, size_t count, size_t size)
{
    if (count > MAX_STREAM_BYTES / size)
        return NULL;
    const size_t bytes = (count * size / ALIGNMENT + 1) * ALIGNMENT;
    if (!stream->unused || bytes > stream->unused_bytes) {
        const size_t block_bytes = ((bytes + ALIGNMENT - 1) / BLOCK_BYTES + 1) * BLOCK_BYTES;
        if (stream->total_bytes + block_bytes > MAX_STREAM_BYTES)
            return NULL;
        void **block = aligned_alloc(BLOCK_BYTES, block_bytes);
        if (!block)
            return NULL;
#ifdef MADV_HUGEPAGE
        /* Scattered small pages collide in the cache, which a strip nearly fills. */
        (void)madvise(block, block_bytes, MADV_HUGEPAGE);
#endif
        *block = stream->blocks;
        stream->blocks = block;
        stream->unused = (char *)block + ALIGNMENT;
        stream->unused_bytes = block_bytes - ALIGNMENT;
        stream->total_bytes += block_bytes;
    }
    void *memory = memset(stream->unused, 0, bytes);
    stream->unused += bytes;
    stream->unused_bytes -= bytes;
    return memory;
}

static bool reserve_fixed_parts(Stream *stream)
{
    const Plan *plan = stream->plan;
    stream->windows = reserve(stream, plan->step_count, sizeof *stream->windows);
    stream->made = reserve(stream, plan->step_count, sizeof *stream->made);
    stream->spare_rows = reserve(stream, plan->row_class_count, sizeof *stream->spare_rows);
    if (!stream->windows || !stream->made || !stream->spare_rows)
        return false;

    ScratchSizes sizes = {0};
    int lead = 0, row_size = 0;
    for (int s = 0; s < plan->step_count; s++) {
        const Step *step = &plan->steps[s];
        stream->windows[s].rows = reserve(stream, step->rows.size, sizeof(float *));
        if (!stream->windows[s].rows)
            return false;
        lead = max_int(lead, step->lead);
        row_size = max_int(row_size, (int)plan->row_sizes[step->row_class]);
        for (int strip = 0; strip < plan->strip_count; strip++)
            compute_needs(plan, plan_strip(plan, strip), s, &sizes);
    }

    float *zeros = reserve(stream, (size_t)lead + row_size, sizeof(float));
    stream->zeros = zeros ? zeros + lead : NULL;
    stream->discarded = reserve(stream, row_size, sizeof(float));
    stream->natural = reserve(stream, sizes.natural, sizeof(float));
    stream->tiles = reserve(stream, sizes.tiles, sizeof(float));
    stream->taps = reserve(stream, sizes.taps, sizeof *stream->taps);
    stream->quantised = reserve(stream, sizes.taps / 2 + 1, QUANTISED_RUNS * ALIGNMENT);
    return stream->zeros && stream->discarded && stream->natural && stream->tiles && stream->taps &&
           stream->quantised;
}

static int too_little_memory(VinferError *error)
{
    return VINFER_FAIL(
        error, VINFER_ERROR_MEMORY,
        "out of memory for the network's rows, of which the native engine keeps up to "
        "%zu MiB a thread; set tile",
        MAX_STREAM_BYTES >> 20);
}

int stream_create(Stream **stream, const Plan *plan, VinferError *error)
{
    *stream = calloc(1, sizeof **stream);
    if (!*stream)
        return OUT_OF_MEMORY(error);
    (*stream)->plan = plan;
    if (reserve_fixed_parts(*stream))
        return VINFER_OK;
    stream_free(stream);
    return too_little_memory(error);
}

void stream_free(Stream **stream)
{
    if (!*stream)
        return;
    for (void *block = (*stream)->blocks, *next; block; block = next) {
        next = *(void **)block;
        free(block);
    }
    free(*stream);
    *stream = NULL;
}

static float *take_row(Stream *stream, const Step *step)
{
    void **spare = &stream->spare_rows[step->row_class];
    float *buffer = *spare;
    if (buffer)
        memcpy(spare, buffer, sizeof *spare);
    else
        buffer = reserve(stream, stream->plan->row_sizes[step->row_class], sizeof(float));
    return buffer ? buffer + step->lead : NULL;
}

static void release_rows_before(Stream *stream, int index, int y)
{
    const Step *step = &stream->plan->steps[index];
    Window *window = &stream->windows[index];
    void **spare = &stream->spare_rows[step->row_class];
    for (y = min_int(y, step->rows.size); window->first < y; window->first++) {
        float **row = &window->rows[window->first];
        if (!*row)
            continue;
        memcpy(*row - step->lead, spare, sizeof *spare);
        *spare = *row - step->lead;
        *row = NULL;
    }
}

static void release_unwanted_rows(Stream *stream, int index)
{
    const Step *step = &stream->plan->steps[index];
    int wanted = stream->windows[index].next;
    for (int r = 0; r < step->reader_count; r++) {
        const int reader = step->readers[r];
        const Span rest = {stream->windows[reader].next, stream->made[reader].end};
        if (span_length(rest) > 0)
            wanted =
                min_int(wanted, step_input_rows(&stream->plan->steps[reader], step, rest).begin);
    }
    release_rows_before(stream, index, wanted);
}

/* Recurses no deeper than MAX_STEPS. False when memory runs out. */
static bool make_rows_before(Stream *stream, int index, int end)
{
    const Step *steps = stream->plan->steps, *step = &steps[index];
    Window *window = &stream->windows[index];
    while (window->next < end) {
        const Span group = {window->next, window->next + step->rows.group};
        for (int i = 0; i < step->input_count; i++)
            if (!make_rows_before(stream, step->inputs[i],
                                  step_input_rows(step, &steps[step->inputs[i]], group).end))
                return false;
        const int last = step->kind == STEP_WRITE ? 0 : min_int(group.end, step->rows.size);
        for (int y = max_int(group.begin, 0); y < last; y++) {
            window->rows[y] = take_row(stream, step);
            if (!window->rows[y])
                return false;
        }
        compute_rows(stream, index, group.begin);
        window->next = group.end;
        for (int i = 0; i < step->input_count; i++)
            release_unwanted_rows(stream, step->inputs[i]);
    }
    return true;
}

int stream_run(Stream *stream, const Piece *piece, VinferError *error)
{
    const Plan *plan = stream->plan;
    stream->job = piece->job;
    stream->slices = piece->slices;
    plan_rows(plan, piece->rows, stream->made);
    for (int s = 0; s < plan->step_count; s++) {
        stream->windows[s].next = stream->made[s].begin;
        stream->windows[s].first = max_int(stream->made[s].begin, 0);
    }
    const bool complete = make_rows_before(stream, plan->step_count - 1, piece->rows.end);
    for (int s = 0; s < plan->step_count; s++)
        release_rows_before(stream, s, stream->made[s].end);
    return complete ? VINFER_OK : too_little_memory(error);
}
