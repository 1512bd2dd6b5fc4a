/* Operators that take tensors apart and join them. */
#include "model/lower/operation.h"

#define FAR_END INT32_MAX

static int64_t clamp_index(int64_t index, int64_t size, int64_t low, int64_t high)
{
    index += index < 0 ? size : 0;
    return index > high ? high : index < low ? low : index;
}

/* As start:stop:stride in Python. */
static int slice_between(Operation *op, Value *value, int dimension, int64_t start, int64_t stop,
                         int64_t stride)
{
    if (!stride)
        return OPERATION_FAIL(op, INVALID, "it has a step of 0");
    const int64_t size = value_size(value, dimension), low = stride < 0 ? -1 : 0;
    start = clamp_index(start, size, low, size + low);
    stop = clamp_index(stop, size, low, size + low);
    const int64_t count = (stop - start + stride + (stride < 0 ? 1 : -1)) / stride;
    return value_slice(op->builder, value, dimension, start, count > 0 ? count : 0, stride);
}

static int take_index(Operation *op, Value *value, int dimension, int64_t index)
{
    const int64_t size = value_size(value, dimension);
    if (index < -size || index >= size)
        return OPERATION_FAIL(op, INVALID, "the index %lld is outside a tensor of shape %s",
                              (long long)index, shape_text(&value->view.shape).text);
    return value_slice(op->builder, value, dimension, index < 0 ? index + size : index, 1, 1);
}

static int lower_slice(Operation *op)
{
    Numbers starts, stops, axes, strides;
    TRY(op_numbers(op, "starts", 1, &starts));
    TRY(op_numbers(op, "ends", 2, &stops));
    TRY(op_numbers(op, "axes", op_is_onnx(op) ? 3 : 4, &axes));
    TRY(op_numbers(op, NULL, op_is_onnx(op) ? 4 : 3, &strides));
    if (starts.count != stops.count || starts.count > VINFER_MAX_RANK)
        return OPERATION_FAIL(op, INVALID, "its starts and ends do not fit");
    for (int i = 0; i < starts.count; i++) {
        int dimension;
        TRY(to_dimension(op, (double)number_at(&axes, i, i), value_rank(op->outputs), &dimension));
        const int64_t start = number_at(&starts, i, 0);
        int64_t stop = number_at(&stops, i, 0);
        if (op_is_tensorflow(op)) /* it gives sizes */
            stop = stop < 0 ? FAR_END : start + stop;
        TRY(slice_between(op, op->outputs, dimension, start, stop, number_at(&strides, i, 1)));
    }
    return VINFER_OK;
}

/* TensorFlow gives a mask as bits, and OpenVINO as a list. */
static unsigned read_mask(const Operation *op, const char *name)
{
    const Attribute *list = source_attribute(op->source, name);
    if (op_is_tensorflow(op))
        return (unsigned)to_integer(source_number(op->source, name, 0));
    unsigned mask = 0;
    for (int i = 0; list && i < list->count && i < 32; i++)
        mask |= (unsigned)(list->numbers[i] != 0) << i;
    return mask;
}

static int lower_strided_slice(Operation *op)
{
    Value *value = op->outputs;
    Numbers starts, stops, strides;
    TRY(op_numbers(op, NULL, 1, &starts));
    TRY(op_numbers(op, NULL, 2, &stops));
    TRY(op_numbers(op, NULL, 3, &strides));
    if (starts.count != stops.count || starts.count > 2 * VINFER_MAX_RANK)
        return OPERATION_FAIL(op, INVALID, "its starts and ends do not fit");
    const unsigned no_start = read_mask(op, "begin_mask"), no_stop = read_mask(op, "end_mask");
    const unsigned ellipsis = read_mask(op, "ellipsis_mask");
    const unsigned new_axis = read_mask(op, "new_axis_mask") & ~ellipsis;
    const unsigned shrink = read_mask(op, "shrink_axis_mask");

    for (int i = 0, dimension = 0; i < starts.count; i++) {
        const int64_t stride = number_at(&strides, i, 1), far = stride < 0 ? -FAR_END : FAR_END;
        if (ellipsis >> i & 1) {
            int end = value_rank(value);
            for (int later = i + 1; later < starts.count; later++)
                end -= !(new_axis >> later & 1);
            dimension = end > dimension ? end : dimension;
        } else if (new_axis >> i & 1) {
            TRY(insert_dimensions(op, value, 1u << dimension++));
        } else if (dimension >= value_rank(value)) {
            return OPERATION_FAIL(op, INVALID,
                                  "it has more indices than the tensor has dimensions");
        } else if (shrink >> i & 1) {
            const bool is_first = no_start >> i & 1 && op_is_openvino(op);
            TRY(take_index(op, value, dimension, is_first ? 0 : number_at(&starts, i, 0)));
            TRY(remove_dimensions(op, value, 1u << dimension));
        } else {
            TRY(slice_between(op, value, dimension++,
                              no_start >> i & 1 ? -far : number_at(&starts, i, 0),
                              no_stop >> i & 1 ? far : number_at(&stops, i, 0), stride));
        }
    }
    return VINFER_OK;
}

static int lower_reverse(Operation *op)
{
    Numbers axes;
    unsigned set;
    TRY(op_numbers(op, NULL, 1, &axes));
    TRY(op_dimension_set(op, &axes, value_rank(op->outputs), &set));
    for (int d = 0; d < value_rank(op->outputs); d++)
        if (set >> d & 1)
            TRY(slice_between(op, op->outputs, d, FAR_END, -FAR_END, -1));
    return VINFER_OK;
}

static int lower_gather(Operation *op)
{
    if (op_flag(op, "batch_dims", false))
        return op_refuse(op, "batch_dims");
    const Value *input = op->inputs[0];
    const Shape *index_shape = &op->inputs[1]->view.shape;
    int dimension = 0;
    Numbers indices;
    TRY(op_dimension(op, "axis", 2, value_rank(input), &dimension));
    TRY(op_numbers(op, NULL, 1, &indices));
    if (indices.count > MAX_GRAPH_CHANNELS ||
        value_rank(input) + index_shape->rank > VINFER_MAX_RANK + 1)
        return builder_past_limit(op->builder, MAX_GRAPH_CHANNELS, "indices");

    if (indices.count > 1) {
        Value *parts;
        ARENA_NEW(op->builder->arena, parts, indices.count);
        for (int i = 0; i < indices.count; i++) {
            parts[i] = *input;
            TRY(take_index(op, &parts[i], dimension, number_at(&indices, i, 0)));
        }
        TRY(value_concat(op->builder, op->outputs, parts, indices.count, dimension));
    } else if (indices.count) {
        TRY(take_index(op, op->outputs, dimension, number_at(&indices, 0, 0)));
    } else {
        TRY(slice_between(op, op->outputs, dimension, 0, 0, 1));
    }

    Shape shape = {0};
    for (int d = 0; d < value_rank(input); d++) {
        if (d != dimension)
            shape.size[shape.rank++] = value_size(input, d);
        for (int i = 0; d == dimension && i < index_shape->rank; i++)
            shape.size[shape.rank++] = index_shape->size[i];
    }
    return value_reshape(op->builder, op->outputs, &shape);
}

enum { SPLIT_EVEN, SPLIT_SIZED, SPLIT_UNPACK };

/* `sizes` may be empty, for even parts, and one of them may be -1, for the rest. */
static int split(Operation *op, const Value *input, int dimension, const Numbers *sizes,
                 int64_t count)
{
    TRY(op_outputs(op, count));
    const int64_t total = value_size(input, dimension), even = (total + count - 1) / count;
    int64_t rest = total, start = 0;
    for (int i = 0; i < sizes->count; i++)
        rest -= number_at(sizes, i, 0) > 0 ? number_at(sizes, i, 0) : 0;
    for (int i = 0; i < count; i++) {
        int64_t size = number_at(sizes, i, even < total - start ? even : total - start);
        size = size == -1 ? rest : size;
        if (size < 0 || size > total - start || (i == count - 1 && size != total - start))
            return OPERATION_FAIL(op, INVALID, "its parts do not add up to %lld", (long long)total);
        op->outputs[i] = *input;
        TRY(value_slice(op->builder, &op->outputs[i], dimension, start, size, 1));
        if (op->variant == SPLIT_UNPACK)
            TRY(remove_dimensions(op, &op->outputs[i], 1u << dimension));
        start += size;
    }
    return VINFER_OK;
}

static int lower_split(Operation *op)
{
    int data = 0, axis = -1, list = op_is_onnx(op) ? 1 : -1, dimension = 0;
    double count = op->source->output_count;
    if (op_is_openvino(op)) {
        axis = 1;
        list = 2;
    } else if (op_is_tensorflow(op)) {
        count = source_number(op->source, op->variant == SPLIT_UNPACK ? "num" : "num_split", 0);
        if (op->variant == SPLIT_EVEN)
            axis = 0, data = 1;
        else if (op->variant == SPLIT_SIZED)
            list = 1, axis = 2;
    }
    Numbers sizes;
    TRY(op_dimension(op, "axis", axis, value_rank(op->inputs[data]), &dimension));
    TRY(op_numbers(op, "split", list, &sizes));
    return split(op, op->inputs[data], dimension, &sizes,
                 sizes.count ? sizes.count : to_integer(count));
}

enum { JOIN_CONCAT, JOIN_AXIS_LAST, JOIN_STACK };

static int lower_join(Operation *op)
{
    const int count = op->input_count - (op->variant == JOIN_AXIS_LAST);
    const bool stacks = op->variant == JOIN_STACK;
    int dimension = 0;
    TRY(op_dimension(op, "axis", count, value_rank(op->inputs[0]) + stacks, &dimension));
    Value *parts;
    ARENA_NEW(op->builder->arena, parts, count);
    for (int i = 0; i < count; i++) {
        if (!op->inputs[i])
            return OPERATION_FAIL(op, INVALID, "one of its inputs is left out");
        parts[i] = *op->inputs[i];
        if (stacks)
            TRY(insert_dimensions(op, &parts[i], 1u << dimension));
    }
    if (count > 1)
        return value_concat(op->builder, op->outputs, parts, count, dimension);
    *op->outputs = parts[0];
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
