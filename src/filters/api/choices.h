/* All that a user chose for one filter. An option is looked for in the filter's own group, then
 * in dnn_base, dnn_picture and the backends' groups, so users need not know where it belongs. */
#pragma once

#include <libavutil/dict.h>

#include "filters/filter.h"
#include "stream/timeline.h"

typedef struct BackendChoices BackendChoices;

typedef struct Choices {
    const FilterClass *class;
    const char *backend; /* NULL: auto */
    void *own;           /* the settings of the class's group */
    BaseSettings *base;
    PictureSettings *picture; /* only a filter that makes pictures lets them be set */
    TimelineSettings *timeline;
    BackendChoices *backends; /* those whose settings have been needed */
    AVDictionary *given;      /* the text of each option that was set */
} Choices;

/* Needs choices_free even on failure. */
int choices_init(Choices *choices, const FilterClass *class, VinferError *error);
void choices_free(Choices *choices);

int choices_set(Choices *choices, const char *name, const char *text, VinferError *error);
int choices_set_binary(Choices *choices, const char *name, const void *data, size_t size,
                       VinferError *error);
int choices_parse(Choices *choices, const char *arguments, VinferError *error);

/* A model may say how it is to be run: metadata named vinfer.OPTION is taken for each option that
 * describes the model, unless the user has set it. */
int choices_follow_metadata(Choices *choices, const Network *network, VinferError *error);

/* Takes each of the entry's options that the user has not set. */
int choices_follow_catalogue(Choices *choices, const VinferNamedModel *entry, VinferError *error);

/* The values of a backend's own group: NULL if it has none. */
int choices_of_backend(Choices *choices, const VinferBackend *backend, void **settings,
                       VinferError *error);

/* Warns of options that were set for any backend but this one. */
void choices_warn_unused(const Choices *choices, const char *backend, const Log *log);
