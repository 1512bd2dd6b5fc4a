/* The lowering of one node of the source graph. */
#pragma once

#include "model/lower/value.h"
#include "model/source.h"

typedef struct Step {
    Builder *builder;
    VinferFormat format;
    const SourceNode *source;
    int variant;    /* from the operator's row */
    Value **inputs; /* NULL where left out; may be settled or made dense, and not changed further */
    int input_count;
    Value *
        outputs; /* one, which starts as a copy of the first input, unless step_outputs is called */
    int output_count;
} Step;

#define STEP_FAIL(step, kind, ...) BUILD_FAIL((step)->builder, kind, __VA_ARGS__)

/* Which of a picture's special states an operator takes, as its first input. */
enum { TAKES_INTEGERS = 1, TAKES_DILATED = 2, TAKES_SIGN_TEST = 4 };

/* A row of the closed list of operators. Names are joined by spaces. A row without `lower` ends a
 * table. */
typedef struct Spelling {
    const char *onnx, *openvino, *tensorflow;
    int (*lower)(Step *step);
    int variant;
    int required_inputs;
    unsigned takes;
} Spelling;

extern const Spelling activation_spellings[], arithmetic_spellings[], convolution_spellings[],
    reduction_spellings[], resize_spellings[], shape_spellings[], slice_spellings[],
    space_spellings[];
extern const Spelling *const spelling_tables[]; /* all of those, then NULL */

static inline const char *spelling_names(const Spelling *row, VinferFormat format)
{
    return format == VINFER_FORMAT_ONNX         ? row->onnx
           : format == VINFER_FORMAT_TENSORFLOW ? row->tensorflow
                                                : row->openvino;
}

static inline bool step_is_onnx(const Step *step)
{
    return step->format == VINFER_FORMAT_ONNX;
}

static inline bool step_is_openvino(const Step *step)
{
    return step->format == VINFER_FORMAT_OPENVINO_IR;
}

static inline bool step_is_tensorflow(const Step *step)
{
    return step->format == VINFER_FORMAT_TENSORFLOW;
}

int step_outputs(Step *step, int64_t count);

/* NULL for an input that is left out. */
Value *step_input(const Step *step, int index);

/* Of an operator that works on pictures: TensorFlow's data_format, and otherwise NCHW. */
int step_layout(Step *step, Layout *layout);

/* Settles an input of rank 4, and gives its node. */
int step_picture(Step *step, int index, Layout layout);

/* Makes the output a picture of rank 4. `node` may be a status. */
int step_give(Step *step, int node, Layout layout);

void step_describe_refusal(Step *step, const char *name);

/* Refuses the value of an attribute. */
static inline int step_refuse(Step *step, const char *attribute)
{
    step_describe_refusal(step, attribute);
    return VINFER_ERROR_UNSUPPORTED;
}

bool step_text_is(const Step *step, const char *attribute, const char *otherwise,
                  const char *words);
bool step_flag(const Step *step, const char *attribute, bool otherwise);

/* A parameter is the attribute if the node has it, and otherwise the constant input. Either may be
 * NULL or -1. */
typedef struct Numbers {
    const double *values;
    int count;
} Numbers;

int step_numbers(Step *step, const char *attribute, int input, Numbers *numbers);
int step_number(Step *step, const char *attribute, int input, double *number); /* kept if absent */

/* A dimension, counted from the end if negative. `*dimension` holds the default. */
int step_dimension(Step *step, const char *attribute, int input, int rank, int *dimension);
int step_shape(Step *step, const char *attribute, int input, Shape *shape);

/* Saturates far beyond any size, so that sums and products with a size cannot overflow. */
int64_t to_integer(double number);

/* The same for an element of a list; `otherwise` past its end. */
int64_t number_at(const Numbers *numbers, int index, int64_t otherwise);

int to_dimension(Step *step, double number, int rank, int *dimension);

/* Rounds as a tensor of this type would hold it. */
double round_to_element(double number, Element element);

/* Applies a function to each element of the constant output. */
int step_map(Step *step, double (*function)(double));

/* Lists the dimensions of a tensor as bits. */
int step_dimension_set(Step *step, const Numbers *numbers, int rank, unsigned *set);
int remove_dimensions(Step *step, Value *value, unsigned set);
int insert_dimensions(Step *step, Value *value, unsigned set); /* numbered as in the result */

/* The window of a convolution or a pooling: sets the dilations and padding of `conv`, whose kernel
 * size must be set, for an input of this size. */
int step_window(Step *step, int input, Conv *conv, int *stride);
