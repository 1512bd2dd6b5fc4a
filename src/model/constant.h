/* A constant tensor where the file keeps it. It is decoded only if lowering needs it. */
#pragma once

#include <stdbool.h>

#include "wire.h"
#include <vinfer/module.h>

typedef enum Element {
    ELEMENT_OTHER,
    ELEMENT_F16,
    ELEMENT_BF16,
    ELEMENT_F32,
    ELEMENT_F64,
    ELEMENT_BOOL,
    ELEMENT_U8,
    ELEMENT_I8,
    ELEMENT_U16,
    ELEMENT_I16,
    ELEMENT_U32,
    ELEMENT_I32,
    ELEMENT_U64,
    ELEMENT_I64,
} Element;

typedef struct Constant {
    Element element; /* ELEMENT_OTHER also stands for a shape that cannot be held */
    int rank;
    int64_t shape[VINFER_MAX_RANK];

    const uint8_t *data; /* little-endian elements, unless one of the following is set */
    size_t size;
    int field;         /* `data` is a protobuf message, and this field lists the elements */
    bool repeats_last; /* that list may stop short */
    const char *file;  /* the elements are in this file, at `offset` */
    int64_t offset;
} Constant;

static inline bool element_is_integer(Element element)
{
    return element >= ELEMENT_BOOL;
}

VinferType element_type(Element element);

/* How protobuf lists elements of this type, and the number that one of them stands for. */
WireType element_wire_type(Element element);
double element_value(Element element, uint64_t bits);

void constant_add_dimension(Constant *constant, int64_t size);

/* Whether the file holds all `count` elements, as far as can be told without decoding them. */
bool constant_is_complete(const Constant *constant, size_t count);

/* Whether the file gives one value for all elements. */
bool constant_is_uniform(const Constant *constant);

/* Decodes the first `count` elements. */
int constant_decode(const Constant *constant, double *values, size_t count, VinferError *error);
