/* One node of the source graph while it is being lowered. Each file of operators/ has a function
 * for each of its operators, which reads the node's inputs and attributes through the calls here,
 * builds nodes, and leaves its results in `outputs`. */
#pragma once

#include "model/lower/value.h"
#include "model/source.h"

typedef struct Operation {
    Builder *builder;
    VinferFormat format;
    const SourceNode *source;
    int variant;    /* from the operator's row */
    Value **inputs; /* NULL where left out; may be settled or made dense, and not changed further */
    int input_count;
    Value
        *outputs; /* one, which starts as a copy of the first input, unless op_outputs is called */
    int output_count;
} Operation;

#define OPERATION_FAIL(op, kind, ...) BUILD_FAIL((op)->builder, kind, __VA_ARGS__)

/* Which of a picture's special states an operator takes, as its first input. */
enum { TAKES_INTEGERS = 1, TAKES_DILATED = 2, TAKES_SIGN_TEST = 4 };

/* A row of the closed list of operators. Names are joined by spaces. A row without `lower` ends a
 * table. */
typedef struct Spelling {
    const char *onnx, *openvino, *tensorflow;
    int (*lower)(Operation *op);
    int variant;
    int required_inputs;
    unsigned takes;
} Spelling;

extern const Spelling activation_spellings[], arithmetic_spellings[], convolution_spellings[],
    reduction_spellings[], resize_spellings[], shape_spellings[], slice_spellings[],
    space_spellings[], normalisation_spellings[], quantisation_spellings[];
extern const Spelling *const spelling_tables[]; /* all of those, then NULL */

static inline const char *spelling_names(const Spelling *row, VinferFormat format)
{
    return format == VINFER_FORMAT_ONNX         ? row->onnx
           : format == VINFER_FORMAT_TENSORFLOW ? row->tensorflow
                                                : row->openvino;
}

static inline bool op_is_onnx(const Operation *op)
{
    return op->format == VINFER_FORMAT_ONNX;
}

static inline bool op_is_openvino(const Operation *op)
{
    return op->format == VINFER_FORMAT_OPENVINO_IR;
}

static inline bool op_is_tensorflow(const Operation *op)
{
    return op->format == VINFER_FORMAT_TENSORFLOW;
}

int op_outputs(Operation *op, int64_t count);

/* NULL for an input that is left out. */
Value *op_input(const Operation *op, int index);

/* Of an operator that works on pictures: TensorFlow's data_format, and otherwise NCHW. */
int op_layout(Operation *op, Layout *layout);

/* Settles an input of rank 4, and gives its node. */
int op_picture(Operation *op, int index, Layout layout);

/* Makes the output a picture of rank 4. `node` may be a status. */
int op_give(Operation *op, int node, Layout layout);

void op_describe_refusal(Operation *op, const char *name);

/* Refuses the value of an attribute. */
static inline int op_refuse(Operation *op, const char *attribute)
{
    op_describe_refusal(op, attribute);
    return VINFER_ERROR_UNSUPPORTED;
}

bool op_text_is(const Operation *op, const char *attribute, const char *otherwise,
                const char *words);
bool op_flag(const Operation *op, const char *attribute, bool otherwise);

/* A parameter is the attribute if the node has it, and otherwise the constant input. Either may be
 * NULL or -1. */
typedef struct Numbers {
    const double *values;
    int count;
} Numbers;

int op_numbers(Operation *op, const char *attribute, int input, Numbers *numbers);
int op_number(Operation *op, const char *attribute, int input, double *number); /* kept if absent */

/* A dimension, counted from the end if negative. `*dimension` holds the default. */
int op_dimension(Operation *op, const char *attribute, int input, int rank, int *dimension);
int op_shape(Operation *op, const char *attribute, int input, Shape *shape);

/* Saturates far beyond any size, so that sums and products with a size cannot overflow. */
int64_t to_integer(double number);

/* The same for an element of a list; `otherwise` past its end. */
int64_t number_at(const Numbers *numbers, int index, int64_t otherwise);

int to_dimension(Operation *op, double number, int rank, int *dimension);

/* Rounds as a tensor of this type would hold it. */
double round_to_element(double number, Element element);

/* Applies a function to each element of the constant output. */
int op_map(Operation *op, double (*function)(double));

/* Lists the dimensions of a tensor as bits. */
int op_dimension_set(Operation *op, const Numbers *numbers, int rank, unsigned *set);
int remove_dimensions(Operation *op, Value *value, unsigned set);
int insert_dimensions(Operation *op, Value *value, unsigned set); /* numbered as in the result */

/* The window of a convolution or a pooling: sets the stride, dilations and padding of `conv`, whose
 * kernel size must be set, for an input of this size. */
int op_window(Operation *op, int input, Conv *conv);
