#include "execute/cpu/run/pieces.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"

static Span band_rows(const Bands *bands, const StagePlan *plan, Span indices)
{
    return (Span){indices.begin * bands->height,
                  min_int(indices.end * bands->height, plan_output(plan)->rows.size)};
}

/* A piece must first make the rows above and below it that its own depend on. Gives the cost of
 * that, counted in output rows. */
static int extra_rows(const StagePlan *plan, Span rows, Span *made)
{
    plan_rows(plan, rows, made);
    double part = 0, whole = 0;
    for (int s = 0; s < plan->step_count; s++) {
        const RowStep *step = &plan->steps[s];
        const double row_cost = step_cost(plan, step) * step->columns.size;
        part += row_cost * span_length(made[s]);
        whole += row_cost * step->rows.size;
    }
    return max_int((int)(part / whole * plan_output(plan)->rows.size) - span_length(rows), 1);
}

int bands_measure(Bands *bands, const StagePlan *plan, VinferError *error)
{
    const int height = plan_output(plan)->rows.size;
    bands->height = CHANGE_BLOCK * divide_up(height, plan->steps[0].rows.size);
    bands->count = divide_up(height, bands->height);
    bands->inputs = calloc(bands->count, sizeof *bands->inputs);
    Span *made = calloc(plan->step_count, sizeof *made);
    if (!bands->inputs || !made) {
        free(made);
        return OUT_OF_MEMORY(error);
    }
    for (int band = 0; band < bands->count; band++) {
        plan_rows(plan, band_rows(bands, plan, (Span){band, band + 1}), made);
        bands->inputs[band] = made[0];
    }
    const int middle = bands->count / 2;
    bands->start_cost = extra_rows(plan, band_rows(bands, plan, (Span){middle, middle + 1}), made);
    free(made);
    return VINFER_OK;
}

static int append(Pieces *pieces, Piece piece, VinferError *error)
{
    if (pieces->count == pieces->capacity) {
        const int capacity = pieces->capacity * 2 + 16;
        Piece *items = realloc(pieces->items, capacity * sizeof *items);
        if (!items)
            return OUT_OF_MEMORY(error);
        pieces->items = items;
        pieces->capacity = capacity;
    }
    pieces->items[pieces->count++] = piece;
    return VINFER_OK;
}

static bool has_changed(const RowJob *job, int width, Span columns, Span rows)
{
    if (!job->changed)
        return true;
    const int stride = divide_up(width, CHANGE_BLOCK);
    for (int y = rows.begin / CHANGE_BLOCK; y < divide_up(rows.end, CHANGE_BLOCK); y++)
        for (int x = columns.begin / CHANGE_BLOCK; x < divide_up(columns.end, CHANGE_BLOCK); x++)
            if (job->changed[(size_t)y * stride + x])
                return true;
    return false;
}

static int add_strip(Pieces *pieces, const StagePlan *plan, const Bands *bands, const RowJob *job,
                     int strip, VinferError *error)
{
    const Slice *slices = plan_strip(plan, strip);
    const int first = pieces->count;
    for (int band = 0; band < bands->count; band++) {
        if (!has_changed(job, plan->steps[0].columns.size, slices[0].made, bands->inputs[band]))
            continue;
        const Span rows = band_rows(bands, plan, (Span){band, band + 1});
        Piece *last = pieces->count > first ? &pieces->items[pieces->count - 1] : NULL;
        if (last && rows.begin - last->rows.end <= bands->start_cost)
            last->rows.end = rows.end;
        else
            TRY(append(pieces, (Piece){job, NULL, slices, rows}, error));
    }

    const Span columns = slices[plan->step_count - 1].made;
    for (int i = first, y = 0; i <= pieces->count; i++) {
        const int end =
            i < pieces->count ? pieces->items[i].rows.begin : plan_output(plan)->rows.size;
        if (end > y)
            job->keep(job->opaque, columns.begin, y, span_length(columns), end - y);
        y = i < pieces->count ? pieces->items[i].rows.end : end;
    }
    return VINFER_OK;
}

int pieces_add_stage(Pieces *pieces, const StagePlan *plan, const RowJob *job, float *frames,
                     VinferError *error)
{
    for (int strip = 0; strip < plan->strip_count; strip++)
        TRY(append(pieces,
                   (Piece){job, frames, plan_strip(plan, strip), {0, plan_output(plan)->rows.size}},
                   error));
    return VINFER_OK;
}

int pieces_add_job(Pieces *pieces, const StagePlan *plan, const Bands *bands, const RowJob *job,
                   VinferError *error)
{
    for (int strip = 0; strip < plan->strip_count; strip++)
        TRY(add_strip(pieces, plan, bands, job, strip, error));
    return VINFER_OK;
}

static int best_part_count(const Pieces *pieces, const Bands *bands, int threads)
{
    double rows = 0;
    for (int i = 0; i < pieces->count; i++)
        rows += span_length(pieces->items[i].rows);
    int best = 1;
    double best_time = INFINITY;
    for (int parts = 1; parts <= threads; parts++) {
        const double time = divide_up(pieces->count * parts, threads) *
                            (rows / pieces->count / parts + bands->start_cost);
        if (time < best_time) {
            best_time = time;
            best = parts;
        }
    }
    return best;
}

int pieces_spread(Pieces *pieces, const Bands *bands, int threads, VinferError *error)
{
    const int count = pieces->count;
    const int parts = count ? best_part_count(pieces, bands, threads) : 1;
    for (int i = 0; i < count; i++) {
        const Piece whole = pieces->items[i];
        const int height = max_int(divide_up(span_length(whole.rows), parts), bands->height);
        pieces->items[i].rows.end = min_int(whole.rows.begin + height, whole.rows.end);
        for (int y = whole.rows.begin + height; y < whole.rows.end; y += height)
            TRY(append(pieces,
                       (Piece){whole.job,
                               whole.frames,
                               whole.slices,
                               {y, min_int(y + height, whole.rows.end)}},
                       error));
    }
    return VINFER_OK;
}
