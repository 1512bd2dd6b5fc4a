#pragma once

#include <stdbool.h>

/* Whether two UTF-8 strings differ only in letter case, whatever the program's locale. */
bool same_in_any_case(const char *a, const char *b);
