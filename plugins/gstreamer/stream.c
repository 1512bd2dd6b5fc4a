#include "stream.h"

#include <stdlib.h>

#include "metadata.h"

GST_DEBUG_CATEGORY_EXTERN(vinfer_debug);
#define GST_CAT_DEFAULT vinfer_debug

/* A buffer whose results have not all gone yet. Its images carry it as their `user`. */
typedef struct HeldBuffer {
    GstBuffer *buffer;
    void *first_plane; /* a result that has the same one is the buffer's own picture */
    GQueue events;     /* that came before it */
    gboolean has_had_result;
} HeldBuffer;

struct FilterStream {
    GstElement *element;
    GstPad *pad;
    gboolean posts_messages;
    GThreadPool *pusher;

    GMutex lock; /* guards all below, and is held while pushing, which keeps the order */
    VinferFilter *filter;
    GstCaps *caps; /* of the input; NULL until it is negotiated */
    GstVideoInfo input, output;
    VinferImage like;
    GstBufferPool *pool;
    GQueue held;        /* oldest first */
    GQueue events;      /* that came after the newest of those */
    GstFlowReturn flow; /* the first that was not OK since the stream began or was flushed */
    GstClockTime wanted[2];
    gboolean is_broken; /* the next buffer that is pushed does not follow the last */
};

static GstFlowReturn fail(FilterStream *stream, int status, const VinferError *error)
{
    if (status == VINFER_ERROR_USAGE)
        GST_ELEMENT_ERROR(stream->element, LIBRARY, SETTINGS, ("%s", error->message), (NULL));
    else if (status == VINFER_ERROR_IO)
        GST_ELEMENT_ERROR(stream->element, RESOURCE, OPEN_READ, ("%s", error->message), (NULL));
    else
        GST_ELEMENT_ERROR(stream->element, STREAM, FAILED, ("%s", error->message), (NULL));
    return GST_FLOW_ERROR;
}

static void push_events(FilterStream *stream, GQueue *events)
{
    for (GstEvent *event; (event = g_queue_pop_head(events));)
        gst_pad_push_event(stream->pad, event);
}

/* Sticky events, such as tags, outlast a flush. */
static void keep_sticky_events(FilterStream *stream, GQueue *events)
{
    for (GstEvent *event; (event = g_queue_pop_head(events)); gst_event_unref(event))
        if (GST_EVENT_IS_STICKY(event))
            (void)gst_pad_store_sticky_event(stream->pad, event);
}

typedef void (*EventsFate)(FilterStream *stream, GQueue *events);

/* Lets go of the buffers before `kept`, or of all. */
static void let_go(FilterStream *stream, const HeldBuffer *kept, EventsFate fate)
{
    while (stream->held.head && stream->held.head->data != kept) {
        HeldBuffer *held = g_queue_pop_head(&stream->held);
        fate(stream, &held->events);
        gst_buffer_unref(held->buffer);
        g_free(held);
    }
}

/* ---- Results ---- */

static GstClockTime clock_time(const VinferImage *result, int64_t ticks)
{
    return ticks < 0
               ? GST_CLOCK_TIME_NONE
               : gst_util_uint64_scale(ticks, result->time_num * GST_SECOND, result->time_den);
}

static GstFlowReturn copy_picture(FilterStream *stream, GstBuffer **buffer,
                                  const VinferImage *result)
{
    const GstFlowReturn flow = gst_buffer_pool_acquire_buffer(stream->pool, buffer, NULL);
    GstVideoFrame to;
    if (flow != GST_FLOW_OK || !gst_video_frame_map(&to, &stream->output, *buffer, GST_MAP_WRITE)) {
        gst_clear_buffer(buffer);
        return fail(stream, VINFER_ERROR_MEMORY, &(VinferError){"out of memory"});
    }
    GstVideoFrame from = to;
    for (guint plane = 0; plane < GST_VIDEO_FRAME_N_PLANES(&to); plane++) {
        from.data[plane] = result->planes[plane];
        from.info.stride[plane] = (int)result->strides[plane];
    }
    gst_video_frame_copy(&to, &from);
    gst_video_frame_unmap(&to);
    return GST_FLOW_OK;
}

/* A buffer with other strides than the caps imply would need a downstream that reads its meta. */
static gboolean can_pass_on(const FilterStream *stream, const HeldBuffer *held,
                            const VinferImage *result)
{
    const GstVideoMeta *meta = gst_buffer_get_video_meta(held->buffer);
    for (guint plane = 0; meta && plane < meta->n_planes; plane++)
        if (meta->stride[plane] != stream->output.stride[plane] ||
            meta->offset[plane] != stream->output.offset[plane])
            return FALSE;
    return result->planes[0] == held->first_plane;
}

static GstFlowReturn make_buffer(FilterStream *stream, GstBuffer **buffer, const HeldBuffer *held,
                                 const VinferImage *result)
{
    if (can_pass_on(stream, held, result)) {
        *buffer = gst_buffer_copy_region(held->buffer, GST_BUFFER_COPY_MEMORY, 0, -1);
    } else {
        const GstFlowReturn flow = copy_picture(stream, buffer, result);
        if (flow != GST_FLOW_OK)
            return flow;
    }
    gst_buffer_copy_into(*buffer, held->buffer, GST_BUFFER_COPY_FLAGS, 0, -1);
    /* Captions and time codes must not come again with the frames that an interpolator adds. */
    if (held->has_had_result)
        GST_BUFFER_FLAG_UNSET(*buffer, GST_BUFFER_FLAG_DISCONT);
    else
        metadata_carry(*buffer, &stream->output, held->buffer, &stream->input);
    if (stream->is_broken)
        GST_BUFFER_FLAG_SET(*buffer, GST_BUFFER_FLAG_DISCONT);
    stream->is_broken = FALSE;
    return GST_FLOW_OK;
}

static void post_objects(const FilterStream *stream, GstClockTime time, const char *json)
{
    GstStructure *fields = gst_structure_new("vinfer", "timestamp", G_TYPE_UINT64, time, "objects",
                                             G_TYPE_STRING, json, NULL);
    gst_element_post_message(stream->element,
                             gst_message_new_element(GST_OBJECT(stream->element), fields));
}

static GstFlowReturn push_result(FilterStream *stream, const VinferImage *result)
{
    HeldBuffer *held = result->user;
    let_go(stream, held, push_events);
    push_events(stream, &held->events);

    const GstClockTime start = clock_time(result, result->pts);
    const gboolean is_timed = GST_CLOCK_TIME_IS_VALID(start);
    const GstClockTime end = is_timed ? clock_time(result, result->pts + result->duration) : start;
    /* Times are rounded to nanoseconds, so the frame before the first may reach one into it. */
    if (is_timed && ((GST_CLOCK_TIME_IS_VALID(stream->wanted[0]) && start < stream->wanted[0] &&
                      end <= stream->wanted[0] + 1) ||
                     start >= stream->wanted[1])) {
        stream->is_broken = TRUE;
        return GST_FLOW_OK;
    }

    GstBuffer *buffer;
    const GstFlowReturn flow = make_buffer(stream, &buffer, held, result);
    if (flow != GST_FLOW_OK)
        return flow;
    held->has_had_result = TRUE;
    GST_BUFFER_PTS(buffer) = start;
    GST_BUFFER_DURATION(buffer) = end > start ? end - start : GST_BUFFER_DURATION(held->buffer);

    const char *json;
    VinferError error;
    const int status = metadata_write(buffer, held->buffer, result, &json, &error);
    if (status < 0) {
        gst_buffer_unref(buffer);
        return fail(stream, status, &error);
    }
    if (json && stream->posts_messages)
        post_objects(stream, start, json);
    return gst_pad_push(stream->pad, buffer);
}

/* Waits only where vinfer_filter_receive does. */
static void push_results(FilterStream *stream)
{
    while (stream->flow == GST_FLOW_OK) {
        VinferImage result;
        VinferError error;
        const int status = vinfer_filter_receive_image(stream->filter, &result, &error);
        if (status == VINFER_AGAIN || status == VINFER_EOF)
            break;
        stream->flow = status < 0 ? fail(stream, status, &error) : push_result(stream, &result);
        vinfer_image_release(&result);
    }
}

static void push_in_background(gpointer item, gpointer opaque)
{
    (void)item;
    FilterStream *stream = opaque;
    g_mutex_lock(&stream->lock);
    if (stream->filter && stream->held.length)
        push_results(stream);
    g_mutex_unlock(&stream->lock);
}

static void request_ended(void *opaque)
{
    FilterStream *stream = opaque;
    if (!g_thread_pool_unprocessed(stream->pusher))
        g_thread_pool_push(stream->pusher, stream, NULL);
}

/* ---- Buffers ---- */

static void unmap_frame(void *owner)
{
    gst_video_frame_unmap(owner);
    g_free(owner);
}

/* A camera or a decoder with a few buffers would wait for ever for those that the filter holds. */
static GstBuffer *safe_to_hold(GstBuffer *buffer)
{
    guint most = 0;
    if (buffer->pool) {
        GstStructure *config = gst_buffer_pool_get_config(buffer->pool);
        gst_buffer_pool_config_get_params(config, NULL, NULL, NULL, &most);
        gst_structure_free(config);
    }
    GstBuffer *copy = most ? gst_buffer_copy_deep(buffer) : NULL;
    if (copy)
        gst_buffer_unref(buffer);
    return copy ? copy : buffer;
}

static VinferImage image_of(const FilterStream *stream, GstVideoFrame *frame, HeldBuffer *held)
{
    VinferImage image = stream->like;
    for (guint plane = 0; plane < GST_VIDEO_FRAME_N_PLANES(frame); plane++) {
        image.planes[plane] = GST_VIDEO_FRAME_PLANE_DATA(frame, plane);
        image.strides[plane] = GST_VIDEO_FRAME_PLANE_STRIDE(frame, plane);
    }
    GstBuffer *buffer = held->buffer;
    const GstVideoInfo *info = &stream->input;
    image.pts = GST_BUFFER_PTS_IS_VALID(buffer) ? (int64_t)GST_BUFFER_PTS(buffer) : INT64_MIN;
    if (GST_BUFFER_DURATION_IS_VALID(buffer))
        image.duration = (int64_t)GST_BUFFER_DURATION(buffer);
    else if (info->fps_n)
        image.duration = (int64_t)gst_util_uint64_scale(GST_SECOND, info->fps_d, info->fps_n);
    image.time_num = 1;
    image.time_den = GST_SECOND;
    image.user = held;
    image.release = unmap_frame;
    image.owner = frame;
    metadata_read(&image, buffer);
    return image;
}

static void send_buffer(FilterStream *stream, GstBuffer *buffer)
{
    HeldBuffer *held = g_new(HeldBuffer, 1);
    *held = (HeldBuffer){.buffer = safe_to_hold(buffer), .events = stream->events};
    g_queue_init(&stream->events);
    g_queue_push_tail(&stream->held, held);

    GstVideoFrame *frame = g_new(GstVideoFrame, 1);
    if (!gst_video_frame_map(frame, &stream->input, held->buffer, GST_MAP_READ)) {
        g_free(frame);
        stream->flow = fail(stream, VINFER_ERROR_INVALID,
                            &(VinferError){"a buffer does not hold a picture of its caps' size"});
        return;
    }
    VinferImage image = image_of(stream, frame, held);
    held->first_plane = image.planes[0];
    int status = VINFER_AGAIN;
    while (status == VINFER_AGAIN && stream->flow == GST_FLOW_OK) {
        VinferError error;
        status = vinfer_filter_send_image(stream->filter, &image, &error);
        if (status < 0 && status != VINFER_AGAIN)
            stream->flow = fail(stream, status, &error);
        push_results(stream);
    }
    if (status < 0)
        vinfer_image_release(&image);
}

GstFlowReturn stream_buffer(FilterStream *stream, GstBuffer *buffer)
{
    g_mutex_lock(&stream->lock);
    /* A pad that is not linked may be so later. */
    if (stream->flow == GST_FLOW_NOT_LINKED)
        stream->flow = GST_FLOW_OK;
    if (stream->caps && stream->flow == GST_FLOW_OK)
        send_buffer(stream, buffer);
    else
        gst_buffer_unref(buffer);
    const GstFlowReturn flow = stream->caps ? stream->flow : GST_FLOW_NOT_NEGOTIATED;
    g_mutex_unlock(&stream->lock);
    return flow;
}

/* ---- Events ---- */

static void restart(FilterStream *stream, EventsFate fate)
{
    VinferError error;
    const int status = vinfer_filter_reset(stream->filter, &error);
    if (status < 0)
        stream->flow = fail(stream, status, &error);
    let_go(stream, NULL, fate);
    fate(stream, &stream->events);
}

static void drain(FilterStream *stream)
{
    if (!stream->held.length)
        return;
    /* A failure here is one that the next receive repeats. */
    (void)vinfer_filter_send_image(stream->filter, NULL, NULL);
    push_results(stream);
    restart(stream, push_events);
}

void stream_drain(FilterStream *stream)
{
    g_mutex_lock(&stream->lock);
    drain(stream);
    g_mutex_unlock(&stream->lock);
}

static void drop_pool(FilterStream *stream)
{
    if (stream->pool)
        gst_buffer_pool_set_active(stream->pool, FALSE);
    gst_clear_object(&stream->pool);
}

static gboolean start_pool(FilterStream *stream, GstCaps *caps)
{
    drop_pool(stream);
    stream->pool = gst_video_buffer_pool_new();
    GstStructure *config = gst_buffer_pool_get_config(stream->pool);
    gst_buffer_pool_config_set_params(config, caps, stream->output.size, 0, 0);
    return gst_buffer_pool_set_config(stream->pool, config) &&
           gst_buffer_pool_set_active(stream->pool, TRUE);
}

static gboolean negotiate(FilterStream *stream, GstCaps *caps)
{
    if (stream->caps && gst_caps_is_equal(stream->caps, caps))
        return TRUE;
    drain(stream);
    gst_clear_caps(&stream->caps);
    if (!gst_video_info_from_caps(&stream->input, caps))
        return FALSE;
    stream->like = image_like(caps, &stream->input);

    const VinferOutput *output;
    VinferError error;
    const int status = vinfer_filter_configure(stream->filter, &stream->like, &output, &error);
    if (status < 0) {
        stream->flow = fail(stream, status, &error);
        return FALSE;
    }
    g_autoptr(GstCaps) results =
        caps_of_results(caps, &stream->input, output, vinfer_filter_timing(stream->filter));
    if (!results || !gst_pad_peer_query_accept_caps(stream->pad, results)) {
        GST_ELEMENT_ERROR(stream->element, CORE, NEGOTIATION,
                          ("the filter makes %dx%d frames of %s, which %s", output->width,
                           output->height, output->format,
                           results ? "the next element does not take; put videoconvert or "
                                     "videoscale after vinfer"
                                   : "GStreamer has no format for; convert to RGB before vinfer"),
                          (NULL));
        return FALSE;
    }
    if (!gst_video_info_from_caps(&stream->output, results) || !start_pool(stream, results))
        return FALSE;
    /* If a flush makes this fail, upstream sends its caps again. */
    if (gst_pad_push_event(stream->pad, gst_event_new_caps(results)))
        stream->caps = gst_caps_ref(caps);
    return stream->caps != NULL;
}

static gboolean take_event(FilterStream *stream, GstEvent *event)
{
    switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_CAPS: {
        GstCaps *caps;
        gst_event_parse_caps(event, &caps);
        const gboolean done = negotiate(stream, caps);
        gst_event_unref(event);
        return done;
    }
    case GST_EVENT_FLUSH_STOP: {
        /* First, since a pad that is flushing stores no events. */
        const gboolean done = gst_pad_push_event(stream->pad, event);
        stream->flow = GST_FLOW_OK;
        restart(stream, keep_sticky_events);
        return done;
    }
    case GST_EVENT_STREAM_START:
    case GST_EVENT_SEGMENT:
        drain(stream);
        if (stream->flow == GST_FLOW_EOS)
            stream->flow = GST_FLOW_OK;
        break;
    case GST_EVENT_GAP:
    case GST_EVENT_SEGMENT_DONE:
    case GST_EVENT_STREAM_GROUP_DONE:
    case GST_EVENT_EOS:
        drain(stream);
        break;
    default:
        break;
    }
    /* With as many results as frames, nothing is owed once the newest has had its own. */
    const HeldBuffer *newest = g_queue_peek_tail(&stream->held);
    if (!newest || (newest->has_had_result && vinfer_filter_timing(stream->filter)->factor == 1))
        return gst_pad_push_event(stream->pad, event);
    g_queue_push_tail(&stream->events, event);
    return TRUE;
}

gboolean stream_event(FilterStream *stream, GstEvent *event)
{
    g_mutex_lock(&stream->lock);
    const gboolean done = take_event(stream, event);
    g_mutex_unlock(&stream->lock);
    return done;
}

gboolean stream_segment(FilterStream *stream, GstEvent *event, const GstClockTime wanted[2])
{
    g_mutex_lock(&stream->lock);
    const gboolean done = take_event(stream, event);
    stream->wanted[0] = wanted[0];
    stream->wanted[1] = wanted[1];
    g_mutex_unlock(&stream->lock);
    return done;
}

/* ---- Opening and closing ---- */

static void report(void *opaque, VinferLogLevel level, const char *message)
{
    GstElement *element = opaque;
    if (level == VINFER_LOG_WARNING)
        GST_ELEMENT_WARNING(element, LIBRARY, SETTINGS, ("%s", message), (NULL));
    else if (level == VINFER_LOG_NOTICE)
        GST_ELEMENT_INFO(element, LIBRARY, SETTINGS, ("%s", message), (NULL));
    else
        GST_DEBUG_OBJECT(element, "%s", message);
}

static int open_filter(FilterStream *stream, const StreamSettings *settings, VinferError *error)
{
    int status = vinfer_filter_create_for_images(&stream->filter, settings->filter, error);
    if (status < 0)
        return status;
    vinfer_filter_set_log(stream->filter, report, stream->element);
    vinfer_filter_set_ready(stream->filter, request_ended, stream);
    status = vinfer_filter_parse(stream->filter, settings->options, error);
    return status < 0 ? status : vinfer_filter_open(stream->filter, error);
}

FilterStream *stream_open(GstElement *element, GstPad *source_pad, const StreamSettings *settings,
                          StreamFacts *facts)
{
    FilterStream *stream = g_new(FilterStream, 1);
    *stream = (FilterStream){.element = element,
                             .pad = source_pad,
                             .posts_messages = settings->posts_messages,
                             .wanted = {GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE}};
    g_mutex_init(&stream->lock);
    stream->pusher = g_thread_pool_new(push_in_background, stream, 1, FALSE, NULL);
    VinferError error;
    const int status = open_filter(stream, settings, &error);
    if (status < 0) {
        fail(stream, status, &error);
        stream_close(stream);
        return NULL;
    }
    facts->timing = *vinfer_filter_timing(stream->filter);
    facts->batch_size = vinfer_filter_batch_size(stream->filter);
    format_map_init(&facts->formats, stream->filter);
    return stream;
}

void stream_close(FilterStream *stream)
{
    g_mutex_lock(&stream->lock);
    vinfer_filter_free(&stream->filter);
    g_mutex_unlock(&stream->lock);
    g_thread_pool_free(stream->pusher, TRUE, TRUE);
    let_go(stream, NULL, keep_sticky_events); /* an inactive pad keeps none */
    keep_sticky_events(stream, &stream->events);
    drop_pool(stream);
    gst_clear_caps(&stream->caps);
    g_mutex_clear(&stream->lock);
    g_free(stream);
}
