/* GStreamer's raw video formats and caps in the library's terms. */
#pragma once

#include <gst/video/video.h>

#include <vinfer/binding.h>

enum { MAX_FORMATS = 64 };

/* What a filter makes of each format that it takes. */
typedef struct FormatMap {
    int count;
    GstVideoFormat formats[MAX_FORMATS][2]; /* in, out */
    gboolean keeps_rate;
} FormatMap;

/* The caps of both pads' templates. */
GstCaps *formats_caps(void);

/* `filter` is open. */
void format_map_init(FormatMap *map, const VinferFilter *filter);

/* What the pad of this direction can have, given the caps of the other. */
GstCaps *format_map_across(const FormatMap *map, const GstCaps *caps, GstPadDirection direction);

/* An image with all but its planes and times. `info` is that of the caps. */
VinferImage image_like(const GstCaps *caps, const GstVideoInfo *info);

/* The caps of the results for frames with these. NULL if GStreamer has no such format. */
GstCaps *caps_of_results(const GstCaps *caps, const GstVideoInfo *info, const VinferOutput *output,
                         const VinferTiming *timing);
