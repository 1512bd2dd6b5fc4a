/* From half floats to single ones. libswscale would clip them to 0-1, and EXR's range with that. */
#pragma once

#include <libavutil/frame.h>

/* Whether the formats differ in that alone. */
int is_widening(enum AVPixelFormat from, enum AVPixelFormat to);

/* Replaces the frame's picture. */
int widen_halves(AVFrame *frame, enum AVPixelFormat to);
