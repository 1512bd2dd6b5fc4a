/* Gives libavfilter's hardware filters their device, and their frames in the right memory. */
#pragma once

#include <libavfilter/avfilter.h>

/* Like avfilter_link to the first filter of a graph, from a source of frames like `frame`. Puts an
 * upload or a download between them if the filters need their frames elsewhere. */
int hardware_link(AVFilterContext *source, const AVFrame *frame, AVFilterContext *first,
                  unsigned pad);
