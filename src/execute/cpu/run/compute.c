/* Each kind of step, as calls to the kernels. */
#include <string.h>

#include "execute/cpu/run/sample.h"
#include "execute/cpu/run/state.h"

/* One step at one row of the current strip. */
typedef struct RowWork {
    const RowStream *stream;
    const Kernels *kernels;
    const RowStep *step;
    const Slice *slice;
    int bundles, y;
    float *const *rows;
} RowWork;

/* One of its inputs. */
typedef struct Operand {
    const RowStep *step;
    float *const *rows;
    int shift; /* the column of this input at which the step's column 0 starts */
} Operand;

static Operand operand(const RowWork *work, int input)
{
    const int index = work->step->inputs[input];
    const int start = mapping_inputs(&work->step->columns, work->slice->made).begin;
    return (Operand){&work->stream->plan->steps[index], work->stream->live[index].rows,
                     start - work->stream->slices[index].made.begin};
}

static float *operand_row(const RowWork *work, const Operand *input, int y)
{
    y = fold_position(y, input->step->rows.size, input->step->border);
    return y < 0 ? work->stream->zeros : input->rows[y];
}

static ChannelsIn operand_phase(const Operand *input, const float *row, int column)
{
    return (ChannelsIn){row + column_offset(input->step, input->shift + column),
                        input->step->channel_stride};
}

static ChannelsOut own_phase(const RowWork *work, float *row, int phase)
{
    return (ChannelsOut){row + phase * work->step->phase_stride, work->step->channel_stride};
}

static void activate_in_place(const RowWork *work, ChannelsOut target, int bundles)
{
    const RowStep *step = work->step;
    work->kernels->activate(target, (ChannelsIn){target.data, target.stride}, step->channels,
                            bundles, step->activation, step->rough);
}

/* ---- Convolution ---- */

/* The step's activation from channel `first` on, if the kernels can apply it themselves. */
static Finish finish_of(const RowStep *step, int first)
{
    Finish finish = {.function = FUNCTION_NONE, .packing = step->packing};
    if (activation_is_plain(step->activation, FUNCTION_TANH) && step->rough)
        finish.function = FUNCTION_TANH;
    if (activation_is_plain(step->activation, FUNCTION_PRELU)) {
        finish.function = FUNCTION_PRELU;
        finish.slopes = step->activation->slopes + first;
    }
    if (step->clip) {
        finish.function = FUNCTION_CLIP;
        finish.low = step->clip->low;
        finish.high = step->clip->high;
    }
    return finish;
}

static bool activates_afterwards(const RowStep *step)
{
    return step->activation && finish_of(step, 0).function == FUNCTION_NONE;
}

static void point_at_taps(const RowWork *work, const Operand *input, int group, int phase)
{
    const RowStep *step = work->step;
    const Conv *conv = &step->node->conv;
    const int depth = step->matrices->depth, area = conv->kernel_height * conv->kernel_width;
    const ptrdiff_t stride = input->step->channel_stride;
    const float **taps = work->stream->taps;
    const float **first = step->taps ? taps + depth : taps; /* the first channel's, by position */
    for (int i = 0; i < conv->kernel_height; i++) {
        const float *row =
            operand_row(work, input, work->y - step->rows.before + i * conv->dilation_y);
        row += group * (input->step->channels / conv->groups) * stride;
        for (int j = 0; j < conv->kernel_width; j++)
            first[i * conv->kernel_width + j] =
                operand_phase(input, row, phase + j * conv->dilation_x).data;
    }
    if (step->taps)
        for (int k = 0; k < depth; k++)
            taps[k] = first[step->taps[k].position] + step->taps[k].channel * stride;
    else
        for (int k = area; k < depth; k++)
            taps[k] = taps[k - area] + stride;
}

static void convolve_directly(const RowWork *work)
{
    const RowStep *step = work->step;
    const Operand input = operand(work, 0);
    for (int phase = 0; phase < PHASES; phase++) {
        const ChannelsOut target = own_phase(work, work->rows[work->y], phase);
        for (int group = 0; group < step->group_count; group++) {
            const Matrices *matrices = &step->matrices[group];
            point_at_taps(work, &input, group, phase);
            work->kernels->multiply[matrices->form](&(Product){
                .matrices = matrices,
                .rows = work->stream->taps,
                .to = {target.data + group * matrices->outputs * target.stride, target.stride},
                .finish = finish_of(step, group * matrices->outputs),
                .bundles = work->bundles,
                .scratch = work->stream->quantised});
        }
        if (activates_afterwards(step))
            activate_in_place(work, target, work->bundles);
    }
}

static void convolve_block(const RowWork *work, const TileWindow *from, const TileWindow *to,
                           int group, int bundles)
{
    const Kernels *kernels = work->kernels;
    const Matrices *matrices = &work->step->matrices[group];
    const bool is_packed = matrices->form == FORM_PACKED;
    const TileProduct product = {
        .matrices = matrices,
        .to = {work->stream->tiles, matrices->outputs, bundles},
        .from = {work->stream->tiles + BUNDLE, matrices->depth / (is_packed ? 2 : 1), bundles},
        .scratch = work->stream->quantised};
    const Finish finish = finish_of(work->step, group * matrices->outputs);

    (is_packed ? kernels->enter_packed : kernels->enter_tiles)(&product.from, from);
    kernels->multiply_tiles[matrices->form](&product);
    if (is_packed)
        kernels->leave_sums(to, &product.to, matrices, finish);
    else
        kernels->leave_tiles(to, &product.to, finish);
}

static void convolve_tiles(const RowWork *work)
{
    const RowStep *step = work->step;
    const Operand input = operand(work, 0);

    TileWindow from = {.stride = input.step->channel_stride}, to = {.stride = step->channel_stride};
    const Span range = step_input_range(step);
    for (int i = 0; i < TILE_INPUT; i++) {
        const int y = work->y - step->rows.before + i;
        from.rows[i] =
            y >= range.begin && y < range.end ? operand_row(work, &input, y) : work->stream->zeros;
    }
    for (int i = 0; i < TILE; i++) {
        const int y = work->y + i;
        to.rows[i] = y >= 0 && y < step->rows.size ? work->rows[y] : work->stream->discarded;
    }

    for (int done = 0, most = work->kernels->block_bundles; done < work->bundles;) {
        const int bundles = divide_up(work->bundles - done, divide_up(work->bundles - done, most));
        for (int group = step->group_count - 1; group >= 0;
             group--) { /* so that `to` ends at channel 0 */
            const Matrices *matrices = &step->matrices[group];
            for (int j = 0; j < TILE_INPUT; j++) {
                from.columns[j] = column_offset(input.step, input.shift + j) + done * BUNDLE +
                                  group * matrices->depth * from.stride;
                to.columns[j] =
                    column_offset(step, j) + done * BUNDLE + group * matrices->outputs * to.stride;
            }
            convolve_block(work, &from, &to, group, bundles);
        }
        for (int pixel = 0; activates_afterwards(step) && pixel < TILE * TILE; pixel++)
            activate_in_place(
                work, (ChannelsOut){to.rows[pixel / TILE] + to.columns[pixel % TILE], to.stride},
                bundles);
        done += bundles;
    }
}

/* ---- Pointwise steps ---- */

static const Activation identity = {.function = FUNCTION_NONE};

static void apply(const RowWork *work, const Activation *activation)
{
    const RowStep *step = work->step;
    const Operand input = operand(work, 0);
    const float *row = operand_row(work, &input, work->y - step->rows.before);
    for (int phase = 0; phase < PHASES; phase++)
        work->kernels->activate(own_phase(work, work->rows[work->y], phase),
                                operand_phase(&input, row, phase), step->channels, work->bundles,
                                activation, step->rough);
}

static void activate(const RowWork *work)
{
    apply(work, work->step->activation ? work->step->activation : &identity);
}

static void make_bytes(const RowWork *work)
{
    const RowStep *step = work->step;
    const Operand input = operand(work, 0);
    const float *row = operand_row(work, &input, work->y - step->rows.before);
    for (int phase = 0; phase < PHASES; phase++)
        work->kernels->make_bytes(own_phase(work, work->rows[work->y], phase),
                                  operand_phase(&input, row, phase), step->channels, work->bundles,
                                  step->bytes);
}

static StoredPicture stored(const RowWork *work, int index)
{
    const StagePlan *plan = work->stream->plan;
    const Storage *place = &plan->storage[index];
    const Node *owner = &plan->graph->nodes[place->owner], *node = &plan->graph->nodes[index];
    float *start = owner->op == OP_CONSTANT ? owner->values : work->stream->frames;
    return (StoredPicture){start + place->offset, place->row_stride, node->channels, node->height,
                           node->width};
}

static void modulate(const RowWork *work)
{
    float *pixel = stored(work, work->step->pixel).data;
    apply(work, work->step->node->binary == BINARY_ADD ? &(Activation){.bias = pixel}
                                                       : &(Activation){.scale = pixel});
}

static void combine(const RowWork *work)
{
    const Operand left = operand(work, 0), right = operand(work, 1);
    for (int phase = 0; phase < PHASES; phase++)
        work->kernels->combine(own_phase(work, work->rows[work->y], phase),
                               operand_phase(&left, left.rows[work->y], phase),
                               operand_phase(&right, right.rows[work->y], phase),
                               work->step->channels, work->bundles, work->step->node->binary);
}

static void select_channels(const RowWork *work)
{
    const int channels = work->step->channels;
    const ChannelSource *sources = work->step->node->sources;
    for (int first = 0, count; first < channels; first += count) {
        /* Channels that step evenly through one input, if only on the spot, take one copy. */
        const ChannelSource *source = &sources[first];
        const int pace = first + 1 < channels ? source[1].channel - source->channel : 0;
        for (count = 1; first + count < channels && source[count].input == source->input &&
                        source[count].channel == source->channel + count * pace;)
            count++;

        const Operand input = operand(work, source->input);
        for (int phase = 0; phase < PHASES; phase++) {
            const ChannelsOut to = own_phase(work, work->rows[work->y], phase);
            const ChannelsIn from = operand_phase(&input, input.rows[work->y], phase);
            work->kernels->activate(
                (ChannelsOut){to.data + first * to.stride, to.stride},
                (ChannelsIn){from.data + source->channel * from.stride, pace * from.stride}, count,
                work->bundles, &identity, false);
        }
    }
}

/* ---- Steps that go through the natural order ---- */

/* Room for one channel, with whole bundles at any offset. */
static int natural_stride(const RowStep *step, const Slice *slice)
{
    return (bundles_of(slice->made) + step->columns.up + 1) * BUNDLE_COLUMNS * step->columns.down;
}

/* Interleaves `block` channels of `row`, from `channel` on, into one that is `block` times as wide.
 */
static void gather(const RowWork *work, float *to, const Operand *input, const float *row,
                   int channel, int block)
{
    const int bundles = bundles_of(mapping_inputs(&work->step->columns, work->slice->made));
    for (int first = 0; first < PHASES * block; first += PHASES) {
        const float *from[PHASES];
        for (int s = 0; s < PHASES; s++) {
            const ChannelsIn source = operand_phase(input, row, (first + s) / block);
            from[s] = source.data + (channel + (first + s) % block) * source.stride;
        }
        work->kernels->interleave(to + first, PHASES * block, from, bundles);
    }
}

/* The inverse, into the step's own row. */
static void scatter(const RowWork *work, const float *from, int channel, int block)
{
    for (int first = 0; first < PHASES * block; first += PHASES) {
        float *to[PHASES];
        for (int s = 0; s < PHASES; s++) {
            const ChannelsOut target = own_phase(work, work->rows[work->y], (first + s) / block);
            to[s] = target.data + (channel + (first + s) % block) * target.stride;
        }
        work->kernels->deinterleave(to, from + first, PHASES * block, work->bundles);
    }
}

static void scatter_channels(const RowWork *work, const float *from, ptrdiff_t stride)
{
    for (int c = 0; c < work->step->channels; c++)
        scatter(work, from + c * stride, c, 1);
}

static void read_input(const RowWork *work)
{
    const RowJob *job = work->stream->job;
    const int stride = natural_stride(work->step, work->slice);
    job->read(job->opaque, work->step->node->port, work->slice->made.begin, work->y,
              span_length(work->slice->made), work->stream->natural, stride);
    scatter_channels(work, work->stream->natural, stride);
}

static void sample(const RowWork *work)
{
    const Node *node = work->step->node;
    const int stride = natural_stride(work->step, work->slice);
    StoredPicture inputs[2] = {stored(work, work->step->kind == STEP_LOAD
                                                ? (int)(node - work->stream->plan->graph->nodes)
                                                : node->inputs[0])};
    if (work->step->kind == STEP_SAMPLE && node->input_count > 1)
        inputs[1] = stored(work, node->inputs[1]);
    const SampledRow row = {work->y, work->slice->made, work->stream->natural, stride,
                            work->stream->natural + (ptrdiff_t)node->channels * stride};
    if (work->step->kind == STEP_LOAD)
        sample_repeating(inputs, &row);
    else
        sample_row(node, inputs, &row);
    scatter_channels(work, row.values, stride);
}

static void load(const RowWork *work)
{
    const StagePlan *plan = work->stream->plan;
    const int index = (int)(work->step->node - plan->graph->nodes);
    const StoredPicture picture = stored(work, index);
    if (plan->graph->nodes[plan->storage[index].owner].op == OP_CONSTANT)
        sample(work); /* its values have no room for whole bundles after their end */
    else
        scatter_channels(work, stored_row(&picture, 0, work->y) + work->slice->made.begin,
                         picture.width);
}

static void write_result(const RowWork *work, const float *values, int stride)
{
    const StagePlan *plan = work->stream->plan;
    const RowJob *job = work->stream->job;
    const Span columns = work->slice->made;
    if (plan->port >= 0) {
        job->write(job->opaque, plan->port, columns.begin, work->y, span_length(columns), values,
                   stride);
        return;
    }
    const StoredPicture picture = stored(work, plan->result);
    for (int c = 0; c < picture.channels; c++)
        memcpy(stored_row(&picture, c, work->y) + columns.begin, values + (ptrdiff_t)c * stride,
               span_length(columns) * sizeof *values);
}

static void depth_to_space(const RowWork *work)
{
    const Operand input = operand(work, 0);
    const Span columns = work->slice->made;
    const int block = work->step->columns.up, stride = natural_stride(work->step, work->slice);
    const float *start = work->stream->natural + columns.begin % block;
    for (int c = 0; c < work->step->channels; c++)
        gather(work, work->stream->natural + (ptrdiff_t)c * stride, &input,
               input.rows[work->y / block], (c * block + work->y % block) * block, block);

    if (work->step->kind == STEP_WRITE)
        write_result(work, start, stride);
    else
        scatter_channels(work, start, stride);
}

static void space_to_depth(const RowWork *work)
{
    const Operand input = operand(work, 0);
    const int block = work->step->columns.down;
    for (int c = 0; c < input.step->channels; c++) {
        for (int i = 0; i < block; i++) {
            gather(work, work->stream->natural, &input, input.rows[work->y * block + i], c, 1);
            scatter(work, work->stream->natural, (c * block + i) * block, block);
        }
    }
}

/* ---- Edges ---- */

static void fill_columns(const RowWork *work, Span columns, bool folded)
{
    const RowStep *step = work->step;
    const int origin = work->slice->made.begin, channels = stored_channels(step);
    const ptrdiff_t stride = step->channel_stride;
    const Span rows = {max_int(work->y, 0), min_int(work->y + step->rows.group, step->rows.size)};
    for (int x = columns.begin; x < columns.end; x++) {
        const int source = folded ? fold_position(x, step->columns.size, step->border) : -1;
        for (int y = rows.begin; y < rows.end; y++) {
            float *to = work->rows[y] + column_offset(step, x - origin);
            const float *from = source < 0 ? work->stream->zeros
                                           : work->rows[y] + column_offset(step, source - origin);
            const ptrdiff_t from_stride = source < 0 ? 0 : stride;
            for (int c = 0; c < channels; c++)
                memcpy(to + c * stride, from + c * from_stride, sizeof *to);
        }
    }
}

/* Every input of a Winograd tile sways the rounding of all its pixels, so the unused end of the
 * last tile must not hold whatever was there before. */
static void fill_edges(const RowWork *work)
{
    const Span read = work->slice->read;
    fill_columns(work, (Span){read.begin, min_int(read.end, 0)}, true);
    fill_columns(work, (Span){max_int(read.begin, work->step->columns.size), read.end}, true);
    fill_columns(work, (Span){read.end, work->slice->tiles_end}, false);
}

void compute_rows(const RowStream *stream, int index, int y)
{
    static void (*const kinds[])(const RowWork *) = {
        [STEP_READ] = read_input,
        [STEP_LOAD] = load,
        [STEP_SAMPLE] = sample,
        [STEP_MODULATE] = modulate,
        [STEP_DIRECT] = convolve_directly,
        [STEP_WINOGRAD] = convolve_tiles,
        [STEP_ACTIVATE] = activate,
        [STEP_MAKE_BYTES] = make_bytes,
        [STEP_COMBINE] = combine,
        [STEP_SELECT] = select_channels,
        [STEP_DEPTH_TO_SPACE] = depth_to_space,
        [STEP_SPACE_TO_DEPTH] = space_to_depth,
        [STEP_WRITE] = depth_to_space,
    };
    const Slice *slice = &stream->slices[index];
    const RowWork work = {stream,
                          stream->plan->kernels,
                          &stream->plan->steps[index],
                          slice,
                          bundles_of(slice->made),
                          y,
                          stream->live[index].rows};
    kinds[work.step->kind](&work);
    fill_edges(&work);
}

static void raise_to(size_t *size, size_t least)
{
    *size = *size > least ? *size : least;
}

void compute_needs(const StagePlan *plan, const Slice *slices, int index, ScratchSizes *sizes)
{
    const RowStep *step = &plan->steps[index];
    if (step_convolves(step)) {
        const Conv *conv = &step->node->conv;
        const size_t inputs = plan->steps[step->inputs[0]].channels / conv->groups;
        /* Inputs may be rounded up to quads, and point_at_taps needs the room of one more. */
        raise_to(&sizes->taps, (inputs + 4) * conv->kernel_height * conv->kernel_width);
    }
    if (step->kind == STEP_WINOGRAD)
        raise_to(&sizes->tiles, max_int(step->channels, plan->steps[step->inputs[0]].channels) /
                                    step->node->conv.groups * (size_t)plan->kernels->block_bundles *
                                    TILE_STRIDE);
    if (step->kind == STEP_READ || step->kind == STEP_DEPTH_TO_SPACE || step->kind == STEP_WRITE)
        raise_to(&sizes->natural, (size_t)step->channels * natural_stride(step, &slices[index]));
    if (step->kind == STEP_LOAD || step->kind == STEP_SAMPLE) {
        const int from =
            step->kind == STEP_SAMPLE ? plan->graph->nodes[step->node->inputs[0]].width : 0;
        const int stride = natural_stride(step, &slices[index]);
        raise_to(&sizes->natural, (size_t)step->channels * stride + sample_scratch(stride, from));
    }
    if (step->kind == STEP_SPACE_TO_DEPTH)
        raise_to(&sizes->natural, natural_stride(step, &slices[index]));
}
