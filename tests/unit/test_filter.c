/* The contract of vinfer.h's filter calls, on the built-in model. */
#include "unit.h"

#include <libavutil/frame.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <vinfer/vinfer.h>

#include "base/error.h"

static VinferFilter *open_filter(const char *arguments)
{
    VinferFilter *filter;
    VinferError error;
    if (vinfer_filter_create(&filter, "sr", &error) < 0 ||
        vinfer_filter_parse(filter, arguments, &error) < 0 ||
        vinfer_filter_open(filter, &error) < 0)
        fail_msg("%s", error.message);
    return filter;
}

static int send_noise(VinferFilter *filter, int number)
{
    AVFrame *frame = av_frame_alloc();
    frame->format = AV_PIX_FMT_GRAY8;
    frame->width = frame->height = 16;
    frame->pts = number;
    int status = av_frame_get_buffer(frame, 0) < 0 ? VINFER_ERROR_MEMORY : VINFER_OK;
    uint64_t seed = number;
    for (int i = 0; status >= 0 && i < 16 * frame->linesize[0]; i++)
        frame->data[0][i] = (uint8_t)random_bits(&seed);
    if (status >= 0)
        status = vinfer_filter_send(filter, frame, NULL);
    av_frame_free(&frame);
    return status;
}

/* Folds the frame's time and picture into *sum. */
static int receive(VinferFilter *filter, uint64_t *sum)
{
    AVFrame *frame = av_frame_alloc();
    const int status = vinfer_filter_receive(filter, frame, NULL);
    for (int y = 0; y < frame->height; y++)
        for (int x = 0; x < frame->width; x++)
            *sum = *sum * 31 + frame->data[0][y * frame->linesize[0] + x] + frame->pts;
    av_frame_free(&frame);
    return status;
}

typedef struct Run {
    VinferFilter *filter;
    uint64_t sum;
    int status;
} Run;

static int run_frames(Run *run)
{
    int status;
    for (int i = 0; i < 33; i++) {
        while ((status = send_noise(run->filter, i)) == VINFER_AGAIN)
            TRY(receive(run->filter, &run->sum));
        TRY(status);
    }
    TRY(vinfer_filter_send(run->filter, NULL, NULL));
    while ((status = receive(run->filter, &run->sum)) == VINFER_OK)
        continue;
    return status;
}

static void *run_thread(void *run)
{
    ((Run *)run)->status = run_frames(run);
    return NULL;
}

static void filters_on_separate_threads_agree(void **state)
{
    (void)state;
    Run runs[] = {
        {.filter = open_filter("model=fast:async=0")},
        {.filter = open_filter("model=fast:nireq=100000:batch_size=4")},
        {.filter = open_filter("model=fast:nireq=3:batch_size=1000:threads=3")},
    };
    const int requests[] = {33, 9, 1};
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run_thread, &runs[i]), 0);
    for (int i = 0; i < 3; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(runs[i].status, VINFER_EOF);
        assert_true(runs[i].sum == runs[0].sum);
        const VinferStats *stats = vinfer_filter_stats(runs[i].filter);
        assert_int_equal(stats->frames_out, 33);
        assert_int_equal(stats->requests, requests[i]);
        assert_int_equal(send_noise(runs[i].filter, 0), VINFER_EOF);
        vinfer_filter_free(&runs[i].filter);
    }
}

static void post(void *semaphore)
{
    sem_post(semaphore);
}

static void live_input_is_served_by_ready_and_flush(void **state)
{
    (void)state;
    sem_t ready;
    sem_init(&ready, 0, 0);
    VinferFilter *filter;
    assert_int_equal(vinfer_filter_create(&filter, "sr", NULL), VINFER_OK);
    vinfer_filter_set_ready(filter, post, &ready);
    assert_int_equal(vinfer_filter_set(filter, "batch_size", "2", NULL), VINFER_OK);
    assert_int_equal(vinfer_filter_open(filter, NULL), VINFER_OK);

    uint64_t sum = 0;
    for (int i = 0; i < 3; i++)
        assert_int_equal(send_noise(filter, i), VINFER_OK);
    sem_wait(&ready);
    assert_int_equal(receive(filter, &sum), VINFER_OK);
    assert_int_equal(receive(filter, &sum), VINFER_OK);
    assert_int_equal(receive(filter, &sum), VINFER_AGAIN);
    assert_int_equal(vinfer_filter_flush(filter, NULL), VINFER_OK);
    assert_int_equal(receive(filter, &sum), VINFER_OK);

    assert_int_equal(send_noise(filter, 3), VINFER_OK); /* dropped by the free */
    vinfer_filter_free(&filter);
    assert_null(filter);
    sem_destroy(&ready);
}

static void calls_out_of_turn_are_refused(void **state)
{
    (void)state;
    VinferFilter *filter;
    VinferError error;
    assert_int_equal(vinfer_filter_create(&filter, "dnn_detetc", &error), VINFER_ERROR_USAGE);
    assert_non_null(strstr(error.message, "did you mean 'dnn_detect'"));
    assert_null(filter);
    vinfer_filter_free(&filter);

    assert_int_equal(vinfer_filter_create(&filter, "sr", NULL), VINFER_OK);
    assert_int_equal(send_noise(filter, 0), VINFER_ERROR_USAGE);
    assert_int_equal(vinfer_filter_open(filter, NULL), VINFER_OK);
    assert_int_equal(vinfer_filter_open(filter, NULL), VINFER_ERROR_USAGE);
    assert_int_equal(vinfer_filter_set(filter, "nireq", "2", NULL), VINFER_ERROR_USAGE);

    AVFrame *empty = av_frame_alloc();
    assert_int_equal(vinfer_filter_send(filter, empty, NULL), VINFER_ERROR_USAGE);
    assert_int_equal(vinfer_filter_flush(filter, &error), VINFER_ERROR_USAGE);
    assert_non_null(strstr(error.message, "no picture"));
    av_frame_free(&empty);
    vinfer_filter_free(&filter);
}

static void a_failed_open_is_repeated(void **state)
{
    (void)state;
    VinferFilter *filter;
    VinferError error;
    assert_int_equal(vinfer_filter_create(&filter, "dnn_processing", NULL), VINFER_OK);
    assert_int_equal(vinfer_filter_set(filter, "model", "absent.onnx", NULL), VINFER_OK);
    assert_int_equal(vinfer_filter_open(filter, NULL), VINFER_ERROR_IO);
    assert_int_equal(vinfer_filter_send(filter, NULL, &error), VINFER_ERROR_IO);
    assert_non_null(strstr(error.message, "absent.onnx"));
    vinfer_filter_free(&filter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filters_on_separate_threads_agree),
        cmocka_unit_test(live_input_is_served_by_ready_and_flush),
        cmocka_unit_test(calls_out_of_turn_are_refused),
        cmocka_unit_test(a_failed_open_is_repeated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
