/* Reads Protocol Buffers' wire format, for the model readers and the TensorFlow module. Nothing is
 * allocated, and nothing outside a message is read. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The unread part of a message. Damage ends it and sets *damaged, which nested messages share, so
 * that a reader checks once, at the end. */
typedef struct Wire {
    const uint8_t *data;
    size_t size;
    bool *damaged;
} Wire;

typedef enum WireType {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED32 = 5,
} WireType;

typedef struct WireField {
    int number;
    WireType type;
    uint64_t value; /* 0 for WIRE_BYTES */
    Wire bytes;     /* empty for the other types */
} WireField;

bool wire_next(Wire *message, WireField *field);

/* Skips to the next string or nested message with this number. */
bool wire_next_bytes(Wire *message, int number, Wire *bytes);

/* The last value of a field, as the format prescribes. Empty or 0 if there is none; an empty
 * result that stands for an absent field has no `data`. */
Wire wire_bytes(Wire message, int number);
int64_t wire_integer(Wire message, int number);

bool wire_equals(Wire bytes, const char *text);

/* The values of a repeated scalar field, packed or not. */
typedef struct WireList {
    Wire message;
    int number;
    WireType type;
    Wire packed;
} WireList;

WireList wire_list(Wire message, int number, WireType type);
bool wire_list_next(WireList *list, uint64_t *value);
