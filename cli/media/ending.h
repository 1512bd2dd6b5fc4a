/* Keeps the duration of the video's last frame, in formats that would take it from the others. */
#pragma once

#include <libavformat/avformat.h>

/* Zero it. Times are in the stream's time base. */
typedef struct Ending {
    int64_t packets;
    int64_t delay;         /* from the first packet's dts to its pts */
    int64_t pts, duration; /* of the frame that is shown last */
    AVPacket *held;        /* the latest packet, where the last one has to be changed */
} Ending;

/* Sees each packet of the video. May swap it for an earlier one, or leave it with no data. */
int ending_exchange(Ending *ending, const AVOutputFormat *container, AVPacket *packet);

/* Call it before the trailer. Gives the last packet, which is still to be written, or NULL. */
AVPacket *ending_finish(Ending *ending, AVFormatContext *file, const AVStream *video);

void ending_free(Ending *ending);
