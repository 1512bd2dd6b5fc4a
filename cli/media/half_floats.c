#include "media/half_floats.h"

#include <libavutil/pixdesc.h>
#include <string.h>

#include "base/message.h"
#include "half.h"

int is_widening(enum AVPixelFormat from, enum AVPixelFormat to)
{
    const AVPixFmtDescriptor *narrow = av_pix_fmt_desc_get(from), *wide = av_pix_fmt_desc_get(to);
    return narrow->flags & wide->flags & AV_PIX_FMT_FLAG_FLOAT && narrow->comp[0].depth == 16 &&
           wide->comp[0].depth == 32 && narrow->nb_components == wide->nb_components;
}

static void widen_component(AVFrame *to, const AVFrame *from, int component)
{
    enum { SPAN = 256 };
    const uint8_t *data[4] = {from->data[0], from->data[1], from->data[2], from->data[3]};
    uint32_t samples[SPAN];
    for (int y = 0; y < from->height; y++) {
        for (int x = 0; x < from->width; x += SPAN) {
            const int count = FFMIN(from->width - x, SPAN);
            av_read_image_line2(samples, data, from->linesize, av_pix_fmt_desc_get(from->format), x,
                                y, component, count, 0, sizeof *samples);
            for (int i = 0; i < count; i++)
                samples[i] = bits_of_float(half_to_float((uint16_t)samples[i]));
            av_write_image_line2(samples, to->data, to->linesize, av_pix_fmt_desc_get(to->format),
                                 x, y, component, count, sizeof *samples);
        }
    }
}

int widen_halves(AVFrame *frame, enum AVPixelFormat to)
{
    AVFrame *wide = av_frame_alloc();
    if (!wide)
        return OUT_OF_MEMORY();
    wide->format = to;
    wide->width = frame->width;
    wide->height = frame->height;
    const int is_ready = av_frame_get_buffer(wide, 0) >= 0 && av_frame_copy_props(wide, frame) >= 0;
    if (is_ready) {
        memset(wide->buf[0]->data, 0, wide->buf[0]->size); /* av_write_image_line2 only sets bits */
        for (int c = 0; c < av_pix_fmt_desc_get(to)->nb_components; c++)
            widen_component(wide, frame, c);
        av_frame_unref(frame);
        av_frame_move_ref(frame, wide);
    }
    av_frame_free(&wide);
    return is_ready ? STATUS_OK : OUT_OF_MEMORY();
}
