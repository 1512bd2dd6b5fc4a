/* The picture that --compare writes. */
#include <libavcodec/avcodec.h>
#include <libavutil/imgutils.h>
#include <libavutil/opt.h>

#include "base/message.h"
#include "draw/text.h"
#include "media/conform.h"
#include "verbs/upscale/compare.h"

enum { CROP_WIDTH = 480, CROP_HEIGHT = 360, GAP = 4, HEADER = 28, TEXT_HEIGHT = 20, RGB = 3 };

static int to_rgb(AVFrame *to, const AVFrame *from, int width, int height)
{
    Conformer conformer = {
        .form = {width, height, AV_PIX_FMT_RGB24, AVCOL_RANGE_JPEG, AVCOL_SPC_RGB},
        .scaler_flags = "lanczos+accurate_rnd+full_chroma_int",
    };
    const int status = av_frame_ref(to, from) < 0 ? OUT_OF_MEMORY() : conform(&conformer, to);
    graph_close(&conformer.graph);
    return status;
}

static uint8_t *pixel_at(const AVFrame *frame, int x, int y)
{
    return frame->data[0] + (ptrdiff_t)y * frame->linesize[0] + (ptrdiff_t)x * RGB;
}

static int64_t edges_in(const AVFrame *frame, Area area)
{
    int64_t edges = 0;
    for (int y = 0; y < area.height; y += 4) {
        const uint8_t *green = pixel_at(frame, area.x, area.y + y) + 1;
        for (int x = 1; x < area.width; x++, green += RGB)
            edges += abs(green[RGB] - green[0]);
    }
    return edges;
}

/* The crop with the most detail, judged on the Lanczos side so as not to favour the model. */
static Area choose_crop(const AVFrame *frame)
{
    Area area = {0, 0, FFMIN(frame->width, CROP_WIDTH), FFMIN(frame->height, CROP_HEIGHT)};
    Area best = area;
    int64_t most = -1;
    for (area.y = 0; area.y + area.height <= frame->height; area.y += CROP_HEIGHT / 4) {
        for (area.x = 0; area.x + area.width <= frame->width; area.x += CROP_WIDTH / 4) {
            const int64_t edges = edges_in(frame, area);
            if (edges > most) {
                most = edges;
                best = area;
            }
        }
    }
    return best;
}

static int draw(AVFrame *sheet, AVFrame *const sides[2], const char *const labels[2])
{
    const Area crop = choose_crop(sides[0]);
    const int text = FFMAX(text_width(labels[0], TEXT_HEIGHT), text_width(labels[1], TEXT_HEIGHT));
    const int panel = FFMAX(crop.width, text + 2 * GAP);
    sheet->format = AV_PIX_FMT_RGB24;
    sheet->width = 2 * panel + GAP;
    sheet->height = HEADER + crop.height;
    if (av_frame_get_buffer(sheet, 0) < 0)
        return OUT_OF_MEMORY();
    DrawSurface canvas;
    TRY(canvas_open(&canvas, sheet));
    canvas_fill(&canvas, (Area){0, 0, sheet->width, sheet->height},
                canvas_paint(&canvas, 0x202020));
    for (int i = 0; i < 2; i++) {
        const int left = i * (panel + GAP);
        av_image_copy_plane(pixel_at(sheet, left, HEADER), sheet->linesize[0],
                            pixel_at(sides[i], crop.x, crop.y), sides[i]->linesize[0],
                            crop.width * RGB, crop.height);
        TRY(text_draw(&canvas, labels[i], left + GAP, (HEADER - TEXT_HEIGHT) / 2, TEXT_HEIGHT,
                      canvas_paint(&canvas, 0xffffff)));
    }
    return STATUS_OK;
}

static int write_png(AVIOContext *file, const AVFrame *sheet)
{
    AVCodecContext *png = avcodec_alloc_context3(avcodec_find_encoder(AV_CODEC_ID_PNG));
    AVPacket *packet = av_packet_alloc();
    int result = AVERROR(ENOMEM);
    if (png && packet) {
        png->width = sheet->width;
        png->height = sheet->height;
        png->pix_fmt = sheet->format;
        png->time_base = (AVRational){1, 1};
        av_opt_set(png->priv_data, "pred", "mixed", 0);
        if ((result = avcodec_open2(png, NULL, NULL)) >= 0 &&
            (result = avcodec_send_frame(png, sheet)) >= 0 &&
            (result = avcodec_receive_packet(png, packet)) >= 0)
            avio_write(file, packet->data, packet->size);
    }
    avcodec_free_context(&png);
    av_packet_free(&packet);
    return result < 0 ? FAIL("--compare: cannot encode the picture: %s", av_err2str(result))
                      : STATUS_OK;
}

int sheet_write(AVIOContext *file, const AVFrame *source, const AVFrame *result, const char *label)
{
    AVFrame *sides[2] = {av_frame_alloc(), av_frame_alloc()}, *sheet = av_frame_alloc();
    int status = sides[0] && sides[1] && sheet ? STATUS_OK : OUT_OF_MEMORY();
    for (int i = 0; i < 2 && status == STATUS_OK; i++)
        status = to_rgb(sides[i], i ? result : source, result->width, result->height);
    if (status == STATUS_OK)
        status = draw(sheet, sides, (const char *[]){"Lanczos", label});
    if (status == STATUS_OK)
        status = write_png(file, sheet);
    av_frame_free(&sides[0]);
    av_frame_free(&sides[1]);
    av_frame_free(&sheet);
    return status;
}
