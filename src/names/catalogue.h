/* The models that have names: those of catalogue.yml, which the build embeds, and those of the
 * user's own file, which VINFER_CATALOGUE names. The list is read afresh each time, with the
 * environment as it then is, so nothing here is shared between threads. */
#pragma once

#include <vinfer/vinfer.h>

/* The text of catalogue.yml. */
extern const VinferBinary embedded_catalogue;

/* The list is freed with vinfer_model_list_free. Leaves `is_cached` unset. */
int catalogue_read(VinferModelList **list, VinferError *error);

/* NULL if there is no such name. */
const VinferNamedModel *catalogue_find(const VinferModelList *list, const char *name);

/* Whether a model could have this name. One that could not is a file's. */
int is_model_name(const char *text);
