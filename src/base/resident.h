/* A place where an executor may keep its own copy of something from run to run, such as a frame on
 * a GPU. Whoever owns the original owns the place, and releases it before the network closes. */
#pragma once

#include <stddef.h>

/* A zeroed one is empty. */
typedef struct Resident {
    void *copy;
    void (*release)(void *copy);
} Resident;

static inline void resident_release(Resident *resident)
{
    if (resident->copy)
        resident->release(resident->copy);
    *resident = (Resident){0};
}
