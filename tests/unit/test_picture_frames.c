/* Frames of every kind through sr's built-in model, by the public calls. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include <libavutil/detection_bbox.h>
#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

#include "base/numbers.h"
#include "picture/formats.h"
#include "picture/plane.h"
#include "unit.h"

static AVFrame *blank(enum AVPixelFormat format, int width, int height)
{
    AVFrame *frame = av_frame_alloc();
    frame->format = format;
    frame->width = width;
    frame->height = height;
    assert_int_equal(av_frame_get_buffer(frame, 0), 0);
    memset(frame->buf[0]->data, 0, frame->buf[0]->size);
    return frame;
}

static AVFrame *noisy(enum AVPixelFormat format, int width, int height, uint64_t *seed)
{
    AVFrame *frame = blank(format, width, height);
    const Picture picture = picture_of(frame);
    for (const Plane *plane = picture.planes; plane < picture.planes + picture.count; plane++)
        for (int i = 0; i < plane->width * plane->height; i++)
            plane_write(plane, i % plane->width, i / plane->width, 1,
                        &(float){random_float(seed, 0, 1)}, (Affine){plane->max, 0});
    return frame;
}

static float sample(const AVFrame *frame, int component, int x, int y)
{
    const Picture picture = picture_of(frame);
    float value;
    plane_read(&picture.planes[component], x, y, 1, &value, (Affine){1, 0});
    return value;
}

static void assert_same_samples(const AVFrame *a, const AVFrame *b)
{
    assert_true(a->format == b->format && a->width == b->width && a->height == b->height);
    const Picture first = picture_of(a), second = picture_of(b);
    for (int c = 0; c < first.count; c++)
        for (int y = 0; y < first.planes[c].height; y++) {
            float rows[2][SPAN];
            const int width = first.planes[c].width;
            plane_read(&first.planes[c], 0, y, width, rows[0], (Affine){1, 0});
            plane_read(&second.planes[c], 0, y, width, rows[1], (Affine){1, 0});
            assert_memory_equal(rows[0], rows[1], width * sizeof(float));
        }
}

static void free_frames(AVFrame **frames, int count)
{
    for (int i = 0; i < count; i++)
        av_frame_free(&frames[i]);
}

/* Gives the share that was reused. */
static double upscale(const char *options, AVFrame *const *inputs, AVFrame **outputs, int count)
{
    VinferFilter *filter;
    VinferError error = {""};
    assert_int_equal(vinfer_filter_create(&filter, "sr", &error), VINFER_OK);
    assert_int_equal(vinfer_filter_set(filter, "model", "fast", &error), VINFER_OK);
    assert_int_equal(vinfer_filter_parse(filter, options, &error), VINFER_OK);
    int status = vinfer_filter_open(filter, &error);
    for (int sent = 0, received = 0; status >= 0 && received < count;) {
        if (sent <= count)
            status = vinfer_filter_send(filter, sent < count ? inputs[sent] : NULL, &error);
        if (sent <= count && status == VINFER_OK)
            sent++;
        else if (sent > count || status == VINFER_AGAIN)
            status = vinfer_filter_receive(filter, outputs[received++] = av_frame_alloc(), &error);
    }
    if (status < 0)
        fail_msg("%s: %s", av_get_pix_fmt_name(inputs[0]->format), error.message);
    const double reused = vinfer_filter_stats(filter)->reused;
    vinfer_filter_free(&filter);
    return reused;
}

static AVFrame *converted(const AVFrame *frame, enum AVPixelFormat format)
{
    AVFrame *result = blank(format, frame->width, frame->height);
    struct SwsContext *context =
        sws_getContext(frame->width, frame->height, frame->format, frame->width, frame->height,
                       format, SWS_POINT | SWS_ACCURATE_RND, NULL, NULL, NULL);
    assert_non_null(context);
    sws_scale(context, (const uint8_t *const *)frame->data, frame->linesize, 0, frame->height,
              result->data, result->linesize);
    sws_freeContext(context);
    return result;
}

/* Formats of few bits are dithered, so no one pixel stands for the colour. */
static float mean_sample(const AVFrame *frame, int component)
{
    float sum = 0;
    for (int y = 0; y < frame->height; y++)
        for (int x = 0; x < frame->width; x++)
            sum += sample(frame, component, x, y);
    return sum / (float)(frame->width * frame->height);
}

/* libswscale, which knows nothing of our code, writes the input and reads the result. */
static void check_colour_survives(enum AVPixelFormat format, const AVFrame *colour)
{
    AVFrame *frames[4] = {converted(colour, format)};
    upscale("precision=exact", frames, &frames[1], 1);
    frames[2] = converted(frames[0], AV_PIX_FMT_RGBA);
    frames[3] = converted(frames[1], AV_PIX_FMT_RGBA);
    assert_int_equal(frames[1]->format, format);
    for (int c = 0; c < 4; c++)
        if (fabsf(mean_sample(frames[2], c) - mean_sample(frames[3], c)) > 4)
            fail_msg("%s: component %d changed", av_get_pix_fmt_name(format), c);
    free_frames(frames, 4);
}

static void every_software_format_goes_through(void **state)
{
    (void)state;
    av_log_set_level(AV_LOG_ERROR);
    AVFrame *colour = blank(AV_PIX_FMT_RGBA, 16, 16);
    for (int i = 0; i < 16 * 16; i++)
        memcpy(colour->data[0] + i / 16 * colour->linesize[0] + i % 16 * 4,
               (const uint8_t[]){180, 120, 70, 170}, 4);
    int checked = 0;
    for (const AVPixFmtDescriptor *format = NULL; (format = av_pix_fmt_desc_next(format));) {
        const enum AVPixelFormat id = av_pix_fmt_desc_get_id(format);
        FormatChoice choice;
        if (format_choose(&choice, id, NULL) < 0) {
            assert_false(sws_isSupportedInput(id));
            continue;
        }
        const bool mosaic = format->flags & AV_PIX_FMT_FLAG_BAYER;
        AVFrame *frames[2] = {blank(id, mosaic ? 2 : 5, mosaic ? 2 : 3)};
        upscale("", frames, &frames[1], 1);
        assert_int_equal(frames[1]->format, choice.output);
        assert_int_equal(frames[1]->width, 2 * frames[0]->width);
        free_frames(frames, 2);
        if (choice.output == id && sws_isSupportedInput(id) && sws_isSupportedOutput(id)) {
            check_colour_survives(id, colour);
            checked++;
        }
    }
    assert_true(checked > 150);
    av_frame_free(&colour);
}

static void palettes_and_single_bits_are_expanded(void **state)
{
    (void)state;
    AVFrame *frames[6] = {blank(AV_PIX_FMT_PAL8, 16, 16), blank(AV_PIX_FMT_MONOWHITE, 16, 16),
                          blank(AV_PIX_FMT_MONOBLACK, 16, 16)};
    memcpy(frames[0]->data[1], &(uint32_t){0x40c08020}, 4);
    upscale("precision=exact", frames, frames + 3, 3);
    const float rgba[] = {0xc0, 0x80, 0x20, 0x40};
    for (int c = 0; c < 4; c++)
        assert_true(fabsf(sample(frames[3], c, 16, 16) - rgba[c]) <= 2);
    assert_true(sample(frames[4], 0, 16, 16) >= 252 && sample(frames[5], 0, 16, 16) <= 3);
    free_frames(frames, 6);
}

/* Chroma that is a ramp shows where each sample was taken to lie. */
static void chroma_keeps_its_siting(void **state)
{
    (void)state;
    static const struct {
        enum AVChromaLocation location;
        float x, y; /* of the first sample, in pixels */
    } sites[] = {{AVCHROMA_LOC_LEFT, 0.5f, 1},
                 {AVCHROMA_LOC_CENTER, 1, 1},
                 {AVCHROMA_LOC_TOPLEFT, 0.5f, 0.5f},
                 {AVCHROMA_LOC_BOTTOM, 1, 1.5f},
                 {AVCHROMA_LOC_UNSPECIFIED, 1, 1}};
    for (int i = 0; i < COUNT_OF(sites); i++) {
        AVFrame *frames[2] = {blank(AV_PIX_FMT_YUV420P10, 19, 17)};
        frames[0]->chroma_location = sites[i].location;
        const Picture picture = picture_of(frames[0]);
        for (int y = 0; y < 9; y++)
            for (int x = 0; x < 10; x++) {
                plane_write(&picture.planes[1], x, y, 1, &(float){2 * x + sites[i].x},
                            (Affine){50, 0});
                plane_write(&picture.planes[2], x, y, 1, &(float){2 * y + sites[i].y},
                            (Affine){50, 0});
            }
        upscale("", frames, &frames[1], 1);
        assert_int_equal(frames[1]->chroma_location, sites[i].location);
        for (int at = 4; at < 12; at++) {
            assert_true(fabsf(sample(frames[1], 1, at, 0) - 25 * (2 * at + sites[i].x)) <= 3);
            assert_true(fabsf(sample(frames[1], 2, 0, at) - 25 * (2 * at + sites[i].y)) <= 3);
        }
        free_frames(frames, 2);
    }
}

static void properties_survive_and_boxes_are_scaled(void **state)
{
    (void)state;
    AVFrame *frames[2] = {blank(AV_PIX_FMT_YUV420P10, 20, 10)}, *input = frames[0];
    input->pts = 42;
    input->sample_aspect_ratio = (AVRational){64, 45};
    input->color_trc = AVCOL_TRC_SMPTE2084;
    memcpy(av_frame_new_side_data(input, AV_FRAME_DATA_ICC_PROFILE, 4)->data, "icc", 4);
    AVDetectionBBox *box = av_get_detection_bbox(av_detection_bbox_create_side_data(input, 1), 0);
    *box = (AVDetectionBBox){.x = 3, .y = 1, .w = 17, .h = 4, .detect_label = "cat"};
    upscale("", frames, &frames[1], 1);

    const AVFrame *output = frames[1];
    assert_true(output->pts == 42 && output->color_trc == AVCOL_TRC_SMPTE2084);
    assert_int_equal(av_cmp_q(output->sample_aspect_ratio, input->sample_aspect_ratio), 0);
    assert_memory_equal(av_frame_get_side_data(output, AV_FRAME_DATA_ICC_PROFILE)->data, "icc", 4);
    const AVDetectionBBox *scaled = av_get_detection_bbox(
        (const void *)av_frame_get_side_data(output, AV_FRAME_DATA_DETECTION_BBOXES)->data, 0);
    assert_true(scaled->x == 6 && scaled->y == 2 && scaled->w == 34 && scaled->h == 8);
    assert_string_equal(scaled->detect_label, "cat");
    assert_int_equal(box->x, 3);
    free_frames(frames, 2);
}

static void size_and_format_may_change_with_requests_in_flight(void **state)
{
    (void)state;
    static const enum AVPixelFormat formats[] = {AV_PIX_FMT_YUV420P, AV_PIX_FMT_GRAYF32,
                                                 AV_PIX_FMT_RGBA, AV_PIX_FMT_P010};
    enum { COUNT = 30 };
    AVFrame *inputs[COUNT], *outputs[COUNT], *alone;
    uint64_t seed = 1;
    for (int i = 0; i < COUNT; i++)
        inputs[i] = noisy(formats[i / 3 % 4], 9 + i / 5 % 3 * 20, 11, &seed);
    upscale("batch_size=4:nireq=3", inputs, outputs, COUNT);
    for (int i = 0; i < COUNT; i++) {
        upscale("async=0", &inputs[i], &alone, 1);
        assert_same_samples(outputs[i], alone);
        av_frame_free(&alone);
    }
    free_frames(inputs, COUNT);
    free_frames(outputs, COUNT);
}

static void tiles_that_run_at_once_make_the_same_frame(void **state)
{
    (void)state;
    uint64_t seed = 3;
    AVFrame *frames[3] = {noisy(AV_PIX_FMT_YUVA420P, 75, 41, &seed)};
    upscale("precision=exact:scale_factor=3", frames, &frames[1], 1);
    upscale("precision=exact:scale_factor=3:tile=32:nireq=3", frames, &frames[2], 1);
    const Picture whole = picture_of(frames[1]);
    for (int c = 0; c < whole.count; c++)
        for (int y = 0; y < whole.planes[c].height; y++)
            for (int x = 0; x < whole.planes[c].width; x++)
                assert_true(fabsf(sample(frames[1], c, x, y) - sample(frames[2], c, x, y)) <= 1);
    free_frames(frames, 3);
}

/* The frame before with up to two samples changed, in any component. */
static AVFrame *touched(const AVFrame *before, uint64_t *seed)
{
    AVFrame *frame = av_frame_clone(before);
    assert_int_equal(av_frame_make_writable(frame), 0);
    const Picture picture = picture_of(frame);
    for (int left = random_int(seed, 0, 2); left; left--) {
        const Plane *plane = &picture.planes[random_int(seed, 0, picture.count - 1)];
        const int x = random_int(seed, 0, plane->width - 1);
        plane_write(plane, x, random_int(seed, 0, plane->height - 1), 1,
                    &(float){random_float(seed, 0, 1)}, (Affine){plane->max, 0});
    }
    return frame;
}

static void reuse_changes_no_bit(void **state)
{
    (void)state;
    static const enum AVPixelFormat formats[] = {AV_PIX_FMT_YUVA420P, AV_PIX_FMT_NV12,
                                                 AV_PIX_FMT_YUV422P10, AV_PIX_FMT_BGRA};
    static const char *const schedules[] = {"async=0", "nireq=3", "nireq=2:batch_size=5"};
    enum { COUNT = 16 };
    uint64_t seed = 2;
    for (int f = 0; f < COUNT_OF(formats); f++) {
        AVFrame *inputs[COUNT], *fresh[COUNT], *reusing[COUNT];
        for (int i = 0; i < COUNT; i++)
            inputs[i] = i % 9 ? touched(inputs[i - 1], &seed) : noisy(formats[f], 301, 99, &seed);
        assert_true(upscale("reuse=0", inputs, fresh, COUNT) == 0);
        for (int s = 0; s < COUNT_OF(schedules); s++) {
            assert_true(upscale(schedules[s], inputs, reusing, COUNT) > 0.4);
            for (int i = 0; i < COUNT; i++)
                assert_same_samples(reusing[i], fresh[i]);
            free_frames(reusing, COUNT);
        }
        free_frames(inputs, COUNT);
        free_frames(fresh, COUNT);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_software_format_goes_through),
        cmocka_unit_test(palettes_and_single_bits_are_expanded),
        cmocka_unit_test(chroma_keeps_its_siting),
        cmocka_unit_test(properties_survive_and_boxes_are_scaled),
        cmocka_unit_test(size_and_format_may_change_with_requests_in_flight),
        cmocka_unit_test(tiles_that_run_at_once_make_the_same_frame),
        cmocka_unit_test(reuse_changes_no_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
