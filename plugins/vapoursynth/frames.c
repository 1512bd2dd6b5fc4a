#include "frames.h"

#include <stdlib.h>

#include <vinfer/module.h>

#include "samples.h"

/* The frame's objects as JSON, and as a later filter of vinfer's reads them. */
#define OBJECTS_KEY "VinferObjects"
#define DETECTIONS_KEY "VinferDetections"
#define DETECTORS_KEY "VinferDetectors"

enum { UNSPECIFIED = 2, FULL_RANGE = 0, LIMITED_RANGE = 1 }; /* as the properties number them */

/* What an image holds on to. */
typedef struct FrameLoan {
    const VSAPI *api;
    const VSFrame *frame, *alpha;
    uint8_t *converted;
} FrameLoan;

/* ---- Formats ---- */

int choose_format(VinferImage *image, const VSVideoFormat *format, bool has_alpha,
                  VinferError *error)
{
    const bool is_yuv = format->colorFamily == cfYUV;
    const bool is_deep = format->sampleType == stFloat || format->bitsPerSample > 16;
    VinferLayout like = {
        .family = is_yuv                         ? VINFER_FAMILY_YUV
                  : format->colorFamily == cfRGB ? VINFER_FAMILY_RGB
                                                 : VINFER_FAMILY_GRAY,
        .has_alpha = has_alpha,
        .depth = is_deep ? 32 : format->bitsPerSample,
        .chroma_shift = {format->subSamplingW, format->subSamplingH},
    };
    if (!(image->format = vinfer_format_for(&like)) && is_deep) {
        like.depth = 16;
        image->format = vinfer_format_for(&like);
    }
    if (image->format)
        return VINFER_OK;
    return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                       "chroma with this subsampling cannot have %d bits%s; convert the clip to "
                       "4:2:0, 4:2:2 or 4:4:4 with resize",
                       format->bitsPerSample, has_alpha ? " and _Alpha" : "");
}

int format_of_result(Host host, VSVideoFormat *format, const char *result,
                     const VSVideoFormat *source, VinferError *error)
{
    static const int families[] = {
        [VINFER_FAMILY_GRAY] = cfGray, [VINFER_FAMILY_YUV] = cfYUV, [VINFER_FAMILY_RGB] = cfRGB};
    VinferLayout layout;
    const int status = vinfer_format_layout(&layout, result, error);
    if (status >= 0)
        host.api->queryVideoFormat(format, families[layout.family], source->sampleType,
                                   source->bitsPerSample, layout.chroma_shift[0],
                                   layout.chroma_shift[1], host.core);
    return status;
}

/* ---- Samples ---- */

static SampleGrid grid_of_plane(const VSAPI *api, const VSFrame *frame, int plane, uint8_t *data)
{
    const VSVideoFormat *format = api->getVideoFrameFormat(frame);
    return (SampleGrid){data, api->getStride(frame, plane), format->bytesPerSample,
                        format->bitsPerSample, format->sampleType == stFloat};
}

static SampleGrid grid_of_component(const VinferImage *image, const VinferLayout *layout, int index)
{
    const VinferComponent *at = &layout->components[index];
    return (SampleGrid){image->planes[at->plane] + at->offset, image->strides[at->plane], at->step,
                        layout->depth, layout->depth == 32};
}

static SampleRange range_of(const VinferImage *image, const VinferLayout *layout, int index)
{
    const bool is_yuv = layout->family == VINFER_FAMILY_YUV && index < 3;
    return (SampleRange){is_yuv && image->colour.range != VINFER_RANGE_FULL, is_yuv && index > 0};
}

static bool can_be_lent(const VSAPI *api, const VSFrame *frame, const VinferLayout *layout)
{
    const VSVideoFormat *format = api->getVideoFrameFormat(frame);
    return format->bitsPerSample == layout->depth &&
           (format->sampleType == stFloat) == (layout->depth == 32) &&
           layout->components[0].step == format->bytesPerSample;
}

static int fill_planes(FrameLoan *loan, VinferImage *image, VinferError *error)
{
    const VSAPI *api = loan->api;
    VinferLayout layout;
    const int status = vinfer_format_layout(&layout, image->format, error);
    if (status < 0)
        return status;
    const int colours = api->getVideoFrameFormat(loan->frame)->numPlanes;
    const bool lends = can_be_lent(api, loan->frame, &layout) &&
                       (!loan->alpha || can_be_lent(api, loan->alpha, &layout));
    const ptrdiff_t stride = (ptrdiff_t)image->width * layout.components[0].step;
    if (!lends && !(loan->converted = malloc(stride * image->height * (colours + 1))))
        return VINFER_FAIL(error, VINFER_ERROR_MEMORY, "out of memory");

    for (int c = 0; c < colours + layout.has_alpha; c++) {
        const VSFrame *frame = c < colours ? loan->frame : loan->alpha;
        const int plane = c < colours ? c : 0, place = layout.components[c].plane;
        const SampleGrid from =
            grid_of_plane(api, frame, plane, (uint8_t *)api->getReadPtr(frame, plane));
        image->planes[place] = lends ? from.data : loan->converted + stride * image->height * place;
        image->strides[place] = lends ? from.stride : stride;
        if (!lends)
            samples_copy(grid_of_component(image, &layout, c), from,
                         api->getFrameWidth(frame, plane), api->getFrameHeight(frame, plane),
                         range_of(image, &layout, c));
    }
    return VINFER_OK;
}

/* Fills a frame's planes with the result's components, from number `first` on. */
static void copy_components(const VSAPI *api, VSFrame *frame, const VinferImage *result,
                            const VinferLayout *layout, int first)
{
    for (int plane = 0; plane < api->getVideoFrameFormat(frame)->numPlanes; plane++)
        samples_copy(grid_of_plane(api, frame, plane, api->getWritePtr(frame, plane)),
                     grid_of_component(result, layout, first + plane),
                     api->getFrameWidth(frame, plane), api->getFrameHeight(frame, plane),
                     range_of(result, layout, first + plane));
}

/* ---- Properties ---- */

static int number_or(const VSAPI *api, const VSMap *properties, const char *key, int otherwise)
{
    int missing;
    const int value = api->mapGetIntSaturated(properties, key, 0, &missing);
    return missing || value < 0 ? otherwise : value;
}

static int colour_code(const VSAPI *api, const VSMap *properties, const char *key)
{
    const int code = number_or(api, properties, key, UNSPECIFIED);
    return code == UNSPECIFIED ? 0 : code;
}

static void read_properties(const VSAPI *api, VinferImage *image, const VSFrame *frame)
{
    const VSMap *properties = api->getFramePropertiesRO(frame);
    const VSVideoFormat *format = api->getVideoFrameFormat(frame);
    /* YUV in floats has no range. As limited integers, it keeps some of what lies beyond white. */
    const int range = format->colorFamily == cfYUV && format->sampleType == stFloat
                          ? LIMITED_RANGE
                          : number_or(api, properties, "_ColorRange", -1);
    const int site = number_or(api, properties, "_ChromaLocation", -1);
    image->colour = (VinferColour){
        colour_code(api, properties, "_Matrix"),
        colour_code(api, properties, "_Primaries"),
        colour_code(api, properties, "_Transfer"),
        range == FULL_RANGE      ? VINFER_RANGE_FULL
        : range == LIMITED_RANGE ? VINFER_RANGE_LIMITED
                                 : VINFER_RANGE_UNKNOWN,
        site < VINFER_CHROMA_BOTTOM ? (VinferChromaSite)(site + 1) : VINFER_CHROMA_UNKNOWN,
    };
    image->aspect_num = number_or(api, properties, "_SARNum", 0);
    image->aspect_den = number_or(api, properties, "_SARDen", 0);

    int missing;
    const char *detections = api->mapGetData(properties, DETECTIONS_KEY, 0, &missing);
    if (!missing)
        image->detections = (VinferBinary){
            (uint8_t *)detections, api->mapGetDataSize(properties, DETECTIONS_KEY, 0, &missing)};
    image->detectors = number_or(api, properties, DETECTORS_KEY, 0);
}

static int write_objects(const VSAPI *api, VSMap *properties, const VinferImage *result,
                         VinferError *error)
{
    if (!result->detectors && !result->detections.size)
        return VINFER_OK;
    char *json;
    const int status = vinfer_image_json(&json, result, error);
    if (status < 0)
        return status;
    api->mapSetData(properties, OBJECTS_KEY, json, -1, dtUtf8, maReplace);
    free(json);
    api->mapSetInt(properties, DETECTORS_KEY, result->detectors, maReplace);
    if (result->detections.size)
        api->mapSetData(properties, DETECTIONS_KEY, (const char *)result->detections.data,
                        (int)result->detections.size, dtBinary, maReplace);
    return VINFER_OK;
}

/* ---- Frames ---- */

static void end_loan(void *owner)
{
    FrameLoan *loan = owner;
    loan->api->freeFrame(loan->frame);
    loan->api->freeFrame(loan->alpha);
    free(loan->converted);
    free(loan);
}

static int describe_loan(FrameLoan *loan, VinferImage *image, VinferError *error)
{
    const VSAPI *api = loan->api;
    image->width = api->getFrameWidth(loan->frame, 0);
    image->height = api->getFrameHeight(loan->frame, 0);
    if (loan->alpha && (api->getFrameType(loan->alpha) != mtVideo ||
                        api->getFrameWidth(loan->alpha, 0) != image->width ||
                        api->getFrameHeight(loan->alpha, 0) != image->height))
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "the property _Alpha does not have the frame's size; resize it too, or "
                           "take it out with std.RemoveFrameProps");
    read_properties(api, image, loan->frame);
    const int status =
        choose_format(image, api->getVideoFrameFormat(loan->frame), loan->alpha, error);
    return status < 0 ? status : fill_planes(loan, image, error);
}

int image_of(Host host, VinferImage *image, const VSFrame *frame, VinferError *error)
{
    FrameLoan *loan = malloc(sizeof *loan);
    if (!loan) {
        host.api->freeFrame(frame);
        return VINFER_FAIL(error, VINFER_ERROR_MEMORY, "out of memory");
    }
    int missing;
    const VSMap *properties = host.api->getFramePropertiesRO(frame);
    *loan = (FrameLoan){host.api, frame, host.api->mapGetFrame(properties, "_Alpha", 0, &missing),
                        NULL};
    *image = (VinferImage){.release = end_loan, .owner = loan};
    const int status = describe_loan(loan, image, error);
    if (status < 0)
        vinfer_image_release(image);
    image->user = image->planes[0]; /* so that frame_of can tell a frame that passed unchanged */
    return status;
}

static int new_frame(Host host, VSFrame **frame, const VinferImage *result, const VSFrame *source,
                     VinferError *error)
{
    const VSAPI *api = host.api;
    const VSVideoFormat *from = api->getVideoFrameFormat(source);
    VSVideoFormat format;
    VinferLayout layout;
    int status = format_of_result(host, &format, result->format, from, error);
    if (status < 0 || (status = vinfer_format_layout(&layout, result->format, error)) < 0)
        return status;
    if (result->width % (1 << format.subSamplingW) || result->height % (1 << format.subSamplingH))
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "the result is %dx%d, which this subsampling cannot be in VapourSynth; "
                           "convert the clip to 4:4:4, or add border=keep",
                           result->width, result->height);
    *frame = api->newVideoFrame(&format, result->width, result->height, source, host.core);
    copy_components(api, *frame, result, &layout, 0);

    VSMap *properties = api->getFramePropertiesRW(*frame);
    if (format.colorFamily != from->colorFamily) { /* gray was given colour */
        api->mapSetInt(properties, "_Matrix", 0, maReplace);
        api->mapSetInt(properties, "_ColorRange", FULL_RANGE, maReplace);
    }
    if (result->aspect_num) {
        api->mapSetInt(properties, "_SARNum", result->aspect_num, maReplace);
        api->mapSetInt(properties, "_SARDen", result->aspect_den, maReplace);
    }
    if (layout.has_alpha) {
        VSVideoFormat gray;
        api->queryVideoFormat(&gray, cfGray, format.sampleType, format.bitsPerSample, 0, 0,
                              host.core);
        VSFrame *alpha = api->newVideoFrame(&gray, result->width, result->height, NULL, host.core);
        copy_components(api, alpha, result, &layout, format.numPlanes);
        api->mapSetInt(api->getFramePropertiesRW(alpha), "_ColorRange", FULL_RANGE, maReplace);
        api->mapConsumeFrame(properties, "_Alpha", alpha, maReplace);
    }
    return VINFER_OK;
}

int frame_of(Host host, VSFrame **frame, const VinferImage *result, const VSFrame *source,
             VinferError *error)
{
    *frame = result->planes[0] == result->user ? host.api->copyFrame(source, host.core) : NULL;
    int status = *frame ? VINFER_OK : new_frame(host, frame, result, source, error);
    if (status >= 0)
        status = write_objects(host.api, host.api->getFramePropertiesRW(*frame), result, error);
    if (status < 0) {
        host.api->freeFrame(*frame);
        *frame = NULL;
    }
    return status;
}
