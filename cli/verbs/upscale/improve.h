/* What the verbs upscale and restore share: the options that say what to deliver, and the job that
 * deinterlaces, runs the passes and sets the encoder to keep their gain. */
#pragma once

#include "verbs/upscale/passes.h"
#include "verbs/verbs.h"

typedef struct Improvement {
    Job job;
    Passes passes;
    const char *scale, *size, *compare; /* the options' texts, or NULL */
    int pads;
} Improvement;

/* `scale` is the verb's default. Parses the command line, with `syntax` completed by the operands,
 * and runs the job, which the verb has initialised and must free. */
int improve(Improvement *improvement, VerbSyntax syntax, const char *scale, int argc, char **argv);

int improve_take_option(void *improvement, const char *value);

/* For a verb's list of options. */
#define IMPROVE_OPTIONS(improvement)                                                             \
    {"size", "SIZE", "720p, 1080p, 1440p, 4k, -2x1080 or 1920x1080, instead of --scale",         \
     .value = &(improvement)->size},                                                             \
        {"pad", NULL, "Fill the frame of --size with black bars", .flag = &(improvement)->pads}, \
        {"option", "KEY=VALUE", "An option of the filter, such as device=GPU",                   \
         .take = improve_take_option},                                                           \
        {"compare", "FILE", "Also write before and after: all as a video, or a crop as .png",    \
         .value = &(improvement)->compare},                                                      \
        RESUME_OPTION(&(improvement)->job)
