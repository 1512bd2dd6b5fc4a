/* The option `classes`: which of a detector's classes are reported. */
#pragma once

#include "detect/box.h"
#include "filters/analysis/analysis.h"

/* Zeroed, it has every class. */
typedef struct ClassSet {
    bool *has; /* by class */
    int size;
} ClassSet;

/* `text` is labels, in any letter case, or numbers, joined by '|'; or NULL. `class_count` is the
 * model's, or 0 if that is not known. A class that the model cannot give is an error. */
int class_set_parse(ClassSet *set, const char *text, const ClassNames *names, int class_count,
                    VinferError *error);

/* Drops the boxes of other classes. */
void class_set_apply(const ClassSet *set, BoxList *boxes);

void class_set_free(ClassSet *set);
