/* The values of options. */
#pragma once

#include <stdint.h>

/* These read an option's value, or name `option` (with its dashes) in a usage error. */
int parse_integer(const char *option, const char *text, int64_t min, int64_t max, int64_t *value);
int parse_number(const char *option, const char *text, double min, double max, double *value);
int parse_size(const char *option, const char *text, int *width, int *height);
