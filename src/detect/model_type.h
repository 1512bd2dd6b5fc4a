/* The values of model_type, and finding the one that fits a model. */
#pragma once

#include "detect/decoder.h"

enum { MODEL_TYPE_AUTO = -1, MODEL_TYPE_COUNT = 10 };

/* By value, then auto. */
extern const VinferNamedValue model_type_names[];

const Decoder *model_type_decoder(int type);

/* How many types model_type=auto would consider. */
int model_types_that_fit(const Head *head);

/* The type that fits best; an error lists the candidates if several do equally well. */
int model_type_choose(const Head *head, int *type, VinferError *error);

/* An error shows the shapes that the type expects beside those that the model gives. */
int model_type_check(const Head *head, int type, VinferError *error);
