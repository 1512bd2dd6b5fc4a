#include <stdlib.h>
#include <string.h>

#include <libavutil/avstring.h>

#include "filters/analysis/analysis.h"

enum { MAX_METADATA_SIDE = 8192 };

bool metadata_is(const Filter *filter, const char *key, const char *value)
{
    const char *found = network_metadata(filter->network, key);
    return found && !av_strcasecmp(found, value);
}

/* The larger number in "[480, 640]". */
int trained_side(const Filter *filter)
{
    const char *at = network_metadata(filter->network, "imgsz");
    long side = 0;
    while (at && *(at += strcspn(at, "0123456789"))) {
        char *end;
        const long number = strtol(at, &end, 10);
        side = FFMAX(side, number);
        at = end;
    }
    return side <= MAX_METADATA_SIDE ? (int)side : 0;
}
