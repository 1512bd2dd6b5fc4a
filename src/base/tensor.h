/* Small helpers for the tensors of vinfer/module.h: their sizes, their shapes as text for
 * messages, and converting elements of any type to floats and back. */
#pragma once

#include <vinfer/module.h>

typedef enum Layout { LAYOUT_UNKNOWN, LAYOUT_NCHW, LAYOUT_NHWC } Layout;

typedef struct ShapeText {
    char text[200];
} ShapeText;

size_t type_size(VinferType type); /* 0 for VINFER_TYPE_OTHER */
const char *type_name(VinferType type);

/* The tensor's shape must be fully known. */
size_t tensor_elements(const VinferTensor *tensor);
size_t tensor_bytes(const VinferTensor *tensor);

/* "[1,3,?,?]" */
ShapeText tensor_shape_text(const VinferTensor *tensor);

/* Convert `count` dense elements. Integers are rounded and saturated. */
void elements_to_float(float *to, const void *from, VinferType type, size_t count);
void elements_from_float(void *to, VinferType type, const float *from, size_t count);
