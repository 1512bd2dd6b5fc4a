#include "base/downloads.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <libavutil/log.h>

#include "base/message.h"
#include "base/signals.h"

enum { BAR_WIDTH = 30 };

static void draw_bar(const VinferNamedModel *model, int percent)
{
    char bar[BAR_WIDTH + 1] = "", line[128];
    memset(bar, '#', (size_t)(percent * BAR_WIDTH / 100));
    snprintf(line, sizeof line, "%.24s [%-*s] %d%% of %.1f MB", model->name, BAR_WIDTH, bar,
             percent, (double)model->size / 1e6);
    message_status_line(line);
}

int show_download(void *opaque, const VinferNamedModel *model, int64_t received)
{
    (void)opaque;
    static _Thread_local int shown = -1; /* percent */
    const int percent = received == VINFER_DOWNLOAD_OVER ? -1 : (int)(received * 100 / model->size);
    if (percent != shown && isatty(STDERR_FILENO) && av_log_get_level() >= AV_LOG_INFO) {
        if (percent < 0)
            message_status_line(NULL);
        else
            draw_bar(model, percent);
    }
    shown = percent;
    return signals_caught();
}
