#include "media/pace.h"

#include <libavutil/avutil.h>
#include <libavutil/time.h>

enum { LONGEST_SLEEP = AV_TIME_BASE / 20 }; /* before it looks whether to stop */

void pace_wait(Pace *pace, int64_t time, int (*is_stopped)(void *opaque), void *opaque)
{
    if (!pace->speed)
        return;
    if (!pace->has_begun) {
        pace->has_begun = 1;
        pace->first_time = time;
        pace->first_clock = av_gettime_relative();
    }
    const double played = (double)time - (double)pace->first_time - (double)pace->burst;
    const double due = (double)pace->first_clock + played / pace->speed;
    for (double left; (left = due - (double)av_gettime_relative()) > 0 && !is_stopped(opaque);)
        av_usleep((unsigned)FFMIN(left + 1, LONGEST_SLEEP));
}
