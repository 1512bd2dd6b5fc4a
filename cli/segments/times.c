#include "segments/times.h"

#include <libavutil/common.h>
#include <libavutil/mem.h>
#include <stdlib.h>

#include "base/message.h"

int times_add(Times *times, int64_t time)
{
    return av_dynarray2_add((void **)&times->items, &times->count, sizeof time,
                            (const uint8_t *)&time)
               ? STATUS_OK
               : OUT_OF_MEMORY();
}

static int compare(const void *a, const void *b)
{
    return FFDIFFSIGN(*(const int64_t *)a, *(const int64_t *)b);
}

void times_sort(Times *times)
{
    if (times->count)
        qsort(times->items, times->count, sizeof *times->items, compare);
}

int times_before(const Times *times, int64_t time)
{
    int low = 0, high = times->count;
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (times->items[middle] < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
