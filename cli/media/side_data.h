/* Side data that describes a whole stream: orientation, HDR, ICC profile and projection.
 * It travels on the frames, so that a filter which changes or drops it has the last word. */
#pragma once

#include <libavformat/avformat.h>

int side_data_rides_on_frames(enum AVPacketSideDataType type);

/* Whether it says only what would be assumed without it. */
int side_data_is_trivial(const AVFrameSideData *entry);

/* Adds what the frame lacks. */
int side_data_to_frame(AVFrame *frame, const AVStream *stream);
/* The stream has its pixel format already. */
int side_data_to_stream(AVStream *stream, const AVFrame *frame);

/* Whether an ICC profile describes pictures of this format: a gray one does not describe RGB. */
int profile_fits(const AVFrameSideData *profile, enum AVPixelFormat format);
