/* Finds the name that a misspelt one probably meant. */
#pragma once

#include <vinfer/vinfer.h>

/* Set `wanted`, zero the rest, and offer each name that exists. */
typedef struct Nearest {
    const char *wanted;
    const char *name; /* NULL while none is close */
    int distance;
} Nearest;

void nearest_offer(Nearest *nearest, const char *name);

/* Appends "; did you mean 'NAME'?" if a name was close. */
void nearest_suggest(const Nearest *nearest, VinferError *error);
