#include "model/constant.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include <libavutil/intfloat.h>
#include <libavutil/intreadwrite.h>

#include "base/error.h"
#include "half.h"

static const struct {
    size_t size;
    VinferType type;
} elements[] = {
    [ELEMENT_OTHER] = {1, VINFER_TYPE_OTHER}, [ELEMENT_F16] = {2, VINFER_TYPE_F16},
    [ELEMENT_BF16] = {2, VINFER_TYPE_BF16},   [ELEMENT_F32] = {4, VINFER_TYPE_F32},
    [ELEMENT_F64] = {8, VINFER_TYPE_F64},     [ELEMENT_BOOL] = {1, VINFER_TYPE_BOOL},
    [ELEMENT_U8] = {1, VINFER_TYPE_U8},       [ELEMENT_I8] = {1, VINFER_TYPE_I8},
    [ELEMENT_U16] = {2, VINFER_TYPE_U16},     [ELEMENT_I16] = {2, VINFER_TYPE_I16},
    [ELEMENT_U32] = {4, VINFER_TYPE_U32},     [ELEMENT_I32] = {4, VINFER_TYPE_I32},
    [ELEMENT_U64] = {8, VINFER_TYPE_U64},     [ELEMENT_I64] = {8, VINFER_TYPE_I64},
};

VinferType element_type(Element element)
{
    return elements[element].type;
}

WireType element_wire_type(Element element)
{
    if (element == ELEMENT_F32)
        return WIRE_FIXED32;
    return element == ELEMENT_F64 ? WIRE_FIXED64 : WIRE_VARINT;
}

double element_value(Element element, uint64_t bits)
{
    switch (element) {
    case ELEMENT_F16:
        return half_to_float((uint16_t)bits);
    case ELEMENT_BF16:
        return av_int2float((uint32_t)bits << 16);
    case ELEMENT_F32:
        return av_int2float((uint32_t)bits);
    case ELEMENT_F64:
        return av_int2double(bits);
    case ELEMENT_I8:
        return (int8_t)bits;
    case ELEMENT_I16:
        return (int16_t)bits;
    case ELEMENT_I32:
        return (int32_t)bits;
    case ELEMENT_I64:
        return (double)(int64_t)bits;
    default:
        return (double)bits;
    }
}

void constant_add_dimension(Constant *constant, int64_t size)
{
    if (constant->rank == VINFER_MAX_RANK || size < 0)
        constant->element = ELEMENT_OTHER;
    else
        constant->shape[constant->rank++] = size;
}

bool constant_is_complete(const Constant *constant, size_t count)
{
    if (constant->field)
        return constant->repeats_last || count <= constant->size;
    return count <= constant->size / elements[constant->element].size;
}

static int cut_short(VinferError *error)
{
    return VINFER_FAIL(error, VINFER_ERROR_INVALID, "a constant has fewer values than its shape");
}

static void decode_raw(Element element, const uint8_t *data, double *values, size_t count)
{
    /* Nearly all weights are of these two types, and a large model has millions. */
    for (; count && element == ELEMENT_F32; count--, data += 4)
        *values++ = av_int2float(AV_RL32(data));
    for (; count && element == ELEMENT_F16; count--, data += 2)
        *values++ = half_to_float(AV_RL16(data));
    const size_t size = elements[element].size;
    for (size_t i = 0; i < count; i++, data += size) {
        uint64_t bits = 0;
        for (size_t byte = 0; byte < size; byte++)
            bits |= (uint64_t)data[byte] << 8 * byte;
        values[i] = element_value(element, bits);
    }
}

static WireList list_elements(const Constant *constant, bool *damaged)
{
    return wire_list((Wire){constant->data, constant->size, damaged}, constant->field,
                     element_wire_type(constant->element));
}

bool constant_is_uniform(const Constant *constant)
{
    bool damaged = false;
    WireList list = list_elements(constant, &damaged);
    uint64_t first, second;
    return constant->repeats_last &&
           !(wire_list_next(&list, &first) && wire_list_next(&list, &second));
}

static int decode_list(const Constant *constant, double *values, size_t count, VinferError *error)
{
    bool damaged = false;
    WireList list = list_elements(constant, &damaged);
    size_t done = 0;
    for (uint64_t bits; done < count && wire_list_next(&list, &bits);)
        values[done++] = element_value(constant->element, bits);
    if (damaged || (done < count && !constant->repeats_last))
        return cut_short(error);
    for (; done < count; done++)
        values[done] = done ? values[done - 1] : 0;
    return VINFER_OK;
}

static int decode_file(const Constant *constant, double *values, size_t count, VinferError *error)
{
    const int file = open(constant->file, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0)
        return VINFER_FAIL(error, VINFER_ERROR_IO, "cannot read %s: %s", constant->file,
                           strerror(errno));
    const size_t size = elements[constant->element].size;
    uint8_t buffer[16384];
    size_t done = 0;
    while (done < count) {
        const size_t wanted = (count - done) * size;
        const ssize_t got = pread(file, buffer, wanted < sizeof buffer ? wanted : sizeof buffer,
                                  (off_t)(constant->offset + done * size));
        if (got < (ssize_t)size)
            break;
        decode_raw(constant->element, buffer, values + done, got / size);
        done += got / size;
    }
    close(file);
    return done < count ? cut_short(error) : VINFER_OK;
}

int constant_decode(const Constant *constant, double *values, size_t count, VinferError *error)
{
    if (constant->element == ELEMENT_OTHER)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "a constant has an unsupported element type or shape");
    if (!constant_is_complete(constant, count))
        return cut_short(error);
    if (constant->file)
        return decode_file(constant, values, count, error);
    if (constant->field)
        return decode_list(constant, values, count, error);
    decode_raw(constant->element, constant->data, values, count);
    return VINFER_OK;
}
