/* The scheduler against a backend that delays, finishes out of order and fails. */
#include "unit.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/numbers.h"
#include "stream/scheduler.h"

enum { MAX_TASKS = 400, GIB = 1 << 30 };

typedef struct FakeTask {
    Ticket ticket;
    int index;
    int delay; /* microseconds */
    bool fails;
    uint8_t *runs; /* for each job; plain, so that a sanitizer sees any missing ordering */
} FakeTask;

/* One stream through a scheduler. cmocka's checks are for the main thread, so workers only count.
 */
typedef struct Stream {
    SchedulerConfig config;
    Scheduler *scheduler;
    Log log;
    FakeTask tasks[MAX_TASKS];
    int count, added, taken, dropped, most_held, notices;
    int64_t held_bytes, most_bytes;
    pthread_barrier_t *meeting;
    atomic_int running, most_running, largest_batch, opened, closed, ended, mixed;
} Stream;

static void raise_to(atomic_int *most, int value)
{
    int seen = *most;
    while (seen < value && !atomic_compare_exchange_weak(most, &seen, value))
        continue;
}

static int run(void *opaque, void **worker, const BatchItem *jobs, int count, VinferError *error)
{
    Stream *stream = opaque;
    if (!*worker) {
        *worker = stream;
        stream->opened++;
    }
    raise_to(&stream->most_running, ++stream->running);
    raise_to(&stream->largest_batch, count);
    if (stream->meeting)
        pthread_barrier_wait(stream->meeting);
    const FakeTask *first = jobs[0].task;
    if (first->delay && !jobs[0].index)
        usleep(first->delay);

    int status = VINFER_OK;
    for (int i = 0; i < count; i++) {
        FakeTask *task = jobs[i].task;
        task->runs[jobs[i].index]++;
        stream->mixed += task->ticket.load.batch_key != first->ticket.load.batch_key;
        if (task->fails && status >= 0)
            status = VINFER_FAIL(error, VINFER_ERROR_RUNTIME, "%d", task->index);
    }
    stream->running--;
    return status;
}

static void close_worker(void *opaque, void *worker)
{
    ((Stream *)opaque)->closed += worker == opaque;
}

static void request_ended(void *opaque)
{
    ((Stream *)opaque)->ended++;
}

static void drop(void *opaque, void *task)
{
    Stream *stream = opaque;
    assert_int_equal(((FakeTask *)task)->index, stream->taken + stream->dropped++);
}

static void count_notice(void *opaque, VinferLogLevel level, const char *message)
{
    ((Stream *)opaque)->notices += level == VINFER_LOG_NOTICE && strstr(message, "nireq");
}

static Stream *open_stream(int workers, int batch_size, int64_t memory)
{
    Stream *stream = calloc(1, sizeof *stream);
    assert_non_null(stream);
    stream->log = (Log){count_notice, stream};
    stream->config = (SchedulerConfig){
        .limits = {workers, batch_size},
        .workers_chosen = true,
        .memory = memory,
        .log = &stream->log,
        .opaque = stream,
        .run = run,
        .close_worker = close_worker,
        .request_ended = request_ended,
        .drop = drop,
    };
    assert_int_equal(scheduler_create(&stream->scheduler, &stream->config, NULL), VINFER_OK);
    return stream;
}

static FakeTask *plan(Stream *stream, Load load)
{
    FakeTask *task = &stream->tasks[stream->count];
    *task = (FakeTask){.ticket = {.task = task, .load = load}, .index = stream->count++};
    task->runs = calloc(load.job_count + 1, 1);
    return task;
}

/* Checks that the task is the next, and that each of its jobs ran once. */
static int take(Stream *stream, VinferError *error)
{
    void *taken;
    TRY(scheduler_take(stream->scheduler, &taken, error));
    const FakeTask *task = taken;
    assert_int_equal(task->index, stream->taken++);
    assert_false(task->fails);
    for (int i = 0; i < task->ticket.load.job_count; i++)
        assert_int_equal(task->runs[i], 1);
    stream->held_bytes -= task->ticket.load.task_bytes;
    return VINFER_OK;
}

static int add_next(Stream *stream, VinferError *error)
{
    while (!scheduler_admit(stream->scheduler)) {
        const int status = take(stream, error);
        assert_int_not_equal(status, VINFER_AGAIN);
        TRY(status);
    }
    Ticket *ticket = &stream->tasks[stream->added++].ticket;
    scheduler_add(stream->scheduler, ticket);
    stream->most_held = max_int(stream->most_held, stream->added - stream->taken);
    stream->held_bytes += ticket->load.task_bytes;
    if (stream->held_bytes > stream->most_bytes)
        stream->most_bytes = stream->held_bytes;
    return VINFER_OK;
}

static int drain(Stream *stream, VinferError *error)
{
    scheduler_flush(stream->scheduler);
    while (stream->taken < stream->added) {
        const int status = take(stream, error);
        assert_int_not_equal(status, VINFER_AGAIN);
        TRY(status);
    }
    return VINFER_OK;
}

/* With a seed, the caller sometimes takes what is ready, and sometimes only when it must. */
static int run_stream(Stream *stream, uint64_t *seed, VinferError *error)
{
    while (stream->added < stream->count) {
        TRY(add_next(stream, error));
        int status = VINFER_OK;
        while (seed && status >= 0 && random_int(seed, 0, 1))
            status = take(stream, error);
        if (status != VINFER_AGAIN)
            TRY(status);
    }
    return drain(stream, error);
}

static void close_stream(Stream *stream)
{
    scheduler_free(&stream->scheduler);
    assert_int_equal(stream->taken + stream->dropped, stream->added);
    assert_int_equal(stream->opened, stream->closed);
    assert_int_equal(stream->mixed, 0);
    assert_in_range(stream->most_running, 0, stream->config.limits.workers);
    assert_in_range(stream->largest_batch, 0, stream->config.limits.batch_size);
    for (int i = 0; i < stream->count; i++)
        free(stream->tasks[i].runs);
    free(stream);
}

static Stream *random_stream(uint64_t *seed)
{
    Stream *stream = open_stream(random_int(seed, 1, 6), random_int(seed, 1, 9),
                                 random_int(seed, 0, 1) ? GIB : random_int(seed, 1, 5000));
    const int most_jobs = random_int(seed, 1, 12);
    uint64_t key = 0;
    for (int i = random_int(seed, 1, 40); i > 0; i--) {
        key += !random_int(seed, 0, 9);
        FakeTask *task =
            plan(stream, (Load){random_int(seed, 0, most_jobs), key, random_int(seed, 0, 200),
                                random_int(seed, 0, 200), 0});
        task->delay = random_int(seed, 0, 3) ? 0 : random_int(seed, 1, 300);
    }
    return stream;
}

static void requests_are_full_whatever_the_timing(void **state)
{
    (void)state;
    static const int frames[] = {0, 1, 7, 33}, sizes[] = {1, 4, 1000};
    uint64_t seed = 1;
    for (int i = 0; i < 4 * 3 * 3; i++) {
        const int count = frames[i % 4], batch_size = sizes[i / 4 % 3];
        Stream *stream = open_stream(sizes[i / 12], batch_size, GIB);
        for (int frame = 0; frame < count; frame++)
            plan(stream, (Load){1, 7, 1000, 1000, 0})->delay = random_int(&seed, 0, 200);
        assert_int_equal(run_stream(stream, &seed, NULL), VINFER_OK);
        assert_int_equal(stream->taken, count);
        assert_int_equal(scheduler_requests(stream->scheduler), divide_up(count, batch_size));
        assert_in_range(stream->opened, 0, divide_up(count, batch_size));
        close_stream(stream);
    }
}

static void jobs_of_many_tasks_share_requests(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 40; round++) {
        uint64_t seed = round;
        const int batch_size = random_int(&seed, 1, 20);
        Stream *stream = open_stream(random_int(&seed, 1, 4), batch_size, GIB);
        int jobs = 0;
        for (int i = 0; i < 20; i++) {
            const int count = random_int(&seed, 1, i == 9 ? 5000 : 30);
            plan(stream, (Load){count, 0, 100, 100, 0});
            jobs += count;
        }
        assert_int_equal(run_stream(stream, &seed, NULL), VINFER_OK);
        assert_int_equal(scheduler_requests(stream->scheduler), divide_up(jobs, batch_size));
        close_stream(stream);
    }
}

static void every_task_comes_out_once_and_in_order(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 200; round++) {
        uint64_t seed = round;
        Stream *stream = random_stream(&seed);
        assert_int_equal(run_stream(stream, &seed, NULL), VINFER_OK);
        assert_int_equal(stream->taken, stream->count);
        const int64_t requests = scheduler_requests(stream->scheduler);
        scheduler_free(&stream->scheduler);
        assert_int_equal(stream->ended, requests);
        close_stream(stream);
    }
}

static void the_earliest_failure_follows_the_tasks_before_it(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 200; round++) {
        uint64_t seed = round;
        Stream *stream = random_stream(&seed);
        plan(stream, (Load){1, 0, 0, 0, 0})->fails = true;
        int earliest = stream->count - 1;
        for (int i = earliest - 1; i >= 0; i--) {
            if (stream->tasks[i].ticket.load.job_count && !random_int(&seed, 0, 9)) {
                stream->tasks[i].fails = true;
                earliest = i;
            }
        }
        VinferError error;
        assert_int_equal(run_stream(stream, &seed, &error), VINFER_ERROR_RUNTIME);
        assert_int_equal(strtol(error.message, NULL, 10), earliest);
        assert_int_equal(take(stream, NULL), VINFER_ERROR_RUNTIME);

        /* Only tasks that shared the failed request are held back. */
        int sharing = 0;
        for (int i = stream->taken; i < earliest; i++)
            sharing += stream->tasks[i].ticket.load.job_count > 0;
        assert_in_range(sharing, 0, stream->config.limits.batch_size - 1);
        close_stream(stream);
    }
}

static void can_be_flushed_and_freed_at_any_point(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 100; round++) {
        uint64_t seed = round;
        Stream *stream = random_stream(&seed);
        while (stream->added < stream->count) {
            assert_int_equal(add_next(stream, NULL), VINFER_OK);
            if (!random_int(&seed, 0, 7))
                assert_int_equal(drain(stream, NULL), VINFER_OK);
        }
        close_stream(stream);
    }
}

static void a_partial_request_waits_for_a_reason(void **state)
{
    (void)state;
    Stream *stream = open_stream(2, 4, GIB);
    for (int i = 0; i < 3; i++) {
        plan(stream, (Load){1, i / 2, 0, 0, 0});
        assert_int_equal(stream->opened, 0);
        assert_int_equal(take(stream, NULL), VINFER_AGAIN);
        assert_int_equal(add_next(stream, NULL), VINFER_OK);
    }
    assert_int_equal(drain(stream, NULL), VINFER_OK);
    assert_int_equal(scheduler_requests(stream->scheduler), 2); /* the new key, and the flush */
    close_stream(stream);
}

static void empty_tasks_behind_a_partial_request_stay_bounded(void **state)
{
    (void)state;
    Stream *stream = open_stream(2, 4, GIB);
    for (int i = 0; i < MAX_TASKS; i++)
        plan(stream, (Load){i % 100 == 0, 0, 10, 10, 0});
    assert_int_equal(run_stream(stream, NULL, NULL), VINFER_OK);
    assert_int_equal(stream->most_held, (2 + 1) * 4);
    close_stream(stream);
}

/* Each request waits for all the others, so this ends only if they are in flight together. */
static void requests_run_at_once(void **state)
{
    (void)state;
    pthread_barrier_t meeting;
    pthread_barrier_init(&meeting, NULL, 5);
    Stream *stream = open_stream(5, 2, GIB);
    stream->meeting = &meeting;
    for (int i = 0; i < 5 * 2 * 3; i++)
        plan(stream, (Load){1, 0, 0, 0, 0});
    assert_int_equal(run_stream(stream, NULL, NULL), VINFER_OK);
    assert_int_equal(stream->most_running, 5);
    close_stream(stream);
    pthread_barrier_destroy(&meeting);
}

static void memory_lowers_the_limits_with_a_notice(void **state)
{
    (void)state;
    Stream *stream = open_stream(8, 1000, 100000);
    for (int i = 0; i < MAX_TASKS; i++)
        plan(stream, (Load){1, 0, 1000, 4000, 0})->delay = 20;
    assert_int_equal(run_stream(stream, NULL, NULL), VINFER_OK);
    assert_int_equal(stream->notices, 1);
    assert_in_range(stream->most_bytes + stream->most_running * stream->largest_batch * 4000, 1,
                    100000);
    assert_int_equal(scheduler_requests(stream->scheduler),
                     divide_up(MAX_TASKS, stream->largest_batch));
    close_stream(stream);
}

static void fewer_requests_come_before_a_smaller_batch(void **state)
{
    (void)state;
    const Load load = {1, 0, 0, 100, 0};
    Limits limits = budget_fit((Limits){8, 4}, &load, 900, 4);
    assert_true(limits.workers == 2 && limits.batch_size == 4);
    limits = budget_fit((Limits){8, 50}, &load, 900, 4);
    assert_true(limits.workers == 4 && limits.batch_size == 2);
    limits = budget_fit((Limits){8, 50}, &load, 1, 4);
    assert_true(limits.workers == 1 && limits.batch_size == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(requests_are_full_whatever_the_timing),
        cmocka_unit_test(jobs_of_many_tasks_share_requests),
        cmocka_unit_test(every_task_comes_out_once_and_in_order),
        cmocka_unit_test(the_earliest_failure_follows_the_tasks_before_it),
        cmocka_unit_test(can_be_flushed_and_freed_at_any_point),
        cmocka_unit_test(a_partial_request_waits_for_a_reason),
        cmocka_unit_test(empty_tasks_behind_a_partial_request_stay_bounded),
        cmocka_unit_test(requests_run_at_once),
        cmocka_unit_test(memory_lowers_the_limits_with_a_notice),
        cmocka_unit_test(fewer_requests_come_before_a_smaller_batch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
