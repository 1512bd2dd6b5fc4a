#include "seeks.h"

GstEvent *seek_widen(WideSeek *seek, GstEvent *event, const VinferTiming *timing,
                     GstClockTime frame)
{
    double rate;
    GstFormat format;
    GstSeekFlags flags;
    GstSeekType start_type, stop_type;
    gint64 start, stop;
    gst_event_parse_seek(event, &rate, &format, &flags, &start_type, &start, &stop_type, &stop);
    const int before = timing->frames_before + timing->warm_up, after = timing->frames_after;
    /* A seek to a key frame or in a trick mode is meant to be quick. */
    if (!(before + after) || !frame || format != GST_FORMAT_TIME || rate < 0 ||
        start_type != GST_SEEK_TYPE_SET || start < 0 ||
        flags & (GST_SEEK_FLAG_KEY_UNIT | GST_SEEK_FLAG_TRICKMODE))
        return event;

    const gboolean stops = stop_type == GST_SEEK_TYPE_SET && stop >= 0;
    *seek = (WideSeek){gst_event_get_seqnum(event), start, stops ? stop : -1};
    /* One frame more at either end, since the times may fall inside frames. */
    start -= MIN(start, (before + 1) * (gint64)frame);
    if (stops)
        stop += MIN(G_MAXINT64 - stop, (after + 1) * (gint64)frame);
    GstEvent *wider = gst_event_new_seek(rate, format, flags, start_type, start, stop_type, stop);
    gst_event_set_seqnum(wider, seek->seqnum);
    gst_event_unref(event);
    return wider;
}

GstEvent *seek_narrow(const WideSeek *seek, GstEvent *event, GstClockTime wanted[2])
{
    GstSegment segment;
    gst_event_copy_segment(event, &segment);
    wanted[0] = wanted[1] = GST_CLOCK_TIME_NONE;
    if (gst_event_get_seqnum(event) != seek->seqnum || segment.format != GST_FORMAT_TIME)
        return event;

    wanted[0] = gst_segment_position_from_stream_time(&segment, GST_FORMAT_TIME, seek->start);
    wanted[1] = gst_segment_position_from_stream_time(&segment, GST_FORMAT_TIME, seek->stop);
    const GstClockTime base = gst_segment_to_running_time(&segment, GST_FORMAT_TIME, wanted[0]);
    if (GST_CLOCK_TIME_IS_VALID(base)) {
        /* Running times stay as they are, since the file's sound got the wider segment too. */
        segment.base = base;
        segment.offset = 0;
        segment.start = segment.position = wanted[0];
        segment.time = seek->start;
    }
    if (GST_CLOCK_TIME_IS_VALID(wanted[1]))
        segment.stop = wanted[1];
    GstEvent *narrower = gst_event_new_segment(&segment);
    gst_event_set_seqnum(narrower, seek->seqnum);
    gst_event_unref(event);
    return narrower;
}
