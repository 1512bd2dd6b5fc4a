#include "base/nearest.h"

#include <libavutil/avstring.h>
#include <stdbool.h>
#include <string.h>

#include "base/error.h"
#include "base/numbers.h"

enum { MAX_LENGTH = 63 };

static bool same_letter(char a, char b)
{
    return av_tolower(a) == av_tolower(b);
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length)
{
    int cost[MAX_LENGTH + 1][MAX_LENGTH + 1] = {{0}};
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = min_int(min_int(cost[i - 1][j], cost[i][j - 1]) + 1,
                                 cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                cost[i][j] = min_int(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a_length][b_length];
}

void nearest_offer(Nearest *nearest, const char *name)
{
    const char *wanted = nearest->wanted;
    const int wanted_length = (int)strnlen(wanted, MAX_LENGTH);
    const int length = (int)strnlen(name, MAX_LENGTH);
    const int distance = edit_distance(wanted, wanted_length, name, length);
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
