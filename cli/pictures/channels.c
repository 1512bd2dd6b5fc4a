#include "pictures/channels.h"

#include <libavutil/intreadwrite.h>
#include <libavutil/mem.h>

#include "base/message.h"

int has_float_samples(const AVFrame *frame)
{
    return (av_pix_fmt_desc_get(frame->format)->flags & AV_PIX_FMT_FLAG_FLOAT) != 0;
}

int is_yuv_with_alpha(const AVPixFmtDescriptor *layout)
{
    return layout->nb_components == 4 && !(layout->flags & AV_PIX_FMT_FLAG_RGB);
}

static int has_usable_alpha(const AVFrame *frame)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    const int depth = layout->comp[layout->nb_components - 1].depth;
    return layout->flags & AV_PIX_FMT_FLAG_ALPHA && layout->nb_components % 2 == 0 &&
           !(layout->flags & (AV_PIX_FMT_FLAG_BITSTREAM | AV_PIX_FMT_FLAG_HWACCEL)) &&
           (has_float_samples(frame) ? depth == 32 : depth >= 8 && depth <= 16);
}

static int colour_count(const AVFrame *frame)
{
    return av_pix_fmt_desc_get(frame->format)->nb_components - 1;
}

/* Alpha's index is colour_count. */
static Channel channel_of(const AVFrame *frame, int index)
{
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    const AVComponentDescriptor *part = &layout->comp[index];
    const int is_chroma = is_yuv_with_alpha(layout) && (index == 1 || index == 2);
    const int shift_x = is_chroma ? layout->log2_chroma_w : 0;
    const int shift_y = is_chroma ? layout->log2_chroma_h : 0;
    return (Channel){
        .data = frame->data[part->plane] + part->offset,
        .stride = frame->linesize[part->plane],
        .width = AV_CEIL_RSHIFT(frame->width, shift_x),
        .height = AV_CEIL_RSHIFT(frame->height, shift_y),
        .shift_x = shift_x,
        .shift_y = shift_y,
        .step = part->step,
        .depth = part->depth,
        .shift = part->shift,
        .is_big_endian = (layout->flags & AV_PIX_FMT_FLAG_BE) != 0,
        .full = has_float_samples(frame) ? 1 : (float)((1 << part->depth) - 1),
    };
}

static void load_row(const Channel *channel, int y, float *row)
{
    const uint8_t *at = channel->data + y * channel->stride;
    const int step = channel->step, width = channel->width, is_big = channel->is_big_endian;
    if (channel->depth == 8)
        for (int x = 0; x < width; x++, at += step)
            row[x] = *at;
    else if (channel->depth <= 16)
        for (int x = 0; x < width; x++, at += step)
            row[x] = (float)((is_big ? AV_RB16(at) : AV_RL16(at)) >> channel->shift);
    else
        for (int x = 0; x < width; x++, at += step)
            row[x] = av_int2float(is_big ? AV_RB32(at) : AV_RL32(at));
}

void channel_store(const Channel *channel, int x, int y, float value)
{
    uint8_t *at = channel->data + y * channel->stride + (ptrdiff_t)x * channel->step;
    if (channel->depth == 32 && channel->is_big_endian)
        AV_WB32(at, av_float2int(value));
    else if (channel->depth == 32)
        AV_WL32(at, av_float2int(value));
    else if (channel->depth == 8)
        *at = (uint8_t)(FFMIN(value, channel->full) + 0.5f);
    else if (channel->is_big_endian)
        AV_WB16(at, (int)(FFMIN(value, channel->full) + 0.5f) << channel->shift);
    else
        AV_WL16(at, (int)(FFMIN(value, channel->full) + 0.5f) << channel->shift);
}

void channel_load_rows(ChannelRows *rows, int y)
{
    const Channel *colour = &rows->colour, *alpha = &rows->alpha;
    const int across = 1 << colour->shift_x, down = 1 << colour->shift_y;
    load_row(colour, y, rows->values);
    load_row(alpha, y * down, rows->opacities);
    for (int i = 1; i < down; i++) {
        load_row(alpha, FFMIN(y * down + i, alpha->height - 1), rows->spare);
        for (int x = 0; x < alpha->width; x++)
            rows->opacities[x] += rows->spare[x];
    }
    const float full = alpha->full * (float)(across * down);
    for (int x = 0; x < colour->width; x++) {
        float sum = rows->opacities[x * across];
        for (int i = 1; i < across; i++)
            sum += rows->opacities[FFMIN(x * across + i, alpha->width - 1)];
        rows->opacities[x] = sum / full;
    }
}

int for_each_colour(AVFrame *frame, float limit, ChannelWork work, const void *opaque,
                    int *was_needed)
{
    *was_needed = 0;
    if (!has_usable_alpha(frame))
        return STATUS_OK;
    const size_t width = frame->width;
    float *memory = av_malloc_array(width, 3 * sizeof *memory);
    if (!memory)
        return OUT_OF_MEMORY();
    const Channel alpha = channel_of(frame, colour_count(frame));
    for (int y = 0; y < frame->height && !*was_needed; y++) {
        load_row(&alpha, y, memory);
        for (size_t x = 0; x < width; x++)
            *was_needed |= memory[x] < limit * alpha.full;
    }
    int status = *was_needed && av_frame_make_writable(frame) < 0 ? OUT_OF_MEMORY() : STATUS_OK;
    for (int i = 0; *was_needed && status == STATUS_OK && i < colour_count(frame); i++)
        status = work(frame, i,
                      &(ChannelRows){channel_of(frame, i), channel_of(frame, colour_count(frame)),
                                     memory, memory + width, memory + 2 * width, opaque});
    av_free(memory);
    return status;
}
