#include "segments/timeline.h"

#include <libavutil/common.h>
#include <libavutil/mem.h>

#include "base/message.h"

static int add_sorted(Timeline *timeline, const Times *packets, const Times *sorted)
{
    Times *shown = &timeline->shown;
    const int first = shown->count;
    const int64_t last = first ? shown->items[first - 1] : INT64_MIN;
    /* Like encoder_send, for the frames before the seam, which the segment's encoder never saw. */
    for (int i = 0; i < sorted->count; i++)
        TRY(times_add(shown, FFMAX(sorted->items[i], av_sat_add64(last, i + 1))));
    for (int i = 0; i < packets->count; i++) {
        const int place = times_before(sorted, packets->items[i]);
        timeline->delay = FFMAX(timeline->delay, i - place);
        TRY(times_add(&timeline->stored, shown->items[first + place]));
    }
    return STATUS_OK;
}

int timeline_add(Timeline *timeline, const Times *packets, int delay)
{
    if (!packets->count)
        return STATUS_OK;
    Times sorted = {av_memdup(packets->items, packets->count * sizeof *packets->items),
                    packets->count};
    if (!sorted.items)
        return OUT_OF_MEMORY();
    times_sort(&sorted);
    timeline->delay = FFMAX(timeline->delay, delay);
    const int status = add_sorted(timeline, packets, &sorted);
    av_free(sorted.items);
    return status;
}

int64_t timeline_dts(const Timeline *timeline, int packet, int64_t duration)
{
    const int64_t *shown = timeline->shown.items;
    const int delay = timeline->delay;
    if (packet >= delay)
        return shown[packet - delay];
    if (delay < timeline->shown.count)
        return av_sat_sub64(shown[packet], av_sat_sub64(shown[delay], shown[0]));
    return av_sat_sub64(shown[0], (delay - packet) * av_clip64(duration, 1, INT_MAX));
}

void timeline_free(Timeline *timeline)
{
    av_free(timeline->stored.items);
    av_free(timeline->shown.items);
}
