/* The element `vinfer`: its properties, its states, and the queries and events of its pads. The
 * frames themselves go through stream.c. */
#include "metadata.h"
#include "seeks.h"
#include "stream.h"

GST_DEBUG_CATEGORY(vinfer_debug);

#define DEFAULT_FILTER "sr"

G_DECLARE_FINAL_TYPE(GstVinfer, gst_vinfer, GST, VINFER, GstElement)

struct _GstVinfer { /* NOLINT: GObject's macros need this name */
    GstElement parent;
    GstPad *sink_pad, *source_pad;
    FilterStream *stream; /* while the pads are active */

    /* Under the object's lock. */
    char *filter, *options;
    gboolean posts_messages;
    StreamFacts facts;  /* zeroed while there is no stream */
    GstClockTime frame; /* the duration of one of the input's; 0 where that varies */
    WideSeek seek;
};

G_DEFINE_TYPE(GstVinfer, gst_vinfer, GST_TYPE_ELEMENT) /* NOLINT */

enum { PROPERTY_FILTER = 1, PROPERTY_OPTIONS, PROPERTY_POST_MESSAGES };

static StreamFacts facts_of(GstVinfer *self, GstClockTime *frame)
{
    GST_OBJECT_LOCK(self);
    const StreamFacts facts = self->facts;
    if (frame)
        *frame = self->frame;
    GST_OBJECT_UNLOCK(self);
    return facts;
}

/* ---- Queries ---- */

static gboolean answer_caps(GstVinfer *self, GstPad *pad, GstQuery *query)
{
    const StreamFacts facts = facts_of(self, NULL);
    g_autoptr(GstCaps) template = gst_pad_get_pad_template_caps(pad);
    g_autoptr(GstCaps) peer =
        gst_pad_peer_query_caps(pad == self->sink_pad ? self->source_pad : self->sink_pad, NULL);
    g_autoptr(GstCaps) usable = gst_caps_intersect_full(peer, template, GST_CAPS_INTERSECT_FIRST);
    /* Until the filter is open, it might make anything of anything. */
    g_autoptr(GstCaps) across =
        facts.formats.count ? format_map_across(&facts.formats, usable, GST_PAD_DIRECTION(pad))
                            : gst_caps_ref(template);
    g_autoptr(GstCaps) own = gst_caps_intersect_full(across, template, GST_CAPS_INTERSECT_FIRST);
    GstCaps *filter;
    gst_query_parse_caps(query, &filter);
    g_autoptr(GstCaps) answer =
        filter ? gst_caps_intersect_full(filter, own, GST_CAPS_INTERSECT_FIRST) : gst_caps_ref(own);
    gst_query_set_caps_result(query, answer);
    return TRUE;
}

/* A result waits for the frames after its own and for the rest of its batch, and the model is given
 * the time of one frame. Where the rate varies, the frames are taken to be those of 25 a second. */
static gboolean answer_latency(GstVinfer *self, GstQuery *query)
{
    if (!gst_pad_peer_query(self->sink_pad, query))
        return FALSE;
    GstClockTime frame, least, most;
    const StreamFacts facts = facts_of(self, &frame);
    const GstClockTime own =
        (facts.timing.frames_after + facts.batch_size) * (frame ? frame : GST_SECOND / 25);
    gboolean is_live;
    gst_query_parse_latency(query, &is_live, &least, &most);
    gst_query_set_latency(query, is_live, least + own,
                          GST_CLOCK_TIME_IS_VALID(most) ? most + own : most);
    return TRUE;
}

static gboolean answer_query(GstPad *pad, GstObject *parent, GstQuery *query)
{
    GstVinfer *self = GST_VINFER(parent);
    switch (GST_QUERY_TYPE(query)) {
    case GST_QUERY_CAPS:
        return answer_caps(self, pad, query);
    case GST_QUERY_LATENCY:
        return pad == self->source_pad && answer_latency(self, query);
    case GST_QUERY_ALLOCATION: /* any strides will do */
        gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
        return TRUE;
    case GST_QUERY_DRAIN:
        stream_drain(self->stream);
        break;
    default:
        break;
    }
    return gst_pad_query_default(pad, parent, query);
}

/* ---- Buffers and events ---- */

static GstFlowReturn take_buffer(GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
    (void)pad;
    return stream_buffer(GST_VINFER(parent)->stream, buffer);
}

static void follow_rate(GstVinfer *self, GstEvent *caps_event)
{
    GstCaps *caps;
    gst_event_parse_caps(caps_event, &caps);
    int num = 0, den = 1;
    gst_structure_get_fraction(gst_caps_get_structure(caps, 0), "framerate", &num, &den);
    const GstClockTime frame = num > 0 ? gst_util_uint64_scale_ceil(GST_SECOND, den, num) : 0;
    GST_OBJECT_LOCK(self);
    const gboolean changes = frame != self->frame;
    self->frame = frame;
    GST_OBJECT_UNLOCK(self);
    if (changes)
        gst_element_post_message(GST_ELEMENT(self), gst_message_new_latency(GST_OBJECT(self)));
}

static gboolean take_downstream_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    GstVinfer *self = GST_VINFER(parent);
    if (!GST_EVENT_IS_SERIALIZED(event))
        return gst_pad_event_default(pad, parent, event);
    if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS)
        follow_rate(self, event);
    if (GST_EVENT_TYPE(event) != GST_EVENT_SEGMENT)
        return stream_event(self->stream, event);
    GstClockTime wanted[2];
    GST_OBJECT_LOCK(self);
    event = seek_narrow(&self->seek, event, wanted);
    GST_OBJECT_UNLOCK(self);
    return stream_segment(self->stream, event, wanted);
}

static gboolean take_upstream_event(GstPad *pad, GstObject *parent, GstEvent *event)
{
    GstVinfer *self = GST_VINFER(parent);
    if (GST_EVENT_TYPE(event) == GST_EVENT_SEEK) {
        GST_OBJECT_LOCK(self);
        event = seek_widen(&self->seek, event, &self->facts.timing, self->frame);
        GST_OBJECT_UNLOCK(self);
    }
    return gst_pad_event_default(pad, parent, event);
}

/* ---- States ---- */

static gboolean start(GstVinfer *self)
{
    GST_OBJECT_LOCK(self);
    g_autofree char *filter = g_strdup(self->filter), *options = g_strdup(self->options);
    const StreamSettings settings = {filter, options, self->posts_messages};
    GST_OBJECT_UNLOCK(self);

    StreamFacts facts = {0};
    self->stream = stream_open(GST_ELEMENT(self), self->source_pad, &settings, &facts);
    GST_OBJECT_LOCK(self);
    self->facts = facts;
    GST_OBJECT_UNLOCK(self);
    return self->stream != NULL;
}

static void stop(GstVinfer *self)
{
    g_clear_pointer(&self->stream, stream_close);
    GST_OBJECT_LOCK(self);
    self->facts = (StreamFacts){0};
    self->frame = 0;
    self->seek.seqnum = GST_SEQNUM_INVALID;
    GST_OBJECT_UNLOCK(self);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange change)
{
    GstVinfer *self = GST_VINFER(element);
    if (change == GST_STATE_CHANGE_READY_TO_PAUSED && !start(self))
        return GST_STATE_CHANGE_FAILURE;
    const GstStateChangeReturn result =
        GST_ELEMENT_CLASS(gst_vinfer_parent_class)->change_state(element, change);
    if (change == GST_STATE_CHANGE_PAUSED_TO_READY ||
        (change == GST_STATE_CHANGE_READY_TO_PAUSED && result == GST_STATE_CHANGE_FAILURE))
        stop(self);
    return result;
}

/* ---- The object ---- */

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    GstVinfer *self = GST_VINFER(object);
    GST_OBJECT_LOCK(self);
    if (id == PROPERTY_FILTER || id == PROPERTY_OPTIONS) {
        char **text = id == PROPERTY_FILTER ? &self->filter : &self->options;
        g_free(*text);
        *text = g_value_dup_string(value);
    } else if (id == PROPERTY_POST_MESSAGES) {
        self->posts_messages = g_value_get_boolean(value);
    } else {
        G_OBJECT_WARN_INVALID_PROPERTY_ID(object, id, spec);
    }
    GST_OBJECT_UNLOCK(self);
}

static void get_property(GObject *object, guint id, GValue *value, GParamSpec *spec)
{
    GstVinfer *self = GST_VINFER(object);
    GST_OBJECT_LOCK(self);
    if (id == PROPERTY_FILTER || id == PROPERTY_OPTIONS)
        g_value_set_string(value, id == PROPERTY_FILTER ? self->filter : self->options);
    else if (id == PROPERTY_POST_MESSAGES)
        g_value_set_boolean(value, self->posts_messages);
    else
        G_OBJECT_WARN_INVALID_PROPERTY_ID(object, id, spec);
    GST_OBJECT_UNLOCK(self);
}

static void finalize(GObject *object)
{
    GstVinfer *self = GST_VINFER(object);
    g_free(self->filter);
    g_free(self->options);
    G_OBJECT_CLASS(gst_vinfer_parent_class)->finalize(object);
}

static GstPad *add_pad(GstElement *element, const char *name, GstPadEventFunction take_event)
{
    GstPad *pad = gst_pad_new_from_template(gst_element_get_pad_template(element, name), name);
    gst_pad_set_event_function(pad, take_event);
    gst_pad_set_query_function(pad, answer_query);
    gst_element_add_pad(element, pad);
    return pad;
}

static void gst_vinfer_init(GstVinfer *self)
{
    self->filter = g_strdup(DEFAULT_FILTER);
    self->sink_pad = add_pad(GST_ELEMENT(self), "sink", take_downstream_event);
    self->source_pad = add_pad(GST_ELEMENT(self), "src", take_upstream_event);
    gst_pad_set_chain_function(self->sink_pad, take_buffer);
    GST_PAD_SET_ACCEPT_TEMPLATE(self->sink_pad);
}

static void install_properties(GObjectClass *class)
{
    const GParamFlags flags = G_PARAM_READWRITE | GST_PARAM_MUTABLE_READY;
    g_autoptr(GString) names = g_string_new("One of");
    for (int i = 0; vinfer_filter_info(i); i++)
        g_string_append_printf(names, "%s %s", i ? "," : "", vinfer_filter_info(i)->name);
    g_object_class_install_property(
        class, PROPERTY_FILTER,
        g_param_spec_string("filter", "Filter", names->str, DEFAULT_FILTER, flags));
    g_object_class_install_property(
        class, PROPERTY_OPTIONS,
        g_param_spec_string("options", "Options",
                            "The filter's options, as in model=fast:batch_size=2; `vinfer -h "
                            "filter=NAME` lists them",
                            NULL, flags));
    g_object_class_install_property(
        class, PROPERTY_POST_MESSAGES,
        g_param_spec_boolean("post-messages", "Post messages",
                             "Post each frame's objects on the bus too, as JSON", FALSE, flags));
}

static void gst_vinfer_class_init(GstVinferClass *class)
{
    GObjectClass *object = G_OBJECT_CLASS(class);
    object->set_property = set_property;
    object->get_property = get_property;
    object->finalize = finalize;
    install_properties(object);

    GstElementClass *element = GST_ELEMENT_CLASS(class);
    element->change_state = change_state;
    gst_element_class_set_static_metadata(
        element, "Neural-network filter", "Filter/Effect/Analyzer/Video",
        "Restores, upscales, interpolates, mattes or detects objects", "The vinfer project");
    g_autoptr(GstCaps) caps = formats_caps();
    gst_element_class_add_pad_template(
        element, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
    gst_element_class_add_pad_template(
        element, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));
}

static gboolean register_plugin(GstPlugin *plugin)
{
    GST_DEBUG_CATEGORY_INIT(vinfer_debug, "vinfer", 0, "Neural-network filters");
    metadata_register();
    return gst_element_register(plugin, "vinfer", GST_RANK_NONE, gst_vinfer_get_type());
}

#define PACKAGE "vinfer"
GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, vinfer, "Neural-network filters for video",
                  register_plugin, VINFER_VERSION, "MIT/X11", PACKAGE, "Unknown package origin")
