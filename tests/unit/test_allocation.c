/* Fails each allocation of a whole job in turn. The job must end in an error that says so, or with
 * the right picture, and leave nothing allocated.
 *
 * With no argument the built-in model is used; each argument is a model file to use instead. */
#include "unit.h"

#include <dlfcn.h>
#include <errno.h>
#include <libavutil/frame.h>
#include <libavutil/log.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <vinfer/vinfer.h>

#include "base/error.h"
#include "base/numbers.h"

/* These replace the allocator for the whole process, libavutil and expat included. They run before
 * a sanitizer has started, so they are not instrumented. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define UNDERLYING(name) __asm__("__interceptor_" #name)
#else
#define UNDERLYING(name) __asm__("__libc_" #name)
#endif
#define PLAIN __attribute__((no_sanitize("address", "thread", "undefined")))
#define REPLACEMENT PLAIN __attribute__((visibility("default")))

void *real_malloc(size_t size) UNDERLYING(malloc);
void *real_calloc(size_t count, size_t size) UNDERLYING(calloc);
void *real_realloc(void *block, size_t size) UNDERLYING(realloc);
void *real_memalign(size_t alignment, size_t size) UNDERLYING(memalign);
void real_free(void *block) UNDERLYING(free);

static atomic_long countdown, live; /* the allocation that takes the countdown to 0 fails */
static _Thread_local bool is_spared;

PLAIN static bool must_fail(void)
{
    const bool fails = !is_spared && --countdown == 0;
    if (fails)
        errno = ENOMEM;
    return fails;
}

PLAIN static void *counted(void *block)
{
    live += block != NULL;
    return block;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
REPLACEMENT void *malloc(size_t size)
{
    return must_fail() ? NULL : counted(real_malloc(size));
}

REPLACEMENT void *calloc(size_t count, size_t size)
{
    return must_fail() ? NULL : counted(real_calloc(count, size));
}

REPLACEMENT void *realloc(void *block, size_t size)
{
    if (!block)
        return malloc(size);
    return must_fail() ? NULL : real_realloc(block, size + !size);
}

REPLACEMENT void *aligned_alloc(size_t alignment, size_t size)
{
    return must_fail() ? NULL : counted(real_memalign(alignment, size));
}

REPLACEMENT int posix_memalign(void **block, size_t alignment, size_t size)
{
    return (*block = aligned_alloc(alignment, size)) ? 0 : ENOMEM;
}

REPLACEMENT char *strdup(const char *text)
{
    char *copy = malloc(strlen(text) + 1);
    return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

REPLACEMENT void free(void *block)
{
    live -= block != NULL;
    real_free(block);
}

/* A sanitizer calls this as each thread starts, and aborts if it fails. vinfer never calls it. */
REPLACEMENT int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes)
{
    is_spared = true;
    int (*real)(pthread_t, pthread_attr_t *) = dlsym(RTLD_NEXT, "pthread_getattr_np");
    const int status = real(thread, attributes);
    is_spared = false;
    return status;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

enum { FRAMES = 3 };

static AVFrame *frames[FRAMES], *result;

/* Folds the start of each row into *sum. */
static int receive(VinferFilter *filter, uint64_t *sum, VinferError *error)
{
    TRY(vinfer_filter_receive(filter, result, error));
    for (int y = 0; y < result->height; y++)
        for (int x = 0; x < result->width; x++)
            *sum = *sum * 31 + result->data[0][y * result->linesize[0] + x];
    av_frame_unref(result);
    return VINFER_OK;
}

static int run_filter(VinferFilter *filter, const char *model, uint64_t *sum, VinferError *error)
{
    TRY(vinfer_filter_parse(filter, "native:options=batch_size=2&reuse=1:threads=1", error));
    TRY(vinfer_filter_set(filter, "model", model, error));
    TRY(vinfer_filter_open(filter, error));
    int status;
    for (int i = 0; i <= FRAMES; i++) {
        const AVFrame *frame = i < FRAMES ? frames[i] : NULL;
        while ((status = vinfer_filter_send(filter, frame, error)) == VINFER_AGAIN)
            TRY(receive(filter, sum, error));
        TRY(status);
    }
    while ((status = receive(filter, sum, error)) == VINFER_OK)
        continue;
    return status == VINFER_EOF ? VINFER_OK : status;
}

static int run_job(const char *model, uint64_t *sum, VinferError *error)
{
    *sum = 0;
    VinferFilter *filter;
    TRY(vinfer_filter_create(&filter, "sr", error));
    const int status = run_filter(filter, model, sum, error);
    vinfer_filter_free(&filter);
    return status;
}

static void fail_each_allocation(const char *model)
{
    VinferError error;
    uint64_t expected, sum;
    if (run_job(model, &expected, &error) < 0)
        fail_msg("%s", error.message);
    long failures = 0;
    for (long nth = 1, left = 0; left <= 0; nth++) {
        const long before = live;
        countdown = nth;
        const int status = run_job(model, &sum, &error);
        left = atomic_exchange(&countdown, 0);
        if (live > before)
            fail_msg("allocation %ld leaks %ld blocks: %s", nth, live - before, error.message);
        if (status >= 0 && sum != expected)
            fail_msg("allocation %ld changes the picture", nth);
        if (status < 0 && status != VINFER_ERROR_MEMORY)
            fail_msg("allocation %ld gives status %d: %s", nth, status, error.message);
        failures += status < 0;
    }
    assert_true(failures > 50);
}

static void nothing_leaks_or_goes_wrong(void **state)
{
    const enum AVPixelFormat formats[] = {AV_PIX_FMT_YUV420P, AV_PIX_FMT_YUV420P, AV_PIX_FMT_RGB24};
    uint64_t seed = 1;
    for (int i = 0; i < FRAMES; i++) {
        AVFrame *frame = frames[i] = av_frame_alloc();
        frame->format = formats[i];
        frame->width = frame->height = 8;
        assert_int_equal(av_frame_get_buffer(frame, 0), 0);
        for (size_t at = 0; at < frame->buf[0]->size; at++)
            frame->buf[0]->data[at] = (uint8_t)random_bits(&seed);
    }
    result = av_frame_alloc();
    av_log_set_level(AV_LOG_QUIET);

    char **models = *state;
    do
        fail_each_allocation(*models ? *models++ : "fast");
    while (*models);

    av_frame_free(&result);
    for (int i = 0; i < FRAMES; i++)
        av_frame_free(&frames[i]);
}

int main(int argc, char **argv)
{
    (void)argc;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(nothing_leaks_or_goes_wrong, argv + 1),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
