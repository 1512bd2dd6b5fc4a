/* Moves frames between a device's memory and the computer's own. */
#pragma once

#include <libavutil/frame.h>
#include <libavutil/hwcontext.h>

/* The pool that a frame on a device is from; NULL for any other frame. */
static inline const AVHWFramesContext *hardware_pool_of(const AVFrame *frame)
{
    return frame->hw_frames_ctx ? (const AVHWFramesContext *)frame->hw_frames_ctx->data : NULL;
}

/* How the frame's samples are laid out, wherever they are. */
static inline enum AVPixelFormat software_format(const AVFrame *frame)
{
    return frame->hw_frames_ctx ? hardware_pool_of(frame)->sw_format : frame->format;
}

/* In place. A frame that is not on a device stays as it is. `format` may be AV_PIX_FMT_NONE. */
int hardware_download_as(AVFrame *frame, enum AVPixelFormat format);
int hardware_download(AVFrame *frame);

/* In place, into a frame of the pool, whose size and layout it must have. */
int hardware_upload(AVFrame *frame, AVBufferRef *pool);
