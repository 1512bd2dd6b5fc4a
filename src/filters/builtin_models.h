/* The models of train/models, which the build embeds. */
#pragma once

#include <vinfer/vinfer.h>

/* Each doubles luma of any size. */
extern const VinferBinary builtin_standard, builtin_fast;
