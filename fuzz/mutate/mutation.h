/* Changes to a model that keep its syntax. Changed bytes alone seldom get past the parser, and
 * never spell an operator that the seeds lack. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <vinfer/module.h>

typedef struct Mutation {
    VinferFormat format;
    uint8_t *data;
    size_t size, capacity;
    unsigned seed;
} Mutation;

typedef struct Span {
    size_t start, size;
} Span;

/* For LLVMFuzzerCustomMutator. Gives the new size. */
size_t mutate_model(Mutation mutation);

/* ---- For the two syntaxes. Each `bool` says whether the model was changed. ---- */

bool mutate_xml(Mutation *mutation);
bool mutate_protobuf(Mutation *mutation);

size_t choose_below(Mutation *mutation, size_t count);
int64_t choose_number(Mutation *mutation);

/* `bytes` may lie in the model. */
bool replace(Mutation *mutation, Span span, const void *bytes, size_t size);

bool is_operator(const Mutation *mutation, Span span);
bool replace_operator(Mutation *mutation, Span span);

/* Sets an element of an integer tensor, or leaves the change to libFuzzer. */
bool change_bytes(Mutation *mutation, Span span);
