/* The options of a chain's entry by name, whether they were written by name or by position. */
#pragma once

#include <libavutil/dict.h>
#include <vinfer/vinfer.h>

#include "graph/chain.h"

/* The caller frees *options, even after a failure. */
int entry_options(const ChainEntry *entry, AVDictionary **options);

/* For one of vinfer's filters, unopened. The caller frees *filter, even after a failure. */
int entry_filter(const ChainEntry *entry, VinferFilter **filter);

/* Whether an option's value is the path of a file that shapes the result. */
int option_names_file(const char *name);

/* The option after `last`, or the first for NULL; NULL at the end. */
static inline const AVDictionaryEntry *next_option(const AVDictionary *options,
                                                   const AVDictionaryEntry *last)
{
    return av_dict_get(options, "", last, AV_DICT_IGNORE_SUFFIX);
}
