/* Reads a number as FFmpeg's options do, such as 0.5, 1/255 or 512Mi, whatever the program's
 * locale. Safe from any thread. */
#pragma once

#include <stddef.h>

/* Reads `length` characters as FFmpeg reads a numeric option, whatever the locale: 0.5, 0x10, 4Ki,
 * 1/255. The result is finite. Gives VINFER_ERROR_USAGE for anything else, or VINFER_ERROR_MEMORY.
 */
int number_parse(double *number, const char *text, size_t length);
