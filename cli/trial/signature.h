/* A model's signature as `vinfer inspect` shows it. It travels as JSON, since the trial that finds
 * it may run in another process. */
#pragma once

#include <jansson.h>
#include <vinfer/vinfer.h>

/* NULL if memory ran out. */
json_t *signature_json(const VinferSignature *signature);

/* The same as lines of text. */
void print_signature(const json_t *signature);
