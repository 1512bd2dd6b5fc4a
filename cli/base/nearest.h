/* Finds the name that a misspelt one was meant to be. */
#pragma once

#include <libavutil/log.h>

/* Start with {.wanted = name}, and offer each real name. */
typedef struct NearestWord {
    const char *wanted;
    const char *best; /* NULL while nothing is close */
    int distance;
    char hint[96];
} NearestWord;

void nearest_offer(NearestWord *nearest, const char *name);

/* "; did you mean PREFIXNAME?", or `otherwise` when nothing was close. */
const char *nearest_hint(NearestWord *nearest, const char *prefix, const char *otherwise);

/* Whether an FFmpeg class or a child of it has the wanted option. Offers the other names. */
int class_has_option(const AVClass *class, NearestWord *nearest);
