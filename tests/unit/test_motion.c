/* Motion compensation, on waves whose value is known at any fraction of a pixel. */
#include "unit.h"

#include <math.h>

#include "picture/motion.h"

static float waves(int component, float x, float y)
{
    return 0.5f + 0.15f * sinf(0.11f * x + 0.05f * y + (float)component) +
           0.15f * sinf(0.13f * y - 0.04f * x) + 0.1f * sinf(0.41f * x) * sinf(0.37f * y);
}

static AVFrame *moved_frame(enum AVPixelFormat format, int width, int height, float dx, float dy)
{
    AVFrame *frame = av_frame_alloc();
    frame->format = format;
    frame->width = width;
    frame->height = height;
    assert_int_equal(av_frame_get_buffer(frame, 0), 0);
    const Picture picture = picture_of(frame);
    for (int c = 0; c < picture.count; c++) {
        const Plane *plane = &picture.planes[c];
        const float across = roundf((float)width / (float)plane->width);
        const float down = roundf((float)height / (float)plane->height);
        for (int y = 0; y < plane->height; y++)
            for (int x = 0; x < plane->width; x++) {
                const float value = waves(c, (float)x * across - dx, (float)y * down - dy);
                plane_write(plane, x, y, 1, &value, (Affine){plane->max, 0});
            }
    }
    return frame;
}

/* Root mean square in 8-bit codes, without a share of each side, where the picture moves in. */
static double error_of(const Plane *a, const Plane *b, double border)
{
    const int left = (int)(a->width * border), top = (int)(a->height * border);
    double sum = 0;
    for (int y = top; y < a->height - top; y++)
        for (int x = left; x < a->width - left; x++) {
            float values[2];
            plane_read(a, x, y, 1, &values[0], (Affine){255 / a->max, 0});
            plane_read(b, x, y, 1, &values[1], (Affine){255 / a->max, 0});
            sum += pow(values[0] - values[1], 2);
        }
    return sqrt(sum / (a->width - 2 * left) / (a->height - 2 * top));
}

static double align(enum AVPixelFormat format, int width, int height, float dx, float dy,
                    double border)
{
    AVFrame *frames[] = {moved_frame(format, width, height, 50, 50),
                         moved_frame(format, width, height, dx, dy),
                         moved_frame(format, width, height, 0, 0)};
    const Picture aligned = picture_of(frames[0]), neighbour = picture_of(frames[1]);
    const Picture middle = picture_of(frames[2]);
    assert_true(motion_align(&aligned, &neighbour, &middle, 0));
    double worst = 0;
    for (int c = 0; c < middle.count; c++)
        worst = fmax(worst, error_of(&aligned.planes[c], &middle.planes[c], border));
    for (int i = 0; i < 3; i++)
        av_frame_free(&frames[i]);
    return worst;
}

static const enum AVPixelFormat formats[] = {
    AV_PIX_FMT_YUV420P, AV_PIX_FMT_YUV420P16, AV_PIX_FMT_YUV410P, AV_PIX_FMT_NV12,
    AV_PIX_FMT_P010,    AV_PIX_FMT_RGB24,     AV_PIX_FMT_GRAYF32, AV_PIX_FMT_NONE,
};

static void test_movement_is_undone(av_unused void **state)
{
    for (const enum AVPixelFormat *format = formats; *format != AV_PIX_FMT_NONE; format++) {
        /* Rounded to whole pixels, these would leave more than 2 codes. */
        assert_true(align(*format, 131, 99, 0.5f, -0.4f, 0.1) < 1.5);
        assert_true(align(*format, 131, 99, -11.5f, 6.3f, 0.25) < 1.5);
    }
}

static void test_an_equal_frame_is_unchanged_at_any_size(av_unused void **state)
{
    uint64_t seed = 1;
    for (const enum AVPixelFormat *format = formats; *format != AV_PIX_FMT_NONE; format++)
        for (int most = 1; most < 200; most *= 3) {
            const int width = random_int(&seed, 1, most), height = random_int(&seed, 1, most);
            assert_true(align(*format, width, height, 0, 0, 0) == 0);
            assert_true(isfinite(align(*format, width, height, 70, -90, 0)));
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_movement_is_undone),
        cmocka_unit_test(test_an_equal_frame_is_unchanged_at_any_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
