/* The filters that exist, and their option groups. */
#pragma once

#include "filters/filter.h"

int catalog_find(const FilterClass **class, const char *name, VinferError *error);

/* Reads a value of dnn_backend: a name or a number. *name is NULL for auto, and lasts for ever.
 * A backend with a number need not be installed. */
int catalog_backend(const char **name, const char *text, VinferError *error);
