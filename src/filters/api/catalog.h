/* The list of filters, and the option groups that each shows to programs. The values of
 * dnn_backend depend on the modules that are installed, so those tables are made on first use.
 * Safe from any thread. */
#pragma once

#include "filters/filter.h"

int catalog_find(const FilterClass **class, const char *name, VinferError *error);

/* Reads a value of dnn_backend: a name or a number. *name is NULL for auto, and lasts for ever.
 * A backend with a number need not be installed. */
int catalog_backend(const char **name, const char *text, VinferError *error);
