/* How far a misspelt name is from a real one, for the library's and the command's "did you mean".
 */
#pragma once

#include <stdbool.h>
#include <string.h>

#include <libavutil/avstring.h>
#include <libavutil/macros.h>

enum { MAX_EDITED_LENGTH = 63 }; /* the rest of a longer name is not compared */

static inline bool same_letter(char a, char b)
{
    return av_tolower(a) == av_tolower(b);
}

/* Counts insertions, deletions, replacements and swaps of neighbours, in any letter case. */
static inline int edit_distance(const char *a, const char *b)
{
    const int a_length = (int)strnlen(a, MAX_EDITED_LENGTH),
              b_length = (int)strnlen(b, MAX_EDITED_LENGTH);
    int cost[MAX_EDITED_LENGTH + 1][MAX_EDITED_LENGTH + 1] = {{0}};
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            const int replaced = cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);
            cost[i][j] = FFMIN3(cost[i - 1][j] + 1, cost[i][j - 1] + 1, replaced);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                cost[i][j] = FFMIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a_length][b_length];
}
