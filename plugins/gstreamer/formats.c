#include "formats.h"

/* By name, since an older GStreamer lacks some. Their planes come in the same order in both. */
static const struct {
    const char *gstreamer, *library;
} names[] = {
    {"I420", "yuv420p"},
    {"NV12", "nv12"},
    {"NV21", "nv21"},
    {"Y42B", "yuv422p"},
    {"NV16", "nv16"},
    {"YUY2", "yuyv422"},
    {"UYVY", "uyvy422"},
    {"YVYU", "yvyu422"},
    {"Y444", "yuv444p"},
    {"NV24", "nv24"},
    {"Y41B", "yuv411p"},
    {"YUV9", "yuv410p"},
    {"A420", "yuva420p"},
    {"A422", "yuva422p"},
    {"A444", "yuva444p"},
    {"I420_10LE", "yuv420p10le"},
    {"I422_10LE", "yuv422p10le"},
    {"Y444_10LE", "yuv444p10le"},
    {"I420_12LE", "yuv420p12le"},
    {"I422_12LE", "yuv422p12le"},
    {"Y444_12LE", "yuv444p12le"},
    {"Y444_16LE", "yuv444p16le"},
    {"P010_10LE", "p010le"},
    {"P016_LE", "p016le"},
    {"A420_10LE", "yuva420p10le"},
    {"A422_10LE", "yuva422p10le"},
    {"A444_10LE", "yuva444p10le"},
    {"A422_12LE", "yuva422p12le"},
    {"A444_12LE", "yuva444p12le"},
    {"A420_16LE", "yuva420p16le"},
    {"A444_16LE", "yuva444p16le"},
    {"RGB", "rgb24"},
    {"BGR", "bgr24"},
    {"RGBA", "rgba"},
    {"BGRA", "bgra"},
    {"ARGB", "argb"},
    {"ABGR", "abgr"},
    {"RGBx", "rgb0"},
    {"BGRx", "bgr0"},
    {"xRGB", "0rgb"},
    {"xBGR", "0bgr"},
    {"GBR", "gbrp"},
    {"GBRA", "gbrap"},
    {"GBR_10LE", "gbrp10le"},
    {"GBR_12LE", "gbrp12le"},
    {"GBR_16LE", "gbrp16le"},
    {"GBRA_10LE", "gbrap10le"},
    {"GBRA_12LE", "gbrap12le"},
    {"RGBA64_LE", "rgba64le"},
    {"GRAY8", "gray"},
    {"GRAY16_LE", "gray16le"},
};
G_STATIC_ASSERT(G_N_ELEMENTS(names) <= MAX_FORMATS);

static GstVideoFormat format_named(const char *library)
{
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        if (!g_strcmp0(names[i].library, library))
            return gst_video_format_from_string(names[i].gstreamer);
    return GST_VIDEO_FORMAT_UNKNOWN;
}

static const char *name_of(GstVideoFormat format)
{
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        if (gst_video_format_from_string(names[i].gstreamer) == format)
            return names[i].library;
    return NULL;
}

GstCaps *formats_caps(void)
{
    GstVideoFormat formats[MAX_FORMATS];
    guint count = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        if ((formats[count] = gst_video_format_from_string(names[i].gstreamer)))
            count++;
    return gst_video_make_raw_caps(formats, count);
}

void format_map_init(FormatMap *map, const VinferFilter *filter)
{
    *map = (FormatMap){.keeps_rate = vinfer_filter_timing(filter)->factor == 1};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        GstVideoFormat *pair = map->formats[map->count];
        pair[0] = gst_video_format_from_string(names[i].gstreamer);
        pair[1] = format_named(vinfer_filter_output_format(filter, names[i].library));
        map->count += pair[0] && pair[1];
    }
}

static gboolean allows(const GstStructure *structure, GstVideoFormat format)
{
    const GValue *formats = gst_structure_get_value(structure, "format");
    GValue one = G_VALUE_INIT;
    g_value_set_static_string(g_value_init(&one, G_TYPE_STRING),
                              gst_video_format_to_string(format));
    return !formats || gst_value_intersect(NULL, formats, &one);
}

/* A model's scale is known only once it has seen a size, so no size is passed either way. */
GstCaps *format_map_across(const FormatMap *map, const GstCaps *caps, GstPadDirection direction)
{
    const int own = direction == GST_PAD_SRC, other = !own;
    GstCaps *across = gst_caps_new_empty();
    for (guint i = 0; i < gst_caps_get_size(caps); i++) {
        GstStructure *structure = gst_structure_copy(gst_caps_get_structure(caps, i));
        GValue formats = G_VALUE_INIT;
        gst_value_list_init(&formats, map->count);
        for (int at = 0; at < map->count; at++) {
            if (!allows(structure, map->formats[at][other]))
                continue;
            GValue name = G_VALUE_INIT;
            g_value_set_static_string(g_value_init(&name, G_TYPE_STRING),
                                      gst_video_format_to_string(map->formats[at][own]));
            gst_value_list_append_and_take_value(&formats, &name);
        }
        const gboolean has_any = gst_value_list_get_size(&formats) > 0;
        gst_structure_take_value(structure, "format", &formats);
        gst_structure_remove_fields(structure, "width", "height", "pixel-aspect-ratio", NULL);
        if (!map->keeps_rate)
            gst_structure_remove_field(structure, "framerate");
        if (has_any)
            across = gst_caps_merge_structure(across, structure);
        else
            gst_structure_free(structure);
    }
    return across;
}

/* Only what the caps state: GStreamer's guesses for the rest are not the command's. */
VinferImage image_like(const GstCaps *caps, const GstVideoInfo *info)
{
    static const VinferChromaSite sites[] = {
        [GST_VIDEO_CHROMA_SITE_JPEG] = VINFER_CHROMA_CENTRE,
        [GST_VIDEO_CHROMA_SITE_MPEG2] = VINFER_CHROMA_LEFT,
        [GST_VIDEO_CHROMA_SITE_V_COSITED] = VINFER_CHROMA_TOP,
        [GST_VIDEO_CHROMA_SITE_COSITED] = VINFER_CHROMA_TOP_LEFT,
        [GST_VIDEO_CHROMA_SITE_DV] = VINFER_CHROMA_TOP_LEFT,
    };
    const GstStructure *structure = gst_caps_get_structure(caps, 0);
    VinferImage image = {.width = info->width,
                         .height = info->height,
                         .format = name_of(GST_VIDEO_INFO_FORMAT(info)),
                         .aspect_num = info->par_n,
                         .aspect_den = info->par_d};
    const GstVideoColorimetry *colour = &info->colorimetry;
    if (gst_structure_has_field(structure, "colorimetry"))
        image.colour = (VinferColour){
            .matrix = colour->matrix ? (int)gst_video_color_matrix_to_iso(colour->matrix) : 0,
            .primaries =
                colour->primaries ? (int)gst_video_color_primaries_to_iso(colour->primaries) : 0,
            .transfer =
                colour->transfer ? (int)gst_video_transfer_function_to_iso(colour->transfer) : 0,
            .range = colour->range == GST_VIDEO_COLOR_RANGE_0_255    ? VINFER_RANGE_FULL
                     : colour->range == GST_VIDEO_COLOR_RANGE_16_235 ? VINFER_RANGE_LIMITED
                                                                     : VINFER_RANGE_UNKNOWN};
    if (gst_structure_has_field(structure, "chroma-site") &&
        info->chroma_site < G_N_ELEMENTS(sites))
        image.colour.chroma_site = sites[info->chroma_site];
    return image;
}

GstCaps *caps_of_results(const GstCaps *caps, const GstVideoInfo *info, const VinferOutput *output,
                         const VinferTiming *timing)
{
    const GstVideoFormat format = format_named(output->format);
    if (!format)
        return NULL;
    GstCaps *results = gst_caps_copy(caps);
    GstStructure *structure = gst_caps_get_structure(results, 0);
    gst_structure_set(structure, "format", G_TYPE_STRING, gst_video_format_to_string(format),
                      "width", G_TYPE_INT, output->width, "height", G_TYPE_INT, output->height,
                      "pixel-aspect-ratio", GST_TYPE_FRACTION, output->aspect_num,
                      output->aspect_den, NULL);
    int num = timing->rate_num, den = timing->rate_den;
    if (!timing->factor ||
        gst_util_fraction_multiply(info->fps_n, info->fps_d, timing->factor, 1, &num, &den))
        gst_structure_set(structure, "framerate", GST_TYPE_FRACTION, num, den, NULL);

    /* GStreamer guesses untold colours from the height, and must not guess anew for a larger one.
     */
    if (GST_VIDEO_INFO_IS_YUV(info) && output->height != info->height) {
        g_autofree char *colorimetry = gst_video_colorimetry_to_string(&info->colorimetry);
        if (colorimetry)
            gst_structure_set(structure, "colorimetry", G_TYPE_STRING, colorimetry, NULL);
    }
    if (GST_VIDEO_INFO_IS_GRAY(info) && format != GST_VIDEO_INFO_FORMAT(info))
        gst_structure_remove_field(structure, "colorimetry");
    return results;
}
