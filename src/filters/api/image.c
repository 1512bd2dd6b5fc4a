/* The public calls on plain images, for programs that have no FFmpeg headers. An image and a frame
 * are two views of the same planes: neither is copied to make the other. */
#include "filters/api/image.h"

#include <limits.h>
#include <stdlib.h>

#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>

#include <vinfer/binding.h>

#include "base/error.h"
#include "base/numbers.h"
#include "detect/side_data.h"
#include "filters/api/instance.h"
#include "picture/properties.h"

int image_describe(AVFrame *frame, const VinferImage *image, VinferError *error)
{
    frame->format = image->format ? av_get_pix_fmt(image->format) : AV_PIX_FMT_NONE;
    if (frame->format == AV_PIX_FMT_NONE)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "the image's format is '%.100s'; give FFmpeg's name for it, such as "
                           "yuv420p, nv12, rgb24 or gray16",
                           image->format ? image->format : "");
    frame->width = image->width;
    frame->height = image->height;
    for (int i = 0; i < COUNT_OF(image->planes); i++) {
        if (image->strides[i] > INT_MAX || image->strides[i] < -INT_MAX)
            return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                               "the stride of plane %d is past the limit of %d bytes", i, INT_MAX);
        frame->data[i] = image->planes[i];
        frame->linesize[i] = (int)image->strides[i];
    }
    const VinferColour *colour = &image->colour;
    frame->colorspace = colour->matrix ? (enum AVColorSpace)colour->matrix : AVCOL_SPC_UNSPECIFIED;
    frame->color_primaries =
        colour->primaries ? (enum AVColorPrimaries)colour->primaries : AVCOL_PRI_UNSPECIFIED;
    frame->color_trc = colour->transfer ? (enum AVColorTransferCharacteristic)colour->transfer
                                        : AVCOL_TRC_UNSPECIFIED;
    frame->color_range = (enum AVColorRange)colour->range;
    frame->chroma_location = (enum AVChromaLocation)colour->chroma_site;
    frame->pts = image->pts;
    frame_set_duration(frame, image->duration);
    frame->time_base =
        image->time_den ? (AVRational){image->time_num, image->time_den} : (AVRational){0, 1};
    frame->opaque = image->user;
    if (image->aspect_num > 0 && image->aspect_den > 0)
        frame->sample_aspect_ratio = (AVRational){image->aspect_num, image->aspect_den};
    return VINFER_OK;
}

VinferImage vinfer_image_of_frame(const AVFrame *frame)
{
    VinferImage image = {
        .width = frame->width,
        .height = frame->height,
        .format = av_get_pix_fmt_name(frame->format),
        .colour =
            {.matrix = frame->colorspace == AVCOL_SPC_UNSPECIFIED ? 0 : (int)frame->colorspace,
             .primaries =
                 frame->color_primaries == AVCOL_PRI_UNSPECIFIED ? 0 : (int)frame->color_primaries,
             .transfer = frame->color_trc == AVCOL_TRC_UNSPECIFIED ? 0 : (int)frame->color_trc,
             .range = (VinferRange)frame->color_range,
             .chroma_site = (VinferChromaSite)frame->chroma_location},
        .pts = frame->pts,
        .duration = frame_duration(frame),
        .time_num = frame->time_base.num,
        .time_den = frame->time_base.num ? frame->time_base.den : 0,
        .user = frame->opaque,
        .aspect_num = frame->sample_aspect_ratio.num,
        .aspect_den = frame->sample_aspect_ratio.den,
        .detections = side_data_bytes(frame),
        .detectors = side_data_detectors(frame),
    };
    for (int i = 0; i < COUNT_OF(image.planes); i++) {
        image.planes[i] = frame->data[i];
        image.strides[i] = frame->linesize[i];
    }
    return image;
}

int vinfer_filter_configure(VinferFilter *filter, const VinferImage *like,
                            const VinferOutput **output, VinferError *error)
{
    if (!like)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE, "vinfer_filter_configure needs an image");
    AVFrame *frame = av_frame_alloc();
    int status = frame ? image_describe(frame, like, error) : OUT_OF_MEMORY(error);
    if (status >= 0)
        status = instance_expect(filter, frame, error);
    av_frame_free(&frame);
    if (output)
        *output = status < 0 ? NULL : &filter->output;
    return status;
}

/* The caller's planes, while frames refer to them. */
typedef struct LentPlanes {
    void (*release)(void *owner); /* NULL until the filter has taken the image */
    void *owner;
} LentPlanes;

static void end_loan(void *opaque, uint8_t *data)
{
    (void)data;
    LentPlanes *loan = opaque;
    if (loan->release)
        loan->release(loan->owner);
    free(loan);
}

static int send_as_frame(VinferFilter *filter, AVFrame *frame, const VinferImage *image,
                         VinferError *error)
{
    TRY(image_describe(frame, image, error));
    TRY(side_data_restore(frame, image->detections, image->detectors, error));
    if (!image->release) /* a frame with no buffers is copied when it is taken */
        return vinfer_filter_send(filter, frame, error);

    LentPlanes *loan = calloc(1, sizeof *loan);
    const int bytes = av_image_get_buffer_size(frame->format, frame->width, frame->height, 1);
    if (!loan || !(frame->buf[0] = av_buffer_create(frame->data[0], max_int(bytes, 0), end_loan,
                                                    loan, AV_BUFFER_FLAG_READONLY))) {
        free(loan);
        return OUT_OF_MEMORY(error);
    }
    TRY(vinfer_filter_send(filter, frame, error));
    *loan = (LentPlanes){image->release, image->owner};
    return VINFER_OK;
}

int vinfer_filter_send_image(VinferFilter *filter, const VinferImage *image, VinferError *error)
{
    if (!image)
        return vinfer_filter_send(filter, NULL, error);
    AVFrame *frame = av_frame_alloc();
    const int status = frame ? send_as_frame(filter, frame, image, error) : OUT_OF_MEMORY(error);
    av_frame_free(&frame);
    return status;
}

static void release_frame(void *owner)
{
    AVFrame *frame = owner;
    av_frame_free(&frame);
}

VinferImage image_owning(AVFrame *frame)
{
    VinferImage image = vinfer_image_of_frame(frame);
    image.release = release_frame;
    image.owner = frame;
    return image;
}

int vinfer_filter_receive_image(VinferFilter *filter, VinferImage *image, VinferError *error)
{
    if (!image)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "vinfer_filter_receive_image needs an image to fill");
    *image = (VinferImage){0};
    AVFrame *frame = av_frame_alloc();
    const int status = frame ? vinfer_filter_receive(filter, frame, error) : OUT_OF_MEMORY(error);
    if (status < 0) {
        av_frame_free(&frame);
        return status;
    }
    *image = image_owning(frame);
    return VINFER_OK;
}

void vinfer_image_release(VinferImage *image)
{
    if (!image)
        return;
    if (image->release)
        image->release(image->owner);
    *image = (VinferImage){0};
}

const AVFrame *vinfer_image_frame(const VinferImage *image)
{
    return image && image->release == release_frame ? image->owner : NULL;
}

int vinfer_image_is_writable(const VinferImage *image)
{
    return vinfer_image_frame(image) && av_frame_is_writable(image->owner);
}
