/* Finds mistakes in libavfilter's part of a chain, and says what was probably meant. */
#pragma once

#include "graph/chain.h"

int check_filter_name(const char *name);

/* Checks the entry's name, and the names of its options. */
int check_entry(const ChainEntry *entry);
