/* Operators that take tensors apart and join them. */
#include "model/lower/step.h"

#define FAR_END INT32_MAX

static int64_t clamp_index(int64_t index, int64_t size, int64_t low, int64_t high)
{
    index += index < 0 ? size : 0;
    return index > high ? high : index < low ? low : index;
}

/* As start:stop:stride in Python. */
static int slice_between(Step *step, Value *value, int dimension, int64_t start, int64_t stop,
                         int64_t stride)
{
    if (!stride)
        return STEP_FAIL(step, INVALID, "it has a step of 0");
    const int64_t size = value_size(value, dimension), low = stride < 0 ? -1 : 0;
    start = clamp_index(start, size, low, size + low);
    stop = clamp_index(stop, size, low, size + low);
    const int64_t count = (stop - start + stride + (stride < 0 ? 1 : -1)) / stride;
    return value_slice(step->builder, value, dimension, start, count > 0 ? count : 0, stride);
}

static int take_index(Step *step, Value *value, int dimension, int64_t index)
{
    const int64_t size = value_size(value, dimension);
    if (index < -size || index >= size)
        return STEP_FAIL(step, INVALID, "the index %lld is outside a tensor of shape %s",
                         (long long)index, shape_text(&value->view.shape).text);
    return value_slice(step->builder, value, dimension, index < 0 ? index + size : index, 1, 1);
}

static int lower_slice(Step *step)
{
    Numbers starts, stops, axes, strides;
    TRY(step_numbers(step, "starts", 1, &starts));
    TRY(step_numbers(step, "ends", 2, &stops));
    TRY(step_numbers(step, "axes", step_is_onnx(step) ? 3 : 4, &axes));
    TRY(step_numbers(step, NULL, step_is_onnx(step) ? 4 : 3, &strides));
    if (starts.count != stops.count || starts.count > VINFER_MAX_RANK)
        return STEP_FAIL(step, INVALID, "its starts and ends do not fit");
    for (int i = 0; i < starts.count; i++) {
        int dimension;
        TRY(to_dimension(step, (double)number_at(&axes, i, i), value_rank(step->outputs),
                         &dimension));
        const int64_t start = number_at(&starts, i, 0);
        int64_t stop = number_at(&stops, i, 0);
        if (step_is_tensorflow(step)) /* it gives sizes */
            stop = stop < 0 ? FAR_END : start + stop;
        TRY(slice_between(step, step->outputs, dimension, start, stop, number_at(&strides, i, 1)));
    }
    return VINFER_OK;
}

/* TensorFlow gives a mask as bits, and OpenVINO as a list. */
static unsigned read_mask(const Step *step, const char *name)
{
    const Attribute *list = source_attribute(step->source, name);
    if (step_is_tensorflow(step))
        return (unsigned)to_integer(source_number(step->source, name, 0));
    unsigned mask = 0;
    for (int i = 0; list && i < list->count && i < 32; i++)
        mask |= (unsigned)(list->numbers[i] != 0) << i;
    return mask;
}

static int lower_strided_slice(Step *step)
{
    Value *value = step->outputs;
    Numbers starts, stops, strides;
    TRY(step_numbers(step, NULL, 1, &starts));
    TRY(step_numbers(step, NULL, 2, &stops));
    TRY(step_numbers(step, NULL, 3, &strides));
    if (starts.count != stops.count || starts.count > 2 * VINFER_MAX_RANK)
        return STEP_FAIL(step, INVALID, "its starts and ends do not fit");
    const unsigned no_start = read_mask(step, "begin_mask"), no_stop = read_mask(step, "end_mask");
    const unsigned ellipsis = read_mask(step, "ellipsis_mask");
    const unsigned new_axis = read_mask(step, "new_axis_mask") & ~ellipsis;
    const unsigned shrink = read_mask(step, "shrink_axis_mask");

    for (int i = 0, dimension = 0; i < starts.count; i++) {
        const int64_t stride = number_at(&strides, i, 1), far = stride < 0 ? -FAR_END : FAR_END;
        if (ellipsis >> i & 1) {
            int end = value_rank(value);
            for (int later = i + 1; later < starts.count; later++)
                end -= !(new_axis >> later & 1);
            dimension = end > dimension ? end : dimension;
        } else if (new_axis >> i & 1) {
            TRY(insert_dimensions(step, value, 1u << dimension++));
        } else if (dimension >= value_rank(value)) {
            return STEP_FAIL(step, INVALID, "it has more indices than the tensor has dimensions");
        } else if (shrink >> i & 1) {
            const bool is_first = no_start >> i & 1 && step_is_openvino(step);
            TRY(take_index(step, value, dimension, is_first ? 0 : number_at(&starts, i, 0)));
            TRY(remove_dimensions(step, value, 1u << dimension));
        } else {
            TRY(slice_between(step, value, dimension++,
                              no_start >> i & 1 ? -far : number_at(&starts, i, 0),
                              no_stop >> i & 1 ? far : number_at(&stops, i, 0), stride));
        }
    }
    return VINFER_OK;
}

static int lower_reverse(Step *step)
{
    Numbers axes;
    unsigned set;
    TRY(step_numbers(step, NULL, 1, &axes));
    TRY(step_dimension_set(step, &axes, value_rank(step->outputs), &set));
    for (int d = 0; d < value_rank(step->outputs); d++)
        if (set >> d & 1)
            TRY(slice_between(step, step->outputs, d, FAR_END, -FAR_END, -1));
    return VINFER_OK;
}

static int lower_gather(Step *step)
{
    if (step_flag(step, "batch_dims", false))
        return step_refuse(step, "batch_dims");
    const Value *input = step->inputs[0];
    const Shape *index_shape = &step->inputs[1]->view.shape;
    int dimension = 0;
    Numbers indices;
    TRY(step_dimension(step, "axis", 2, value_rank(input), &dimension));
    TRY(step_numbers(step, NULL, 1, &indices));
    if (indices.count > MAX_GRAPH_CHANNELS ||
        value_rank(input) + index_shape->rank > VINFER_MAX_RANK + 1)
        return builder_past_limit(step->builder, MAX_GRAPH_CHANNELS, "indices");

    if (indices.count > 1) {
        Value *parts;
        ARENA_NEW(step->builder->arena, parts, indices.count);
        for (int i = 0; i < indices.count; i++) {
            parts[i] = *input;
            TRY(take_index(step, &parts[i], dimension, number_at(&indices, i, 0)));
        }
        TRY(value_concat(step->builder, step->outputs, parts, indices.count, dimension));
    } else if (indices.count) {
        TRY(take_index(step, step->outputs, dimension, number_at(&indices, 0, 0)));
    } else {
        TRY(slice_between(step, step->outputs, dimension, 0, 0, 1));
    }

    Shape shape = {0};
    for (int d = 0; d < value_rank(input); d++) {
        if (d != dimension)
            shape.size[shape.rank++] = value_size(input, d);
        for (int i = 0; d == dimension && i < index_shape->rank; i++)
            shape.size[shape.rank++] = index_shape->size[i];
    }
    return value_reshape(step->builder, step->outputs, &shape);
}

enum { SPLIT_EVEN, SPLIT_SIZED, SPLIT_UNPACK };

/* `sizes` may be empty, for even parts, and one of them may be -1, for the rest. */
static int split(Step *step, const Value *input, int dimension, const Numbers *sizes, int64_t count)
{
    TRY(step_outputs(step, count));
    const int64_t total = value_size(input, dimension), even = (total + count - 1) / count;
    int64_t rest = total, start = 0;
    for (int i = 0; i < sizes->count; i++)
        rest -= number_at(sizes, i, 0) > 0 ? number_at(sizes, i, 0) : 0;
    for (int i = 0; i < count; i++) {
        int64_t size = number_at(sizes, i, even < total - start ? even : total - start);
        size = size == -1 ? rest : size;
        if (size < 0 || size > total - start || (i == count - 1 && size != total - start))
            return STEP_FAIL(step, INVALID, "its parts do not add up to %lld", (long long)total);
        step->outputs[i] = *input;
        TRY(value_slice(step->builder, &step->outputs[i], dimension, start, size, 1));
        if (step->variant == SPLIT_UNPACK)
            TRY(remove_dimensions(step, &step->outputs[i], 1u << dimension));
        start += size;
    }
    return VINFER_OK;
}

static int lower_split(Step *step)
{
    int data = 0, axis = -1, list = step_is_onnx(step) ? 1 : -1, dimension = 0;
    double count = step->source->output_count;
    if (step_is_openvino(step)) {
        axis = 1;
        list = 2;
    } else if (step_is_tensorflow(step)) {
        count = source_number(step->source, step->variant == SPLIT_UNPACK ? "num" : "num_split", 0);
        if (step->variant == SPLIT_EVEN)
            axis = 0, data = 1;
        else if (step->variant == SPLIT_SIZED)
            list = 1, axis = 2;
    }
    Numbers sizes;
    TRY(step_dimension(step, "axis", axis, value_rank(step->inputs[data]), &dimension));
    TRY(step_numbers(step, "split", list, &sizes));
    return split(step, step->inputs[data], dimension, &sizes,
                 sizes.count ? sizes.count : to_integer(count));
}

enum { JOIN_CONCAT, JOIN_AXIS_LAST, JOIN_STACK };

static int lower_join(Step *step)
{
    const int count = step->input_count - (step->variant == JOIN_AXIS_LAST);
    const bool stacks = step->variant == JOIN_STACK;
    int dimension = 0;
    TRY(step_dimension(step, "axis", count, value_rank(step->inputs[0]) + stacks, &dimension));
    Value *parts;
    ARENA_NEW(step->builder->arena, parts, count);
    for (int i = 0; i < count; i++) {
        if (!step->inputs[i])
            return STEP_FAIL(step, INVALID, "one of its inputs is left out");
        parts[i] = *step->inputs[i];
        if (stacks)
            TRY(insert_dimensions(step, &parts[i], 1u << dimension));
    }
    if (count > 1)
        return value_concat(step->builder, step->outputs, parts, count, dimension);
    *step->outputs = parts[0];
    return VINFER_OK;
}

const Spelling slice_spellings[] = {
    {"Concat", "Concat", "", lower_join, JOIN_CONCAT, 1, TAKES_INTEGERS},
    {"", "", "ConcatV2", lower_join, JOIN_AXIS_LAST, 2, TAKES_INTEGERS},
    {"", "", "Pack", lower_join, JOIN_STACK, 1, TAKES_INTEGERS},
    {"Slice", "Slice", "Slice", lower_slice, 0, 1, TAKES_INTEGERS},
    {"", "StridedSlice", "StridedSlice", lower_strided_slice, 0, 3, TAKES_INTEGERS},
    {"", "", "ReverseV2", lower_reverse, 0, 2, TAKES_INTEGERS},
    {"Gather", "Gather", "Gather GatherV2", lower_gather, 0, 2, TAKES_INTEGERS},
    {"Split", "", "", lower_split, SPLIT_SIZED, 1, TAKES_INTEGERS},
    {"", "Split", "Split", lower_split, SPLIT_EVEN, 2, TAKES_INTEGERS},
    {"", "VariadicSplit", "SplitV", lower_split, SPLIT_SIZED, 3, TAKES_INTEGERS},
    {"", "", "Unpack", lower_split, SPLIT_UNPACK, 1, TAKES_INTEGERS},
    {0},
};
