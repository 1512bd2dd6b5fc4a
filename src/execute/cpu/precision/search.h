/* Faster arithmetic, where it is safe: convolutions move to int16 and activations to their rough
 * forms, wherever that is faster and the patterns of trial.h still come out almost as in f32. */
#pragma once

#include "base/ports.h"
#include "execute/cpu/plan/stages.h"

/* Whether a trial could vouch for any faster arithmetic. It cannot where it does not know what an
 * input may hold or how an output is used, as with a recurrent state. A warp or a rounding makes
 * too much of a small error. */
bool precision_can_lower(const Stages *stages, const Ports *ports, int depth);

/* The arguments are those of trial_create. */
int precision_lower(Stages *stages, const Ports *ports, int depth, VinferError *error);

/* Makes the choices that were made for the same network at another size, which must have the same
 * layers. */
bool precision_can_copy(const Stages *stages, const Stages *tried);
int precision_copy(Stages *stages, const Stages *tried, VinferError *error);

bool precision_uses_int16(const Stages *stages);
