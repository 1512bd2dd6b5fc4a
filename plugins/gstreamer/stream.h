/* Buffers and events on their way through a filter, from the sink pad's handlers to the source pad.
 *
 * Events keep their places among the frames. A result is pushed by the thread that brings the next
 * buffer or, if it is ready sooner, by one of the stream's own, so a live source never has to
 * deliver another frame for it. Failures are posted as errors of the element. */
#pragma once

#include "formats.h"

typedef struct FilterStream FilterStream;

typedef struct StreamSettings {
    const char *filter, *options;
    gboolean posts_messages;
} StreamSettings;

/* What stays as it is while a stream is open. */
typedef struct StreamFacts {
    VinferTiming timing;
    FormatMap formats;
    int batch_size;
} StreamFacts;

/* NULL if it fails. */
FilterStream *stream_open(GstElement *element, GstPad *source_pad, const StreamSettings *settings,
                          StreamFacts *facts);

/* The pads must be inactive. */
void stream_close(FilterStream *stream);

/* These take the buffer or the event, which must be a serialized one. */
GstFlowReturn stream_buffer(FilterStream *stream, GstBuffer *buffer);
gboolean stream_event(FilterStream *stream, GstEvent *event);

/* As stream_event, for a segment. Results outside the `wanted` times are dropped: see seeks.h. */
gboolean stream_segment(FilterStream *stream, GstEvent *event, const GstClockTime wanted[2]);

/* Pushes every result that is owed, as at the end of the stream. More frames may follow. */
void stream_drain(FilterStream *stream);
