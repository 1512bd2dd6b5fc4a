#include "verbs/verbs.h"

#include <stddef.h>

const Verb verbs[] = {
    {"restore", "Take noise and compression damage out of a video or picture", verb_restore},
    {"upscale", "Enlarge a video or picture", verb_upscale},
    {"interpolate", "Raise the frame rate, or make slow motion", verb_interpolate},
    {"matte", "Cut the subject out, or replace its background", verb_matte},
    {"detect", "Find and classify objects, as JSON Lines or a drawing", verb_detect},
    {"inspect", "Describe a model, and tell which backends run it", verb_inspect},
    {"models", "List the models that have names, or fetch one", verb_models},
    {"backends", "List the backends and their devices", verb_backends},
    {"bench", "Find the fastest options for a model", verb_bench},
    {"plan", "Cut a long job into segments, and list those to compute", verb_plan},
    {"segment", "Compute one segment of a planned job", verb_segment},
    {"join", "Join a job's segments into its output", verb_join},
    {NULL, NULL, NULL},
};
