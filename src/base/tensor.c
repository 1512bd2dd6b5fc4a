#include "base/tensor.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include <libavutil/avstring.h>

#include "half.h"

#include "base/numbers.h"

size_t type_size(VinferType type)
{
    return vinfer_type_size(type);
}

const char *type_name(VinferType type)
{
    static const char *const names[] = {"other", "f32", "f16", "f64", "u8",  "i8",   "i32",   "i64",
                                        "bf16",  "i16", "u16", "u32", "u64", "bool", "string"};
    _Static_assert(COUNT_OF(names) == VINFER_TYPE_STRING + 1, "one for each type, in order");
    return names[(unsigned)type < COUNT_OF(names) ? type : VINFER_TYPE_OTHER];
}

size_t tensor_elements(const VinferTensor *tensor)
{
    size_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        count *= (size_t)tensor->shape[axis];
    return count;
}

size_t tensor_bytes(const VinferTensor *tensor)
{
    return tensor_elements(tensor) * type_size(tensor->type);
}

ShapeText tensor_shape_text(const VinferTensor *tensor)
{
    if (tensor->rank < 0)
        return (ShapeText){"[...]"};
    ShapeText shape = {"["};
    for (int axis = 0; axis < tensor->rank; axis++) {
        const char *comma = axis ? "," : "";
        if (tensor->shape[axis] < 0)
            av_strlcatf(shape.text, sizeof shape.text, "%s?", comma);
        else
            av_strlcatf(shape.text, sizeof shape.text, "%s%" PRId64, comma, tensor->shape[axis]);
    }
    av_strlcat(shape.text, "]", sizeof shape.text);
    return shape;
}

/* NaN gives 0. */
static int64_t saturate(float value, int64_t low, int64_t high)
{
    if (value >= (float)high)
        return high;
    if (value <= (float)low)
        return low;
    return isnan(value) ? 0 : llrintf(value);
}

/* Files hold their elements at any alignment. */
#define LOAD_EACH(Element, convert)                                                \
    for (size_t i = 0; i < count; i++) {                                           \
        Element element;                                                           \
        memcpy(&element, (const char *)from + i * sizeof element, sizeof element); \
        to[i] = convert(element);                                                  \
    }

void elements_to_float(float *to, const void *from, VinferType type, size_t count)
{
    switch (type) {
    case VINFER_TYPE_F32:
        if (count)
            memmove(to, from, count * sizeof *to);
        break;
    case VINFER_TYPE_F16:
        LOAD_EACH(uint16_t, half_to_float)
        break;
    case VINFER_TYPE_F64:
        LOAD_EACH(double, (float))
        break;
    case VINFER_TYPE_U8:
        LOAD_EACH(uint8_t, (float))
        break;
    case VINFER_TYPE_I8:
        LOAD_EACH(int8_t, (float))
        break;
    case VINFER_TYPE_I32:
        LOAD_EACH(int32_t, (float))
        break;
    case VINFER_TYPE_I64:
        LOAD_EACH(int64_t, (float))
        break;
    default:
        for (size_t i = 0; i < count; i++)
            to[i] = NAN;
    }
}

#define STORE_EACH(Element, value)     \
    for (size_t i = 0; i < count; i++) \
        ((Element *)to)[i] = (Element)(value);

void elements_from_float(void *to, VinferType type, const float *from, size_t count)
{
    switch (type) {
    case VINFER_TYPE_F32:
        if (count)
            memmove(to, from, count * sizeof *from);
        break;
    case VINFER_TYPE_F16:
        STORE_EACH(uint16_t, float_to_half(from[i]))
        break;
    case VINFER_TYPE_F64:
        STORE_EACH(double, from[i])
        break;
    case VINFER_TYPE_U8:
        STORE_EACH(uint8_t, saturate(from[i], 0, UINT8_MAX))
        break;
    case VINFER_TYPE_I8:
        STORE_EACH(int8_t, saturate(from[i], INT8_MIN, INT8_MAX))
        break;
    case VINFER_TYPE_I32:
        STORE_EACH(int32_t, saturate(from[i], INT32_MIN, INT32_MAX))
        break;
    case VINFER_TYPE_I64:
        STORE_EACH(int64_t, saturate(from[i], INT64_MIN, INT64_MAX))
        break;
    default:
        break;
    }
}
