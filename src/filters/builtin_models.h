/* The models of train/models, which the build embeds. */
#pragma once

#include <vinfer/vinfer.h>

enum { BUILTIN_FACTOR = 2 };

extern const VinferBinary builtin_standard, builtin_fast;
