/* Faster arithmetic, where it is safe. */
#pragma once

#include "execute/cpu/plan/plan.h"

/* Moves convolutions to int16 and activations to their rough forms, where that is faster and where
 * harsh trial pictures, with samples from `black` to `white`, come out almost as in f32. */
int precision_lower(Plan *plan, float black, float white, VinferError *error);
