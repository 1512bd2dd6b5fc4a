/* Printing what came from a model's file, which may hold any bytes. */
#pragma once

#include <jansson.h>
#include <libavutil/bprint.h>

#include "trial/trial.h"

/* A JSON string in which what is not UTF-8 is replaced; null for NULL. */
json_t *json_text(const char *text);

/* Gives the array with the value added. If either is NULL or memory is short, releases both and
 * gives NULL. */
json_t *appended(json_t *array, json_t *value);

/* Prints and releases the value. NULL is taken for a lack of memory. */
int print_json(json_t *value);

/* Control characters are shown as '?', so that a name cannot steer the terminal. */
void print_plain(const char *text);

/* Flushes standard output, and reports a failure to write it. */
int finish_printing(void);

/* A command line, quoted for the shell, that runs the model as the trial does. */
int describe_command(AVBPrint *text, const Trial *trial);
