/* Warns when a file that has no timestamps will play a stream at other times than its own. */
#pragma once

#include <libavformat/avformat.h>

/* Of one stream. Zero it. Times are in AV_TIME_BASE units. */
typedef struct Drift {
    int64_t packets;
    int64_t origin; /* of the video's first packet */
    int64_t next;   /* the end of the audio's last */
    int told;
} Drift;

/* Each takes a stream's packets in order. `start` is the time at which the file starts to play, or
 * AV_NOPTS_VALUE if the stream's own start does not matter. */
void drift_see_video(Drift *drift, const AVOutputFormat *container, const AVPacket *packet,
                     AVRational rate, int64_t start);
void drift_see_audio(Drift *drift, const AVOutputFormat *container, const AVPacket *packet,
                     const AVStream *from, int64_t start);
