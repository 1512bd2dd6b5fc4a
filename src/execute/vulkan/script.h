/* A list of dispatches, and the tables that they read: plain data, made before any of it goes to
 * the device. See shaders/interface.h for what the tables hold. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "execute/vulkan/shaders/interface.h"

typedef enum Shader {
    SHADER_READ,
    SHADER_WRITE,
    SHADER_SAMPLE,
    SHADER_REDUCE,
    SHADER_CONV_PLAIN,
    SHADER_CONV_TILED,
    SHADER_CONV_MATRIX,
} Shader;

/* A shader with its specialisation constants, which make one pipeline. No picture's size is among
 * them, so a stream that changes size compiles nothing new. */
typedef struct ShaderVariant {
    int shader; /* Shader */
    int constants[CONSTANT_COUNT];
} ShaderVariant;

/* It has no padding, so two can be compared as bytes. */
typedef struct Dispatch {
    ShaderVariant variant;
    int parameters; /* in the tables */
    int groups[3], first_row;
    int waits;  /* for all that is before it */
    float cost; /* about its multiply-adds */
} Dispatch;

/* A zeroed one is empty. */
typedef struct Script {
    Dispatch *dispatches;
    int count, capacity;
    uint8_t *tables;
    size_t size, room;
} Script;

/* Adds zeroed bytes to the tables, and gives the index of their first word. They are aligned for
 * any shader. Pointers into the tables do not outlast this call. */
int script_reserve(Script *script, size_t size, VinferError *error);
int script_copy(Script *script, const void *data, size_t size, VinferError *error);

static inline void *script_at(const Script *script, int word)
{
    return script->tables + 4 * (size_t)word;
}

/* Adds a dispatch with these parameters. It is cut into bands of rows where it would cost more than
 * `most`. */
int script_add(Script *script, Dispatch dispatch, const void *parameters, size_t size, double most,
               VinferError *error);

/* A dispatch with a thread for each quad, or whatever else is counted. */
Dispatch plain_dispatch(Shader shader, int kind, int width, int height, int planes);

void script_free(Script *script);
