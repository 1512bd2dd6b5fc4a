/* Splits "a:b:key=value" as FFmpeg does, removing one level of quoting from each value. */
#pragma once

#include <vinfer/vinfer.h>

enum { MAX_PAIRS = 256 };

typedef struct Pair {
    char *key; /* NULL for a value that has none */
    char *value;
} Pair;

typedef struct Pairs {
    Pair items[MAX_PAIRS];
    int count;
} Pairs;

/* Needs pairs_free only on success. */
int pairs_split(Pairs *pairs, const char *text, const char *separator, VinferError *error);
void pairs_free(Pairs *pairs);
