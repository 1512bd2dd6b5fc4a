/* core.vinfer.Filter(clip, filter, options): any of the library's filters on a clip. The library's
 * VinferClip decides which frames a result needs, and this file gets them from VapourSynth. */
#include <limits.h>
#include <stdlib.h>

#include <VSHelper4.h>

#include <vinfer/module.h>

#include "frames.h"

typedef struct ClipNode {
    Host host;
    VSNode *input;
    VSVideoInfo info; /* of the results */
    VinferFilter *filter;
    VinferClip *clip;
    VinferTiming timing;
} ClipNode;

typedef struct FrameRequest {
    const ClipNode *node;
    VSFrameContext *context;
    VinferSpan span;
} FrameRequest;

static void report(void *opaque, VinferLogLevel level, const char *message)
{
    const Host *host = opaque;
    char line[2100];
    (void)snprintf(line, sizeof line, "vinfer: %s", message);
    host->api->logMessage(level == VINFER_LOG_WARNING  ? mtWarning
                          : level == VINFER_LOG_NOTICE ? mtInformation
                                                       : mtDebug,
                          line, host->core);
}

/* ---- Making frames ---- */

/* Frames outside the span are fetched one at a time: those that build up state can be more than
 * memory holds, and an error in one that was requested would fail this frame too. VapourSynth
 * starts another thread while this one waits. */
static int fetch(void *opaque, int64_t number, VinferImage *image, VinferError *error)
{
    const FrameRequest *request = opaque;
    const ClipNode *node = request->node;
    const VSAPI *api = node->host.api;
    const VSFrame *frame =
        number >= request->span.first && number <= request->span.last
            ? api->getFrameFilter((int)number, node->input, request->context)
            : api->getFrame((int)number, node->input, error->message, sizeof error->message);
    return frame ? image_of(node->host, image, frame, error) : VINFER_ERROR_IO;
}

/* An interpolator's results share the time of the frame that they follow. */
static void retime(const ClipNode *node, VSFrame *frame, int number, int64_t source)
{
    const VSAPI *api = node->host.api;
    const VSVideoInfo *input = api->getVideoInfo(node->input);
    VSMap *properties = api->getFramePropertiesRW(frame);
    const int factor = node->timing.factor;
    int missing;
    int64_t num = api->mapGetInt(properties, "_DurationNum", 0, &missing);
    int64_t den = api->mapGetInt(properties, "_DurationDen", 0, &missing);
    if (factor && num > 0 && den > 0) {
        vsh_muldivRational(&num, &den, 1, factor);
    } else if (node->info.fpsNum) {
        num = node->info.fpsDen;
        den = node->info.fpsNum;
    } else {
        return;
    }
    api->mapSetInt(properties, "_DurationNum", num, maReplace);
    api->mapSetInt(properties, "_DurationDen", den, maReplace);

    const double duration = (double)num / (double)den;
    const double late =
        factor ? number % factor * duration
               : number * duration - (double)source * (double)input->fpsDen / (double)input->fpsNum;
    const double time = api->mapGetFloat(properties, "_AbsoluteTime", 0, &missing);
    if (!missing)
        api->mapSetFloat(properties, "_AbsoluteTime", time + late, maReplace);
}

static int make_frame(VSFrame **frame, FrameRequest *request, int number, VinferError *error)
{
    const ClipNode *node = request->node;
    const VSAPI *api = node->host.api;
    VinferImage result;
    int status = vinfer_clip_get(node->clip, number, request->span, fetch, request, &result, error);
    if (status < 0)
        return status;
    const VSFrame *source =
        api->getFrameFilter((int)request->span.source, node->input, request->context);
    status = frame_of(node->host, frame, &result, source, error);
    api->freeFrame(source);
    vinfer_image_release(&result);
    if (status >= 0 && node->timing.factor != 1)
        retime(node, *frame, number, request->span.source);
    return status;
}

static const VSFrame *VS_CC get_frame(int number, int reason, void *instance, void **frame_data,
                                      VSFrameContext *context, VSCore *core, const VSAPI *api)
{
    (void)core;
    const ClipNode *node = instance;
    FrameRequest *request = *frame_data;
    if (reason == arInitial && (request = *frame_data = malloc(sizeof *request))) {
        *request = (FrameRequest){node, context, vinfer_clip_announce(node->clip, number)};
        for (int64_t frame = request->span.first; frame <= request->span.last; frame++)
            api->requestFrameFilter((int)frame, node->input, context);
        return NULL;
    }
    VSFrame *frame = NULL;
    VinferError error = {"out of memory"};
    if (reason != arError && (!request || make_frame(&frame, request, number, &error) < 0)) {
        char line[sizeof error.message + 16];
        (void)snprintf(line, sizeof line, "vinfer: %s", error.message);
        api->setFilterError(line, context);
    }
    free(request);
    *frame_data = NULL;
    return frame;
}

/* ---- Creating the node ---- */

static void VS_CC free_node(void *instance, VSCore *core, const VSAPI *api)
{
    (void)core;
    ClipNode *node = instance;
    vinfer_clip_free(&node->clip);
    vinfer_filter_free(&node->filter);
    api->freeNode(node->input);
    free(node);
}

static int open_filter(ClipNode *node, const VSMap *arguments, VinferError *error)
{
    const VSAPI *api = node->host.api;
    int missing;
    const char *name = api->mapGetData(arguments, "filter", 0, &missing);
    const char *options = api->mapGetData(arguments, "options", 0, &missing);
    int status = vinfer_filter_create_for_images(&node->filter, name, error);
    if (status < 0)
        return status;
    vinfer_filter_set_log(node->filter, report, &node->host);
    if ((status = vinfer_filter_parse(node->filter, options, error)) < 0 ||
        (status = vinfer_filter_open(node->filter, error)) < 0)
        return status;
    node->timing = *vinfer_filter_timing(node->filter);
    return VINFER_OK;
}

/* A clip whose size or format varies gives one in which both may. */
static int find_size_and_format(ClipNode *node, VinferError *error)
{
    VSVideoInfo *info = &node->info;
    if (!vsh_isConstantVideoFormat(info)) {
        info->format = (VSVideoFormat){0};
        info->width = info->height = 0;
        return VINFER_OK;
    }
    const VSVideoFormat source = info->format;
    VinferImage like = {.width = info->width, .height = info->height};
    const VinferOutput *output;
    int status = choose_format(&like, &source, false, error);
    if (status < 0 || (status = vinfer_filter_configure(node->filter, &like, &output, error)) < 0)
        return status;
    info->width = output->width;
    info->height = output->height;
    return format_of_result(node->host, &info->format, output->format, &source, error);
}

static int find_length_and_rate(ClipNode *node, int history, VinferError *error)
{
    VSVideoInfo *info = &node->info;
    /* Scripts make rates such as 2397602397/100000000 from decimals, and a time base holds ints. */
    const int64_t excess = (info->fpsNum | info->fpsDen) / INT_MAX + 1;
    const VinferClipConfig config = {info->numFrames, (int)(info->fpsNum / excess),
                                     (int)(info->fpsDen / excess), history};
    const int status = vinfer_clip_create(&node->clip, node->filter, &config, error);
    if (status < 0)
        return status;
    /* mpv does not know its length, and says that it is nearly the longest that a clip can be. */
    const int64_t length = vinfer_clip_length(node->clip);
    if (length < 1)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID, "the clip is too short to give a frame");
    info->numFrames = length < INT_MAX ? (int)length : INT_MAX;
    if (!node->timing.factor) {
        info->fpsNum = node->timing.rate_num;
        info->fpsDen = node->timing.rate_den;
    } else if (info->fpsNum) {
        vsh_muldivRational(&info->fpsNum, &info->fpsDen, node->timing.factor, 1);
    }
    return VINFER_OK;
}

static int start_node(ClipNode *node, const VSMap *arguments, VinferError *error)
{
    const VSAPI *api = node->host.api;
    int missing;
    node->input = api->mapGetNode(arguments, "clip", 0, &missing);
    node->info = *api->getVideoInfo(node->input);
    const int history = api->mapGetIntSaturated(arguments, "history", 0, &missing);
    if (history < 0)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "history is %d; give a number of frames, or 0 for all", history);
    int status = open_filter(node, arguments, error);
    if (status < 0 || (status = find_size_and_format(node, error)) < 0)
        return status;
    return find_length_and_rate(node, history, error);
}

static void VS_CC create_node(const VSMap *arguments, VSMap *out, void *opaque, VSCore *core,
                              const VSAPI *api)
{
    (void)opaque;
    VinferError error = {"out of memory"};
    ClipNode *node = calloc(1, sizeof *node);
    if (node)
        node->host = (Host){api, core};
    if (!node || start_node(node, arguments, &error) < 0) {
        char line[sizeof error.message + 16];
        (void)snprintf(line, sizeof line, "vinfer: %s", error.message);
        api->mapSetError(out, line);
        if (node)
            free_node(node, core, api);
        return;
    }
    /* In this mode, requests are announced from any thread, but frames are made one at a time. */
    api->createVideoFilter(out, "vinfer", &node->info, get_frame, free_node, fmParallelRequests,
                           &(VSFilterDependency){node->input, rpGeneral}, 1, node, core);
}

VS_EXTERNAL_API(void) VapourSynthPluginInit2(VSPlugin *plugin, const VSPLUGINAPI *api)
{
    api->configPlugin("org.vinfer.vinfer", "vinfer", "Neural-network filters for video",
                      VS_MAKE_VERSION(0, 1), VAPOURSYNTH_API_VERSION, 0, plugin);
    api->registerFunction("Filter", "clip:vnode;filter:data;options:data:opt;history:int:opt;",
                          "clip:vnode;", create_node, NULL, plugin);
}
