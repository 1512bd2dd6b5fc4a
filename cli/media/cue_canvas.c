#include "media/cue_canvas.h"

#include <libavutil/intreadwrite.h>

#include "base/message.h"

void cue_canvas_describe(const CueCanvas *canvas, AVFrame *frame)
{
    frame->width = canvas->width;
    frame->height = canvas->height;
    frame->format = AV_PIX_FMT_RGB32;
    frame->time_base = AV_TIME_BASE_Q;
}

static int wipe(CueCanvas *canvas)
{
    AVFrame *frame = canvas->shown;
    const int64_t pts = frame->pts;
    av_frame_unref(frame);
    cue_canvas_describe(canvas, frame);
    frame->pts = pts;
    canvas->until = INT64_MAX;
    if (av_frame_get_buffer(frame, 0) < 0)
        return OUT_OF_MEMORY();
    memset(frame->data[0], 0, (size_t)frame->linesize[0] * frame->height);
    return STATUS_OK;
}

int cue_canvas_open(CueCanvas *canvas, StreamDecoder *decoder)
{
    const AVCodecContext *codec = decoder->codec;
    const AVFormatContext *file = decoder->input->file;
    if (!(codec->codec_descriptor->props & AV_CODEC_PROP_BITMAP_SUB))
        return USAGE("stream %d of %s is text, which a graph cannot take as video; draw it with "
                     "the subtitles filter",
                     decoder->stream->index, decoder->input->name);
    *canvas = (CueCanvas){decoder, codec->width, codec->height, .shown = av_frame_alloc()};
    for (unsigned i = 0; !codec->width && i < file->nb_streams; i++) {
        canvas->width = FFMAX(canvas->width, file->streams[i]->codecpar->width);
        canvas->height = FFMAX(canvas->height, file->streams[i]->codecpar->height);
    }
    if (!canvas->width || !canvas->height) { /* as on a PAL disc */
        canvas->width = 720;
        canvas->height = 576;
    }
    return canvas->shown ? wipe(canvas) : OUT_OF_MEMORY();
}

static void draw(AVFrame *frame, const AVSubtitleRect *cue)
{
    if (cue->type != SUBTITLE_BITMAP || cue->x < 0 || cue->y < 0)
        return;
    for (ptrdiff_t y = 0; y < FFMIN(cue->h, frame->height - cue->y); y++) {
        uint8_t *row = frame->data[0] + (cue->y + y) * frame->linesize[0];
        for (ptrdiff_t x = 0; x < FFMIN(cue->w, frame->width - cue->x); x++) {
            const ptrdiff_t colour = cue->data[0][y * cue->linesize[0] + x];
            AV_COPY32(row + 4 * (cue->x + x), cue->data[1] + 4 * colour);
        }
    }
}

static int show(CueCanvas *canvas, int64_t time, FrameSink sink, void *opaque)
{
    AVFrame *frame = canvas->decoder->frame;
    canvas->shown->pts = FFMAX(time, av_sat_add64(canvas->shown->pts, 1));
    return av_frame_ref(frame, canvas->shown) < 0 ? OUT_OF_MEMORY() : sink(opaque, frame);
}

static int wipe_if_over(CueCanvas *canvas, int64_t time, FrameSink sink, void *opaque)
{
    const int64_t until = canvas->until;
    if (until == INT64_MAX || time < until)
        return STATUS_OK;
    TRY(wipe(canvas));
    return show(canvas, until, sink, opaque);
}

static int show_cue(CueCanvas *canvas, const AVSubtitle *cue, FrameSink sink, void *opaque)
{
    const int64_t start = av_sat_add64(cue->pts, cue->start_display_time * INT64_C(1000));
    TRY(wipe_if_over(canvas, av_sat_sub64(start, 1), sink, opaque));
    TRY(wipe(canvas));
    for (unsigned i = 0; i < cue->num_rects; i++)
        draw(canvas->shown, cue->rects[i]);
    if (cue->num_rects && cue->end_display_time > cue->start_display_time &&
        cue->end_display_time != UINT32_MAX)
        canvas->until = av_sat_add64(cue->pts, cue->end_display_time * INT64_C(1000));
    return show(canvas, start, sink, opaque);
}

int cue_canvas_send(CueCanvas *canvas, const AVPacket *packet, FrameSink sink, void *opaque)
{
    if (!packet)
        return wipe_if_over(canvas, INT64_MAX, sink, opaque);
    if (packet->stream_index != canvas->decoder->stream->index) {
        const int64_t time = av_sat_sub64(ticks_to_time(packet->dts, packet->time_base), 1);
        TRY(wipe_if_over(canvas, time, sink, opaque));
        return time > canvas->shown->pts ? show(canvas, time, sink, opaque) : STATUS_OK;
    }
    AVSubtitle cue;
    if (!stream_decoder_read_cue(canvas->decoder, packet, &cue))
        return STATUS_OK;
    const int status = cue.pts != AV_NOPTS_VALUE ? show_cue(canvas, &cue, sink, opaque) : STATUS_OK;
    avsubtitle_free(&cue);
    return status;
}

void cue_canvas_close(CueCanvas *canvas)
{
    av_frame_free(&canvas->shown);
}
