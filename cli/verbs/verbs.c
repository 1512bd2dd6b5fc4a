#include "verbs/verbs.h"

#include <stddef.h>

const Verb verbs[] = {
    {"upscale", "Enlarge a video or picture", verb_upscale},
    {NULL, NULL, NULL},
};
