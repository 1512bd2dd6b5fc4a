/* A picture of linear ramps stays one under any bilinear filter, so each value of a crop tells
 * where it was taken from. */
#include "unit.h"

#include <math.h>

#include <libavutil/pixdesc.h>

#include "base/numbers.h"
#include "picture/crop.h"

enum { WIDTH = 61, HEIGHT = 47, MAX_SIDE = 40 };

/* From 0 to 255, at a place in pixels. */
static float ramp(int channel, float x, float y)
{
    return channel == 0 ? 20 + 3 * x : channel == 1 ? 230 - 4 * y : 30 + 2 * x + y;
}

static AVFrame *ramp_frame(enum AVPixelFormat format)
{
    AVFrame *frame = av_frame_alloc();
    frame->format = format;
    frame->width = WIDTH;
    frame->height = HEIGHT;
    frame->colorspace = AVCOL_SPC_BT709;
    frame->chroma_location = AVCHROMA_LOC_LEFT;
    assert_int_equal(av_frame_get_buffer(frame, 0), 0);
    const CropSource source = crop_source(frame);
    for (int c = 0; c < 3; c++) {
        const Plane *plane = &source.picture.planes[c];
        const Mix *mix = &source.colour.from_rgb[c];
        Grid grid[AXES];
        grid_of(grid, frame, c, KERNEL_BICUBIC);
        for (int i = 0; i < plane->width * plane->height; i++) {
            const int x = i % plane->width, y = i / plane->width;
            float value = mix->bias;
            for (int k = 0; k < 3; k++)
                value += mix->weights[k] / 255 *
                         ramp(k, grid[AXIS_X].first + (float)(x * grid[AXIS_X].spacing),
                              grid[AXIS_Y].first + (float)(y * grid[AXIS_Y].spacing));
            plane_write(plane, x, y, 1, &value, (Affine){1, 0});
        }
    }
    return frame;
}

static Rect random_rect(uint64_t *seed, int width, int height)
{
    const int x = random_int(seed, 0, width - 1), y = random_int(seed, 0, height - 1);
    return (Rect){x, y, random_int(seed, 1, width - x), random_int(seed, 1, height - y)};
}

static void check_crop(const CropSource *source, uint64_t *seed, CropScratch *scratch)
{
    static float values[2][3 * MAX_SIDE * MAX_SIDE];
    const bool planar = random_bits(seed) & 1;
    const CropStyle style = {planar ? LAYOUT_NCHW : LAYOUT_NHWC,
                             3,
                             .bgr = random_bits(seed) & 1,
                             .antialias = random_bits(seed) & 1,
                             .mean = {1, 2, 3},
                             .scale = {2, 4, 8},
                             .padding = 114};
    const VinferTensor input = {
        .type = VINFER_TYPE_F32,
        .rank = 4,
        .shape = {2, planar ? 3 : MAX_SIDE, MAX_SIDE, planar ? MAX_SIDE : 3},
        .data = values};
    const Rect from = random_rect(seed, WIDTH, HEIGHT), to = random_rect(seed, MAX_SIDE, MAX_SIDE);
    assert_int_equal(crop_to_tensor(source, from, &style, &input, 1, to, scratch, NULL), VINFER_OK);

    const float across = (float)from.width / to.width, down = (float)from.height / to.height;
    for (int i = 0; i < 3 * MAX_SIDE * MAX_SIDE; i++) {
        const int c = planar ? i / (MAX_SIDE * MAX_SIDE) : i % 3;
        const int place = planar ? i % (MAX_SIDE * MAX_SIDE) : i / 3;
        const int column = place % MAX_SIDE - to.x, row = place / MAX_SIDE - to.y;
        const float pixel = values[1][i] * style.scale[c] + style.mean[c];
        const float x = (column + 0.5f) * across, y = (row + 0.5f) * down;
        if (column < 0 || column >= to.width || row < 0 || row >= to.height) {
            assert_float_equal(pixel, 114, 1e-3);
            continue;
        }
        /* At the crop's edges the ramp is cut off. */
        const bool inner =
            fminf(x, from.width - x) > across + 2 && fminf(y, from.height - y) > down + 2;
        assert_float_equal(pixel, ramp(style.bgr ? 2 - c : c, from.x + x, from.y + y),
                           inner ? 1.9 : 12);
    }
}

static void crops_come_from_the_right_place_in_every_layout(void **state)
{
    (void)state;
    const enum AVPixelFormat formats[] = {
        AV_PIX_FMT_YUV420P, AV_PIX_FMT_YUVJ422P,  AV_PIX_FMT_NV21,    AV_PIX_FMT_P010,
        AV_PIX_FMT_UYVY422, AV_PIX_FMT_YUV444P10, AV_PIX_FMT_BGR24,   AV_PIX_FMT_ARGB,
        AV_PIX_FMT_RGB48,   AV_PIX_FMT_GBRP,      AV_PIX_FMT_GBRPF32,
    };
    uint64_t seed = 3;
    CropScratch scratch = {0};
    for (int f = 0; f < COUNT_OF(formats); f++) {
        AVFrame *frame = ramp_frame(formats[f]);
        const CropSource source = crop_source(frame);
        for (int round = 0; round < 60; round++)
            check_crop(&source, &seed, &scratch);
        av_frame_free(&frame);
    }
    crop_scratch_free(&scratch);
}

static void antialiasing_sees_every_pixel(void **state)
{
    (void)state;
    uint8_t stripes[64] = {0}, pixels[8];
    for (int i = 0; i < COUNT_OF(stripes); i += 8)
        stripes[i] = 240;
    const AVFrame frame = {.data = {stripes}, .width = 64, .height = 1, .format = AV_PIX_FMT_GRAY8};
    const CropSource source = crop_source(&frame);
    const VinferTensor input = {NULL, VINFER_TYPE_U8, 4, {1, 1, 1, 8}, pixels};
    CropScratch scratch = {0};
    for (int antialias = 0; antialias < 2; antialias++) {
        const CropStyle style = {LAYOUT_NCHW, 1, .antialias = antialias, .scale = {1}};
        assert_int_equal(crop_to_tensor(&source, (Rect){0, 0, 64, 1}, &style, &input, 0,
                                        (Rect){0, 0, 8, 1}, &scratch, NULL),
                         VINFER_OK);
        assert_int_equal(pixels[4], antialias ? 30 : 0);
    }
    crop_scratch_free(&scratch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(crops_come_from_the_right_place_in_every_layout),
        cmocka_unit_test(antialiasing_sees_every_pixel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
