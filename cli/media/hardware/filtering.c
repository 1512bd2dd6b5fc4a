#include "media/hardware/filtering.h"

#include <libavutil/avstring.h>
#include <libavutil/pixdesc.h>
#include <string.h>

#include "media/hardware/devices.h"
#include "media/hardware/frames.h"

typedef enum FrameHome { HOME_ANY, HOME_COMPUTER, HOME_DEVICE } FrameHome;

/* libavfilter does not tell which filters work on a device, but their names do. */
static enum AVHWDeviceType device_of(const char *filter)
{
    const char *suffix = strrchr(filter, '_');
    if (!suffix || av_strstart(filter, "hwupload", NULL))
        return AV_HWDEVICE_TYPE_NONE;
    return av_hwdevice_find_type_by_name(strcmp(suffix, "_npp") ? suffix + 1 : "cuda");
}

/* The first filter from this one on that minds where its frames are, or NULL. */
static const AVFilterContext *first_that_minds(const AVFilterContext *filter)
{
    static const char pass_any[] =
        "null,fps,setpts,settb,trim,select,framestep,split,setsar,setdar,"
        "setparams,setfield,setrange,realtime,concat";
    enum { MOST_STEPS = 256 }; /* a graph may have a loop */
    for (int steps = 0; av_match_name(filter->filter->name, pass_any); steps++) {
        if (steps == MOST_STEPS || !filter->nb_outputs || !filter->outputs[0])
            return NULL;
        filter = filter->outputs[0]->dst;
    }
    return filter;
}

static FrameHome home_for(const AVFilterContext *filter)
{
    if (!filter || av_match_name(filter->filter->name, "buffersink,hwdownload,hwmap,libplacebo"))
        return HOME_ANY;
    return device_of(filter->filter->name) == AV_HWDEVICE_TYPE_NONE ? HOME_COMPUTER : HOME_DEVICE;
}

/* Adds a filter after *last, and makes it the last. */
static int append(AVFilterContext **last, const char *name, const char *arguments,
                  AVBufferRef *device)
{
    AVFilterContext *next =
        avfilter_graph_alloc_filter((*last)->graph, avfilter_get_by_name(name), name);
    if (!next || (device && !(next->hw_device_ctx = av_buffer_ref(device))))
        return AVERROR(ENOMEM);
    int result = avfilter_init_str(next, arguments);
    if (result >= 0)
        result = avfilter_link(*last, 0, next, 0);
    *last = next;
    return result;
}

int hardware_link(AVFilterContext *source, const AVFrame *frame, AVFilterContext *first,
                  unsigned pad)
{
    const AVFilterContext *filter = first_that_minds(first);
    const FrameHome home = home_for(filter);
    int result = 0;
    if (home == HOME_COMPUTER && frame->hw_frames_ctx) {
        result = append(&source, "hwdownload", NULL, NULL);
        if (result >= 0)
            result = append(&source, "format", av_get_pix_fmt_name(software_format(frame)), NULL);
    } else if (home == HOME_DEVICE && !frame->hw_frames_ctx) {
        const enum AVHWDeviceType type = device_of(filter->filter->name);
        AVBufferRef *device;
        result = hardware_open(&device, type, NULL);
        /* QSV's pools cannot grow. */
        if (result >= 0)
            result = append(&source, "hwupload",
                            type == AV_HWDEVICE_TYPE_QSV ? "extra_hw_frames=32" : NULL, device);
    }
    return result < 0 ? result : avfilter_link(source, 0, first, pad);
}
