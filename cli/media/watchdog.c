#include "media/watchdog.h"

#include <libavformat/avio.h>
#include <libavutil/avstring.h>
#include <libavutil/time.h>
#include <string.h>

#include "base/message.h"

enum { USUAL_SECONDS = 10, PLAYLIST_SECONDS = 30 };

static int is_on_network(const FileOptions *file)
{
    return !local_path(file->name) && strstr(file->name, "://");
}

/* A playlist is silent for as long as one of its pieces lasts. */
static int is_playlist(const FileOptions *file)
{
    return (file->format && av_match_name(file->format, "hls,dash")) ||
           strstr(file->name, ".m3u8") || strstr(file->name, ".mpd");
}

void watchdog_init(Watchdog *watchdog, const InputConfig *config)
{
    const FileOptions *file = &config->file;
    if (!is_on_network(file))
        return;
    if (config->stall_timeout)
        watchdog->patience = FFMAX(config->stall_timeout, 0);
    else if (config->keeps_up)
        watchdog->patience =
            (is_playlist(file) ? PLAYLIST_SECONDS : USUAL_SECONDS) * (int64_t)AV_TIME_BASE;
}

int awaits_sender(const InputConfig *config)
{
    const Settings *settings = &config->file.settings;
    const char *query = strchr(config->file.name, '?');
    int listens = query && strstr(query, "listen");
    for (int i = 0; i < settings->count; i++)
        listens |=
            strstr(settings->items[i].name, "listen") || strstr(settings->items[i].value, "listen");
    return listens;
}

void watchdog_arm(Watchdog *watchdog, int64_t more)
{
    if (watchdog->patience)
        watchdog->deadline = av_sat_add64(av_gettime_relative() + watchdog->patience, more);
}

void watchdog_disarm(Watchdog *watchdog)
{
    watchdog->deadline = 0;
}

int watchdog_gives_up(Watchdog *watchdog)
{
    const int64_t deadline = watchdog->deadline;
    if (deadline && av_gettime_relative() > deadline)
        watchdog->has_given_up = 1;
    return watchdog->has_given_up;
}

int watchdog_fail(const Watchdog *watchdog, const char *name, const char *outcome)
{
    return FAIL("%s has stalled: timed out after %g s with nothing to read%s; check the source, or "
                "wait longer with -stall_timeout SECONDS before -i",
                name, (double)watchdog->patience / AV_TIME_BASE, outcome);
}
