#include "wire.h"

#include <string.h>

static bool fail(Wire *wire)
{
    *wire->damaged = true;
    wire->size = 0;
    return false;
}

static bool take(Wire *wire, uint64_t size, Wire *taken)
{
    if (size > wire->size)
        return fail(wire);
    *taken = (Wire){wire->data, size, wire->damaged};
    wire->data += size;
    wire->size -= size;
    return true;
}

static bool read_scalar(Wire *wire, WireType type, uint64_t *value)
{
    Wire taken;
    *value = 0;
    if (type == WIRE_VARINT) {
        for (int shift = 0; shift < 64 && take(wire, 1, &taken); shift += 7) {
            *value |= (uint64_t)(*taken.data & 0x7f) << shift;
            if (*taken.data < 0x80)
                return true;
        }
        return fail(wire);
    }
    if (type != WIRE_FIXED32 && type != WIRE_FIXED64)
        return fail(wire);
    if (!take(wire, type == WIRE_FIXED32 ? 4 : 8, &taken))
        return false;
    for (size_t i = 0; i < taken.size; i++)
        *value |= (uint64_t)taken.data[i] << 8 * i;
    return true;
}

bool wire_next(Wire *message, WireField *field)
{
    uint64_t tag;
    if (!message->size || !read_scalar(message, WIRE_VARINT, &tag))
        return false;
    if (tag < 8 || tag > UINT32_MAX)
        return fail(message);
    *field = (WireField){(int)(tag >> 3), (WireType)(tag & 7), 0, {.damaged = message->damaged}};
    if (field->type != WIRE_BYTES)
        return read_scalar(message, field->type, &field->value);
    uint64_t size;
    return read_scalar(message, WIRE_VARINT, &size) && take(message, size, &field->bytes);
}

bool wire_next_bytes(Wire *message, int number, Wire *bytes)
{
    for (WireField field; wire_next(message, &field);) {
        if (field.number == number && field.type == WIRE_BYTES) {
            *bytes = field.bytes;
            return true;
        }
    }
    return false;
}

Wire wire_bytes(Wire message, int number)
{
    Wire last = {.damaged = message.damaged};
    while (wire_next_bytes(&message, number, &last))
        continue;
    return last;
}

int64_t wire_integer(Wire message, int number)
{
    uint64_t last = 0;
    for (WireField field; wire_next(&message, &field);)
        if (field.number == number && field.type == WIRE_VARINT)
            last = field.value;
    return (int64_t)last;
}

bool wire_equals(Wire bytes, const char *text)
{
    return bytes.size == strlen(text) && (!bytes.size || !memcmp(bytes.data, text, bytes.size));
}

WireList wire_list(Wire message, int number, WireType type)
{
    return (WireList){message, number, type, {.damaged = message.damaged}};
}

bool wire_list_next(WireList *list, uint64_t *value)
{
    while (!list->packed.size) {
        WireField field;
        if (!wire_next(&list->message, &field))
            return false;
        if (field.number != list->number)
            continue;
        if (field.type == list->type) {
            *value = field.value;
            return true;
        }
        list->packed = field.bytes;
    }
    return read_scalar(&list->packed, list->type, value);
}
