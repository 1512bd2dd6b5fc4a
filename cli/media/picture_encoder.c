#include "media/picture_encoder.h"

#include "base/message.h"
#include "media/compat.h"
#include "pictures/caption.h"

int picture_encoder_see(PictureEncoder *encoder, const AVFrame *frame, int64_t pts,
                        int64_t duration)
{
    if (!encoder->format)
        return STATUS_OK;
    if (!encoder->seen++)
        encoder->start = pts;
    encoder->writer.length = av_sat_sub64(av_sat_add64(pts, duration), encoder->start);
    if (encoder->seen > 1 && !encoder->captions_each)
        return STATUS_OK;
    if (!encoder->frames &&
        !(encoder->frames = av_fifo_alloc2(4, sizeof(AVFrame *), AV_FIFO_FLAG_AUTO_GROW)))
        return OUT_OF_MEMORY();

    /* Only a library needs the pixels. */
    AVFrame *kept = av_frame_alloc();
    if (kept && (encoder->format->pixel_formats ? av_frame_ref(kept, frame)
                                                : av_frame_copy_props(kept, frame)) >= 0) {
        kept->width = frame->width;
        kept->height = frame->height;
        kept->pts = pts;
        frame_set_duration(kept, duration);
        if (av_fifo_write(encoder->frames, (void *)&kept, 1) >= 0)
            return STATUS_OK;
    }
    av_frame_free(&kept);
    return OUT_OF_MEMORY();
}

static int write_picture(PictureEncoder *encoder, AVPacket *packet)
{
    AVFrame *frame, *next;
    if (!encoder->frames || av_fifo_read(encoder->frames, (void *)&frame, 1) < 0)
        return encoder->sink(encoder->opaque, packet);
    const int has_next = av_fifo_peek(encoder->frames, (void *)&next, 1, 0) >= 0;
    encoder->writer.duration = has_next ? next->pts - frame->pts : frame_duration(frame);
    Caption caption;
    int status = caption_make(&caption, frame, encoder->format);
    if (status == STATUS_OK)
        status = encoder->format->write(&encoder->writer, &caption, packet);
    caption_free(&caption);
    av_frame_free(&frame);
    return status == STATUS_OK && packet->size ? encoder->sink(encoder->opaque, packet) : status;
}

/* Frames that are joined go one behind, since each is shown until the next one starts. */
int picture_encoder_pass(PictureEncoder *encoder, AVPacket *packet)
{
    encoder->packets++;
    if (!encoder->format || !encoder->writer.joins_frames)
        return encoder->format ? write_picture(encoder, packet)
                               : encoder->sink(encoder->opaque, packet);
    if (encoder->held)
        TRY(write_picture(encoder, encoder->held));
    else if (!(encoder->held = av_packet_alloc()))
        return OUT_OF_MEMORY();
    av_packet_unref(encoder->held);
    av_packet_move_ref(encoder->held, packet);
    return STATUS_OK;
}

int picture_encoder_finish(PictureEncoder *encoder)
{
    if (!encoder->held)
        return STATUS_OK;
    encoder->writer.joins_frames = encoder->packets > 1;
    TRY(write_picture(encoder, encoder->held));
    if (!encoder->writer.joins_frames)
        return STATUS_OK;
    TRY(encoder->format->finish(&encoder->writer, encoder->held));
    return encoder->sink(encoder->opaque, encoder->held);
}

void picture_encoder_close(PictureEncoder *encoder)
{
    for (AVFrame *frame; encoder->frames && av_fifo_read(encoder->frames, (void *)&frame, 1) >= 0;)
        av_frame_free(&frame);
    av_fifo_freep2(&encoder->frames);
    av_packet_free(&encoder->held);
    if (encoder->format && encoder->format->close)
        encoder->format->close(&encoder->writer);
}
