/* Changes one field of a protobuf message, and corrects the lengths around it. There is no schema:
 * whatever parses as a message is taken for one. */
#include "mutation.h"
#include "wire.h"

enum { MAX_FIELDS = 8192, MAX_DEPTH = 8, MAX_VARINT = 10, TRIES = 64 };

typedef struct Field {
    size_t start, key_end;
    Span value; /* after the length, if it has one */
    WireType wire;
    int parent;
    uint64_t path; /* a hash of its key and those of its parents */
} Field;

static Field fields[MAX_FIELDS];
static int field_count;

static bool write_varint(Mutation *mutation, Span span, uint64_t number)
{
    uint8_t bytes[MAX_VARINT];
    size_t size = 0;
    for (; number > 127; number >>= 7)
        bytes[size++] = (uint8_t)(number | 128);
    bytes[size++] = (uint8_t)number;
    return replace(mutation, span, bytes, size);
}

/* False unless the whole span is a message. */
static bool list_fields(const Mutation *mutation, Span span, int parent, int depth)
{
    bool damaged = false;
    Wire message = {mutation->data + span.start, span.size, &damaged};
    WireField read;
    for (size_t at = span.start; field_count < MAX_FIELDS && wire_next(&message, &read);) {
        Field field = {.start = at, .key_end = at, .wire = read.type, .parent = parent};
        while (mutation->data[field.key_end++] & 128)
            continue;
        field.path = (parent < 0 ? 0 : fields[parent].path) * 1021 +
                     ((uint64_t)read.number << 3 | read.type);
        at = span.start + span.size - message.size;
        const size_t size = read.type == WIRE_BYTES ? read.bytes.size : at - field.key_end;
        field.value = (Span){at - size, size};
        const int index = field_count++;
        fields[index] = field;
        if (field.wire == WIRE_BYTES && depth < MAX_DEPTH &&
            !list_fields(mutation, field.value, index, depth + 1))
            field_count = index + 1;
    }
    return !damaged;
}

static Span whole(const Field *field)
{
    return (Span){field->start, field->value.start + field->value.size - field->start};
}

static const Field *choose_field(Mutation *mutation)
{
    return &fields[choose_below(mutation, field_count)];
}

/* Another field with the same meaning, such as another node's input. */
static const Field *choose_peer(Mutation *mutation, const Field *field)
{
    for (int i = 0; i < TRIES; i++) {
        const Field *peer = choose_field(mutation);
        if (peer != field && peer->path == field->path)
            return peer;
    }
    return field;
}

/* Gives the innermost field whose length may have to change; -1 for none. */
static int change_field(Mutation *mutation)
{
    const Field *field = choose_field(mutation);
    const size_t kind = choose_below(mutation, 8);
    if (kind == 0) {
        for (int i = 0; i < TRIES && !is_operator(mutation, field->value); i++)
            field = choose_field(mutation);
        replace_operator(mutation, field->value);
    } else if (kind == 1) {
        replace(mutation, whole(field), "", 0);
        return field->parent;
    } else if (kind <= 4) {
        const Span peer = whole(choose_peer(mutation, field));
        const Span place = kind == 2 ? (Span){field->start, 0} : whole(field);
        replace(mutation, place, mutation->data + peer.start, peer.size);
        return field->parent;
    } else if (field->wire == WIRE_VARINT) {
        write_varint(mutation, field->value, (uint64_t)choose_number(mutation));
    } else {
        change_bytes(mutation, field->value);
    }
    return field->wire == WIRE_BYTES ? (int)(field - fields) : field->parent;
}

bool mutate_protobuf(Mutation *mutation)
{
    const size_t old_size = mutation->size;
    field_count = 0;
    (void)list_fields(mutation, (Span){0, old_size}, -1, 0);
    if (!field_count)
        return false;
    for (int i = change_field(mutation); i >= 0; i = fields[i].parent) {
        const Field *field = &fields[i];
        write_varint(mutation, (Span){field->key_end, field->value.start - field->key_end},
                     field->value.size + mutation->size - old_size);
    }
    return true;
}
