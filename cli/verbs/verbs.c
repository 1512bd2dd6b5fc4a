#include "verbs/verbs.h"

#include <stddef.h>

const Verb verbs[] = {
    {"upscale", "Enlarge a video or picture", verb_upscale},
    {"detect", "Find and classify objects, as JSON Lines or a drawing", verb_detect},
    {NULL, NULL, NULL},
};
