#include "metadata.h"

#include <stdlib.h>

#ifdef HAVE_ANALYTICS
#include <gst/analytics/analytics.h>
#endif

#define META_NAME "VinferObjects"

#ifdef HAVE_ANALYTICS

#define OBJECTS_API GST_ANALYTICS_RELATION_META_API_TYPE

static void relate(GstAnalyticsRelationMeta *meta, guint object, guint other)
{
    gst_analytics_relation_meta_set_relation(meta, GST_ANALYTICS_REL_TYPE_RELATE_TO, object, other);
}

static void attach_object(GstBuffer *buffer, const VinferObject *object)
{
    GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(buffer);
    if (!meta)
        meta = gst_buffer_add_analytics_relation_meta(buffer);
    GstAnalyticsODMtd box;
    if (!gst_analytics_relation_meta_add_od_mtd(meta, g_quark_from_string(object->label), object->x,
                                                object->y, object->width, object->height,
                                                object->score, &box))
        return;
    GstAnalyticsTrackingMtd track;
    if (object->track && gst_analytics_relation_meta_add_tracking_mtd(
                             meta, object->track, GST_BUFFER_PTS(buffer), &track))
        relate(meta, box.id, track.id);
    for (int i = 0; i < object->attribute_count; i++) {
        const VinferAttribute *attribute = &object->attributes[i];
        GstAnalyticsClsMtd class;
        if (gst_analytics_relation_meta_add_one_cls_mtd(
                meta, attribute->score, g_quark_from_string(attribute->label), &class))
            relate(meta, box.id, class.id);
    }
}

#else

#define OBJECTS_API GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE

static void attach_object(GstBuffer *buffer, const VinferObject *object)
{
    GstVideoRegionOfInterestMeta *region = gst_buffer_add_video_region_of_interest_meta(
        buffer, object->label, object->x, object->y, object->width, object->height);
    region->id = (int)object->track;
    gst_video_region_of_interest_meta_add_param(
        region, gst_structure_new("detection", "confidence", G_TYPE_DOUBLE, (double)object->score,
                                  "label_id", G_TYPE_INT, object->class_id, NULL));
}

#endif

/* The tags make an element that moves pixels drop it. */
void metadata_register(void)
{
    static const char *tags[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_SIZE_STR,
                                 GST_META_TAG_VIDEO_ORIENTATION_STR, NULL};
    gst_meta_register_custom(META_NAME, tags, NULL, NULL, NULL);
}

void metadata_read(VinferImage *image, GstBuffer *buffer)
{
    GstCustomMeta *meta = gst_buffer_get_custom_meta(buffer, META_NAME);
    const GstStructure *fields = meta ? gst_custom_meta_get_structure(meta) : NULL;
    if (!fields || !gst_structure_has_field_typed(fields, "detections", G_TYPE_BYTES))
        return;
    GBytes *bytes = g_value_get_boxed(gst_structure_get_value(fields, "detections"));
    image->detections.data = (uint8_t *)g_bytes_get_data(bytes, &image->detections.size);
    gst_structure_get_int(fields, "detectors", &image->detectors);
}

static gboolean has_tag(GType api, const char *tag)
{
    return gst_meta_api_type_has_tag(api, g_quark_from_static_string(tag));
}

void metadata_carry(GstBuffer *to, GstVideoInfo *to_info, GstBuffer *from, GstVideoInfo *from_info)
{
    GstVideoMetaTransform scale = {from_info, to_info};
    GstMetaTransformCopy copy = {FALSE, 0, -1};
    const gboolean resized =
        to_info->width != from_info->width || to_info->height != from_info->height;
    gpointer state = NULL;
    for (GstMeta *meta; (meta = gst_buffer_iterate_meta(from, &state));) {
        const GstMetaInfo *info = meta->info;
        if (!info->transform_func || has_tag(info->api, GST_META_TAG_MEMORY_STR) ||
            has_tag(info->api, "memory-reference"))
            continue;
        if (resized && has_tag(info->api, GST_META_TAG_VIDEO_SIZE_STR))
            info->transform_func(to, meta, from, gst_video_meta_transform_scale_get_quark(),
                                 &scale);
        else
            info->transform_func(to, meta, from, g_quark_from_static_string("gst-copy"), &copy);
    }
}

static gboolean drop_objects(GstBuffer *buffer, GstMeta **meta, gpointer opaque)
{
    (void)buffer, (void)opaque;
    if ((*meta)->info->api == OBJECTS_API || (*meta)->info == gst_meta_get_info(META_NAME))
        *meta = NULL;
    return TRUE;
}

static const char *attach_all(GstBuffer *buffer, const VinferImage *result,
                              const VinferDetections *detections, const char *json)
{
    for (int i = 0; i < detections->count; i++)
        attach_object(buffer, &detections->objects[i]);

    g_autoptr(GBytes) bytes = g_bytes_new(result->detections.data, result->detections.size);
    GstStructure *fields =
        gst_custom_meta_get_structure(gst_buffer_add_custom_meta(buffer, META_NAME));
    gst_structure_set(fields, "objects", G_TYPE_STRING, json, "detections", G_TYPE_BYTES, bytes,
                      "detectors", G_TYPE_INT, result->detectors, NULL);
    return gst_structure_get_string(fields, "objects");
}

int metadata_write(GstBuffer *buffer, GstBuffer *source, const VinferImage *result,
                   const char **json, VinferError *error)
{
    *json = NULL;
    if (!result->detectors && !result->detections.size)
        return VINFER_OK;
    if (gst_buffer_get_custom_meta(source, META_NAME))
        gst_buffer_foreach_meta(buffer, drop_objects, NULL);
    VinferDetections *detections = NULL;
    char *text = NULL;
    int status = vinfer_detections_read(&detections, vinfer_image_frame(result), error);
    if (status >= 0 && (status = vinfer_detections_json(&text, detections, error)) >= 0)
        *json = attach_all(buffer, result, detections, text);
    free(text);
    vinfer_detections_free(&detections);
    return status;
}
