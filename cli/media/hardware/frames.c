#include "media/hardware/frames.h"

#include <libavutil/pixdesc.h>

#include "base/message.h"

/* Makes `frame` what `copy` is after the transfer, and frees `copy`. Gives an AVERROR. */
static int transfer(AVFrame *frame, AVFrame **copy)
{
    int result = av_hwframe_transfer_data(*copy, frame, 0);
    if (result >= 0 && (result = av_frame_copy_props(*copy, frame)) >= 0) {
        (*copy)->width = frame->width; /* a device's frames may be rounded up */
        (*copy)->height = frame->height;
        av_frame_unref(frame);
        av_frame_move_ref(frame, *copy);
    }
    av_frame_free(copy);
    return result;
}

int hardware_download_as(AVFrame *frame, enum AVPixelFormat format)
{
    if (!frame->hw_frames_ctx)
        return STATUS_OK;
    AVFrame *copy = av_frame_alloc();
    if (!copy)
        return OUT_OF_MEMORY();
    copy->format = format;
    const int result = transfer(frame, &copy);
    if (result < 0)
        return FAIL(
            "cannot take a frame of %s from %s memory: %s",
            av_get_pix_fmt_name(format == AV_PIX_FMT_NONE ? software_format(frame) : format),
            av_get_pix_fmt_name(frame->format), av_err2str(result));
    return STATUS_OK;
}

int hardware_download(AVFrame *frame)
{
    return hardware_download_as(frame, AV_PIX_FMT_NONE);
}

int hardware_upload(AVFrame *frame, AVBufferRef *pool)
{
    AVFrame *copy = av_frame_alloc();
    int result = copy ? av_hwframe_get_buffer(pool, copy, 0) : AVERROR(ENOMEM);
    if (result >= 0)
        result = transfer(frame, &copy);
    av_frame_free(&copy);
    if (result < 0)
        return FAIL("cannot put a frame of %s into %s memory: %s",
                    av_get_pix_fmt_name(frame->format),
                    av_get_pix_fmt_name(((const AVHWFramesContext *)pool->data)->format),
                    av_err2str(result));
    return STATUS_OK;
}
