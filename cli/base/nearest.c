#include "base/nearest.h"

#include <libavutil/opt.h>
#include <stdio.h>
#include <string.h>

#include "edit_distance.h"

void nearest_offer(NearestWord *nearest, const char *name)
{
    const size_t wanted_length = strlen(nearest->wanted), length = strlen(name);
    if (wanted_length > MAX_EDITED_LENGTH || length > MAX_EDITED_LENGTH)
        return;
    const int distance = edit_distance(nearest->wanted, name);
    if (distance <= 1 + (int)wanted_length / 4 &&
        (!nearest->best || distance < nearest->distance)) {
        nearest->best = name;
        nearest->distance = distance;
    }
}

const char *nearest_hint(NearestWord *nearest, const char *prefix, const char *otherwise)
{
    if (!nearest->best)
        return otherwise;
    snprintf(nearest->hint, sizeof nearest->hint, "; did you mean %s%s?", prefix, nearest->best);
    return nearest->hint;
}

int class_has_option(const AVClass *class, NearestWord *nearest)
{
    for (const AVOption *option = NULL; (option = av_opt_next((void *)&class, option));) {
        if (option->type == AV_OPT_TYPE_CONST)
            continue;
        if (!strcmp(option->name, nearest->wanted))
            return 1;
        nearest_offer(nearest, option->name);
    }
    void *cursor = NULL;
    for (const AVClass *child; (child = av_opt_child_class_iterate(class, &cursor));)
        if (class_has_option(child, nearest))
            return 1;
    return 0;
}
