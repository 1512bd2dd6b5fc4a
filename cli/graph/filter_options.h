/* The values of a verb's --option KEY=VALUE. */
#pragma once

#include "graph/chain.h"

enum { MAX_FILTER_OPTIONS = 64 };

/* Zeroed, it is empty. */
typedef struct FilterOptions {
    const char *items[MAX_FILTER_OPTIONS]; /* KEY=VALUE */
    int count;
} FilterOptions;

/* `flag`, such as "--option", names it in an error. */
int filter_options_add(FilterOptions *options, const char *flag, const char *value);

/* A VerbOption.take for --option, whose `opaque` is the FilterOptions. */
int filter_options_take(void *opaque, const char *value);

/* Sets them on the chain's last entry: all, or only those among `keys`, joined by commas. */
int filter_options_set(const FilterOptions *options, const char *keys, Chain *chain);
