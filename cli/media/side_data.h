/* Side data that describes a whole stream: orientation, HDR, ICC profile and projection.
 * It travels on the frames, so that a filter which changes or drops it has the last word. */
#pragma once

#include <libavformat/avformat.h>

/* Adds what the frame lacks. */
int side_data_to_frame(AVFrame *frame, const AVStream *stream);
int side_data_to_stream(AVStream *stream, const AVFrame *frame);
