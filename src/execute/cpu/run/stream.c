#include <string.h>

#include "base/error.h"
#include "execute/cpu/run/state.h"

enum { BUNDLE_BYTES = BUNDLE * sizeof(float) };

static void *take_table(RowStream *stream, size_t count, size_t size)
{
    void *table = workspace_take(stream->workspace, count * size);
    stream->bytes += count * size + BUNDLE_BYTES;
    return table ? memset(table, 0, count * size) : NULL;
}

static void *take_buffer(RowStream *stream, size_t count, size_t size)
{
    stream->bytes += count * size + BUNDLE_BYTES;
    return workspace_take(stream->workspace, stream->is_dry ? sizeof(void *) : count * size);
}

static bool take_fixed_parts(RowStream *stream, int strip_count)
{
    const StagePlan *plan = stream->plan;
    stream->live = take_table(stream, plan->step_count, sizeof *stream->live);
    stream->made = take_table(stream, plan->step_count, sizeof *stream->made);
    stream->spare_rows = take_table(stream, plan->row_class_count, sizeof *stream->spare_rows);
    if (!stream->live || !stream->made || !stream->spare_rows)
        return false;

    ScratchSizes sizes = {0};
    int lead = 0, row_size = 0;
    for (int s = 0; s < plan->step_count; s++) {
        const RowStep *step = &plan->steps[s];
        if (!(stream->live[s].rows = take_table(stream, step->rows.size, sizeof(float *))))
            return false;
        lead = max_int(lead, step->lead);
        row_size = max_int(row_size, (int)plan->row_sizes[step->row_class]);
        for (int strip = 0; strip < strip_count; strip++)
            compute_needs(plan, stream->slices + (size_t)strip * plan->step_count, s, &sizes);
    }

    float *zeros = take_table(stream, (size_t)lead + row_size, sizeof(float));
    stream->zeros = zeros ? zeros + lead : NULL;
    stream->discarded = take_buffer(stream, row_size, sizeof(float));
    stream->natural = take_buffer(stream, sizes.natural, sizeof(float));
    stream->tiles = take_buffer(stream, sizes.tiles, sizeof(float));
    stream->taps = take_buffer(stream, sizes.taps, sizeof *stream->taps);
    stream->quantised = take_buffer(stream, sizes.taps / 2 + 1, QUANTISED_BUNDLES * BUNDLE_BYTES);
    return stream->zeros && stream->discarded && stream->natural && stream->tiles && stream->taps &&
           stream->quantised;
}

static int lead_of(const RowStream *stream, const RowStep *step)
{
    return stream->is_dry ? 0 : step->lead;
}

static float *take_row(RowStream *stream, const RowStep *step)
{
    void **spare = &stream->spare_rows[step->row_class];
    float *buffer = *spare;
    if (buffer)
        memcpy(spare, buffer, sizeof *spare);
    else
        buffer = take_buffer(stream, stream->plan->row_sizes[step->row_class], sizeof(float));
    return buffer ? buffer + lead_of(stream, step) : NULL;
}

static void release_rows_before(RowStream *stream, int index, int y)
{
    const RowStep *step = &stream->plan->steps[index];
    LiveRows *own = &stream->live[index];
    void **spare = &stream->spare_rows[step->row_class];
    for (y = min_int(y, step->rows.size); own->first < y; own->first++) {
        float **row = &own->rows[own->first];
        if (!*row)
            continue;
        memcpy(*row - lead_of(stream, step), spare, sizeof *spare);
        *spare = *row - lead_of(stream, step);
        *row = NULL;
    }
}

static void release_unwanted_rows(RowStream *stream, int index)
{
    const RowStep *step = &stream->plan->steps[index];
    int wanted = stream->live[index].next;
    for (int r = 0; r < step->reader_count; r++) {
        const int reader = step->readers[r];
        const Span rest = {stream->live[reader].next, stream->made[reader].end};
        if (span_length(rest) > 0)
            wanted =
                min_int(wanted, step_input_rows(&stream->plan->steps[reader], step, rest).begin);
    }
    release_rows_before(stream, index, wanted);
}

/* Recurses no deeper than MAX_STEPS. False when memory runs out. */
static bool make_rows_before(RowStream *stream, int index, int end)
{
    const RowStep *steps = stream->plan->steps, *step = &steps[index];
    LiveRows *own = &stream->live[index];
    while (own->next < end) {
        const Span group = {own->next, own->next + step->rows.group};
        for (int i = 0; i < step->input_count; i++)
            if (!make_rows_before(stream, step->inputs[i],
                                  step_input_rows(step, &steps[step->inputs[i]], group).end))
                return false;
        const int last = step->kind == STEP_WRITE ? 0 : min_int(group.end, step->rows.size);
        for (int y = max_int(group.begin, 0); y < last; y++) {
            own->rows[y] = take_row(stream, step);
            if (!own->rows[y])
                return false;
        }
        if (!stream->is_dry)
            compute_rows(stream, index, group.begin);
        own->next = group.end;
        for (int i = 0; i < step->input_count; i++)
            release_unwanted_rows(stream, step->inputs[i]);
    }
    return true;
}

static int make_piece(RowStream *stream, Span rows, int strip_count, VinferError *error)
{
    const StagePlan *plan = stream->plan;
    if (take_fixed_parts(stream, strip_count)) {
        plan_rows(plan, rows, stream->made);
        for (int s = 0; s < plan->step_count; s++) {
            stream->live[s].next = stream->made[s].begin;
            stream->live[s].first = max_int(stream->made[s].begin, 0);
        }
        if (make_rows_before(stream, plan->step_count - 1, rows.end))
            return VINFER_OK;
    }
    return VINFER_FAIL(
        error, VINFER_ERROR_MEMORY,
        "out of memory for the network's rows, of which the native engine keeps up to "
        "%zu MiB a thread; set tile",
        MAX_WORKSPACE_BYTES >> 20);
}

int stream_measure(StagePlan *plan, VinferError *error)
{
    Workspace workspace = {0};
    RowStream stream = {
        .plan = plan, .slices = plan->slices, .workspace = &workspace, .is_dry = true};
    const int status =
        make_piece(&stream, (Span){0, plan_output(plan)->rows.size}, plan->strip_count, error);
    workspace_free(&workspace);
    plan->thread_bytes = stream.bytes;
    return status;
}

int stream_run(const StagePlan *plan, const Piece *piece, Workspace *workspace, VinferError *error)
{
    RowStream stream = {.plan = plan,
                        .job = piece->job,
                        .frames = piece->frames,
                        .slices = piece->slices,
                        .workspace = workspace};
    workspace_reset(workspace, plan->thread_bytes);
    return make_piece(&stream, piece->rows, 1, error);
}
