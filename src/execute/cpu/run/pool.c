#include "execute/cpu/run/pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/numbers.h"
#include "execute/cpu/kernels/kernels.h"

/* One call of pool_run, on its caller's stack. */
typedef struct PoolCall {
    PoolFunction function;
    void *opaque;
    int count, threads, started, finished;
    int status;
    VinferError *error;
    pthread_cond_t done;
    struct PoolCall *next;
} PoolCall;

struct ThreadPool {
    pthread_mutex_t lock;
    pthread_cond_t work;
    PoolCall *waiting; /* those with items not yet started */
    int unfinished;    /* items, over all batches */
    bool closing;
    int capacity, started, numbered;
    pthread_t threads[];
};

static void *serve(void *opaque)
{
    ThreadPool *pool = opaque;
    Workspace workspace = {0};
    kernels_flush_denormals();
    pthread_mutex_lock(&pool->lock);
    const int thread = pool->numbered++;
    while (!pool->closing) {
        PoolCall **link = &pool->waiting;
        while (*link && thread >= (*link)->threads)
            link = &(*link)->next;
        PoolCall *call = *link;
        if (!call) {
            pthread_cond_wait(&pool->work, &pool->lock);
            continue;
        }
        const int item = call->started++;
        if (call->started == call->count)
            *link = call->next;

        pthread_mutex_unlock(&pool->lock);
        VinferError error;
        const int status = call->function(call->opaque, item, &workspace, &error);
        pthread_mutex_lock(&pool->lock);

        if (status < 0 && call->status == VINFER_OK)
            call->status = VINFER_FAIL(call->error, status, "%s", error.message);
        pool->unfinished--;
        if (++call->finished == call->count)
            pthread_cond_signal(&call->done);
    }
    pthread_mutex_unlock(&pool->lock);
    workspace_free(&workspace);
    return NULL;
}

int pool_create(ThreadPool **pool, int threads, VinferError *error)
{
    *pool = calloc(1, sizeof **pool + threads * sizeof(pthread_t));
    if (!*pool)
        return OUT_OF_MEMORY(error);
    (*pool)->capacity = threads;
    pthread_mutex_init(&(*pool)->lock, NULL);
    pthread_cond_init(&(*pool)->work, NULL);
    return VINFER_OK;
}

void pool_free(ThreadPool **pool)
{
    ThreadPool *ended = *pool;
    if (!ended)
        return;
    pthread_mutex_lock(&ended->lock);
    ended->closing = true;
    pthread_cond_broadcast(&ended->work);
    pthread_mutex_unlock(&ended->lock);
    for (int i = 0; i < ended->started; i++)
        pthread_join(ended->threads[i], NULL);
    pthread_cond_destroy(&ended->work);
    pthread_mutex_destroy(&ended->lock);
    free(ended);
    *pool = NULL;
}

int pool_idle_threads(ThreadPool *pool)
{
    pthread_mutex_lock(&pool->lock);
    const int idle = max_int(pool->capacity - pool->unfinished, 0);
    pthread_mutex_unlock(&pool->lock);
    return idle;
}

/* Fewer threads than wanted will do, so long as there is one. */
static int start_threads(ThreadPool *pool, int wanted, VinferError *error)
{
    for (; pool->started < min_int(wanted, pool->capacity); pool->started++) {
        const int failure = pthread_create(&pool->threads[pool->started], NULL, serve, pool);
        if (failure && pool->started)
            break;
        if (failure)
            return VINFER_FAIL(error, VINFER_ERROR_MEMORY, "cannot start a thread: %s",
                               strerror(failure));
    }
    return VINFER_OK;
}

int pool_run(ThreadPool *pool, PoolFunction function, void *opaque, int count, int threads,
             VinferError *error)
{
    if (count == 0)
        return VINFER_OK;
    PoolCall call = {
        .function = function, .opaque = opaque, .count = count, .threads = threads, .error = error};
    pthread_cond_init(&call.done, NULL);
    pthread_mutex_lock(&pool->lock);
    call.status = start_threads(pool, min_int(pool->unfinished + count, threads), error);
    if (call.status == VINFER_OK) {
        PoolCall **last = &pool->waiting;
        while (*last)
            last = &(*last)->next;
        *last = &call;
        pool->unfinished += count;
        if (threads < pool->started) /* a signal might wake one that may not take part */
            pthread_cond_broadcast(&pool->work);
        for (int i = 0; i < min_int(count, pool->started); i++)
            pthread_cond_signal(&pool->work);
        while (call.finished < count)
            pthread_cond_wait(&call.done, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_destroy(&call.done);
    return call.status;
}
