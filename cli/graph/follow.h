/* Carries a frame's boxes through a libavfilter graph. FFmpeg's filters leave boxes where they were
 * while the picture moves, and its later versions drop them on scaling. So they go round the graph
 * in the frame's opaque_ref, and are then moved as the graph moved the picture. */
#pragma once

#include <libavfilter/avfilter.h>

#include "graph/chain.h"

/* Before a frame goes into the graph that ends in `sink`. */
int boxes_hold(AVFrame *frame, const AVFilterContext *sink);

/* After a frame has come out of `sink`. Boxes that cannot be followed are dropped, with a notice.
 */
int boxes_follow(AVFrame *frame, const AVFilterContext *sink);

/* The source whose frames, with their properties, come out of `sink`. */
const AVFilterContext *main_source_of(const AVFilterContext *sink);

/* Of the `count` libavfilter entries from `first` on, how many one graph may hold. Boxes move only
 * between graphs, so a filter that reads them cannot share one with a filter that moves them. */
int boxes_limit_graph(const Chain *chain, int first, int count);
