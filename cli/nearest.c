#include "nearest.h"

#include <libavutil/avstring.h>
#include <libavutil/opt.h>
#include <stdio.h>
#include <string.h>

enum { MAX_LENGTH = 48 };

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
            const int differs = av_tolower(a[i - 1]) != av_tolower(b[j - 1]);
            cost[i][j] =
                FFMIN3(cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + differs);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = FFMIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a_length][b_length];
}

void nearest_offer(Nearest *nearest, const char *name)
{
    const size_t wanted_length = strlen(nearest->wanted), length = strlen(name);
    if (wanted_length > MAX_LENGTH || length > MAX_LENGTH)
        return;
    const int distance = edit_distance(nearest->wanted, (int)wanted_length, name, (int)length);
    if (distance <= 1 + (int)wanted_length / 4 &&
        (!nearest->best || distance < nearest->distance)) {
        nearest->best = name;
        nearest->distance = distance;
    }
}

const char *nearest_hint(Nearest *nearest, const char *prefix, const char *otherwise)
{
    if (!nearest->best)
        return otherwise;
    snprintf(nearest->hint, sizeof nearest->hint, "; did you mean %s%s?", prefix, nearest->best);
    return nearest->hint;
}

int class_has_option(const AVClass *class, Nearest *nearest)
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
