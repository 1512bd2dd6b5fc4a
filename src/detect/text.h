/* From the bytes of a text file to clean lines of UTF-8. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include <vinfer/vinfer.h>

/* Takes UTF-8, or UTF-16 with a byte order mark. FFmpeg takes any bytes as labels, so those that
 * are not UTF-8 are read as Windows-1252, which sets *guessed. Each line of *text ends in '\n', and
 * has no byte order mark or trailing spaces. Free it with av_free, even after a failure. */
int text_decode(char **text, const uint8_t *data, size_t size, bool *guessed, VinferError *error);

/* Whether two UTF-8 strings differ only in letter case, whatever the program's locale. */
bool same_in_any_case(const char *a, const char *b);
