#include "base/nearest.h"

#include <libavutil/avstring.h>
#include <stdbool.h>
#include <string.h>

#include "base/error.h"
#include "base/numbers.h"
#include "edit_distance.h"

void nearest_offer(Nearest *nearest, const char *name)
{
    const char *wanted = nearest->wanted;
    const int wanted_length = (int)strnlen(wanted, MAX_EDITED_LENGTH);
    const int length = (int)strnlen(name, MAX_EDITED_LENGTH);
    const int distance = edit_distance(wanted, name);
    /* "backend" for dnn_backend and "model_path" for model are far by edits, yet plain to see. */
    const bool contained = min_int(wanted_length, length) >= 4 &&
                           (av_stristr(name, wanted) || av_stristr(wanted, name));
    const bool close = contained || distance <= (max_int(wanted_length, length) + 2) / 3;
    if (close && (!nearest->name || distance < nearest->distance)) {
        nearest->name = name;
        nearest->distance = distance;
    }
}

void nearest_suggest(const Nearest *nearest, VinferError *error)
{
    if (nearest->name)
        error_append(error, "; did you mean '%s'?", nearest->name);
}
