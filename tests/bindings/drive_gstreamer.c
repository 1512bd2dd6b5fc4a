/* drive_gstreamer PIPELINE FILE STEP...: does what gst-launch-1.0 cannot. The pipeline ends in an
 * appsink named `sink`. Each buffer is added to FILE, and described in a line of JSON.
 *
 *   pull=N           takes N buffers, or with -1, all up to the end of the stream
 *   seek=FROM,TO     in milliseconds; TO may be -1
 *   latency          prints the least that the pipeline reports, in nanoseconds
 *   push             gives an appsrc named `source` one gray frame of 64x48
 *   restart          stops, and plays again */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <gst/analytics/analytics.h>
#include <gst/app/app.h>

#define PATIENCE (300 * GST_SECOND)

static void check(gboolean holds, const char *what)
{
    if (holds)
        return;
    (void)fprintf(stderr, "failed: %s\n", what);
    exit(1);
}

static void print_object(GstAnalyticsRelationMeta *meta, const GstAnalyticsODMtd *box)
{
    int x, y, width, height;
    float score;
    gst_analytics_od_mtd_get_location(box, &x, &y, &width, &height, &score);
    g_autofree char *label =
        g_uri_escape_string(g_quark_to_string(gst_analytics_od_mtd_get_obj_type(box)), NULL, FALSE);
    printf("{\"label\": \"%s\", \"score\": %.4f, \"box\": [%d, %d, %d, %d]", label, score, x, y,
           width, height);
    GstAnalyticsMtd other;
    guint64 track = 0;
    if (gst_analytics_relation_meta_get_direct_related(meta, box->id, GST_ANALYTICS_REL_TYPE_ANY,
                                                       gst_analytics_tracking_mtd_get_mtd_type(),
                                                       NULL, &other))
        gst_analytics_tracking_mtd_get_info(&other, &track, NULL, NULL, NULL);
    const gboolean has_class = gst_analytics_relation_meta_get_direct_related(
        meta, box->id, GST_ANALYTICS_REL_TYPE_ANY, gst_analytics_cls_mtd_get_mtd_type(), NULL,
        &other);
    printf(", \"track\": %d, \"class\": \"%s\"}", (int)track,
           has_class ? g_quark_to_string(gst_analytics_cls_mtd_get_quark(&other, 0)) : "");
}

static void take_sample(GstSample *sample, FILE *file)
{
    GstBuffer *buffer = gst_sample_get_buffer(sample);
    const GstSegment *segment = gst_sample_get_segment(sample);
    printf("{\"pts\": %lld, \"duration\": %lld, \"segment\": %lld, \"objects\": [",
           (long long)GST_BUFFER_PTS(buffer), (long long)GST_BUFFER_DURATION(buffer),
           (long long)segment->start);
    GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(buffer);
    gpointer state = NULL;
    GstAnalyticsODMtd box;
    for (int i = 0; meta && gst_analytics_relation_meta_iterate(
                                meta, &state, gst_analytics_od_mtd_get_mtd_type(), &box);
         i++) {
        printf("%s", i ? ", " : "");
        print_object(meta, &box);
    }
    printf("]}\n");
    GstMapInfo map;
    check(gst_buffer_map(buffer, &map, GST_MAP_READ), "mapping a buffer");
    check(fwrite(map.data, map.size, 1, file) == 1, "writing a buffer");
    gst_buffer_unmap(buffer, &map);
}

static void pull(GstElement *pipeline, long count, FILE *file)
{
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    for (; count; count--) {
        g_autoptr(GstSample) sample = gst_app_sink_try_pull_sample(GST_APP_SINK(sink), PATIENCE);
        if (!sample) {
            check(count < 0 && gst_app_sink_is_eos(GST_APP_SINK(sink)), "waiting for a buffer");
            return;
        }
        take_sample(sample, file);
    }
}

static void push(GstElement *pipeline)
{
    g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "source");
    GstBuffer *buffer = gst_buffer_new_allocate(NULL, (gsize)64 * 48, NULL);
    gst_buffer_memset(buffer, 0, 100, gst_buffer_get_size(buffer));
    check(gst_app_src_push_buffer(GST_APP_SRC(source), buffer) == GST_FLOW_OK, "pushing");
}

static void seek(GstElement *pipeline, const char *times)
{
    char *comma;
    const gint64 from = strtol(times, &comma, 10), to = strtol(comma + 1, NULL, 10);
    check(gst_element_get_state(pipeline, NULL, NULL, PATIENCE) == GST_STATE_CHANGE_SUCCESS &&
              gst_element_seek(pipeline, 1, GST_FORMAT_TIME,
                               GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE, GST_SEEK_TYPE_SET,
                               from * GST_MSECOND, GST_SEEK_TYPE_SET,
                               to < 0 ? -1 : to * GST_MSECOND),
          "seeking");
}

static void print_latency(GstElement *pipeline)
{
    g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
    g_autoptr(GstPad) pad = gst_element_get_static_pad(sink, "sink");
    g_autoptr(GstQuery) query = gst_query_new_latency();
    GstClockTime least;
    check(gst_pad_peer_query(pad, query), "asking for the latency");
    gst_query_parse_latency(query, NULL, &least, NULL);
    printf("{\"latency\": %lld}\n", (long long)least);
}

static void set_state(GstElement *pipeline, GstState state)
{
    check(gst_element_set_state(pipeline, state) != GST_STATE_CHANGE_FAILURE, "changing state");
}

int main(int count, char **words)
{
    gst_init(NULL, NULL);
    g_autoptr(GstElement) pipeline = gst_parse_launch(words[1], NULL);
    FILE *file = fopen(words[2], "wb");
    check(pipeline && file, "starting");
    set_state(pipeline, GST_STATE_PLAYING);
    for (int i = 3; i < count; i++) {
        if (g_str_has_prefix(words[i], "pull=")) {
            pull(pipeline, strtol(words[i] + 5, NULL, 10), file);
        } else if (g_str_has_prefix(words[i], "seek=")) {
            seek(pipeline, words[i] + 5);
        } else if (!strcmp(words[i], "latency")) {
            print_latency(pipeline);
        } else if (!strcmp(words[i], "push")) {
            push(pipeline);
        } else {
            check(!strcmp(words[i], "restart"), words[i]);
            set_state(pipeline, GST_STATE_NULL);
            set_state(pipeline, GST_STATE_PLAYING);
        }
    }
    set_state(pipeline, GST_STATE_NULL);
    return fclose(file) != 0;
}
