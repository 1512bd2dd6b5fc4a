#include "execute/cpu/run/pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/numbers.h"
#include "execute/cpu/kernels/kernels.h"

/* One call of pool_run, on its caller's stack. */
typedef struct Batch {
    PoolFunction function;
    void *opaque;
    int count, started, finished;
    int status;
    VinferError *error;
    pthread_cond_t done;
    struct Batch *next;
} Batch;

struct Pool {
    pthread_mutex_t lock;
    pthread_cond_t work;
    Batch *waiting; /* those with items not yet started */
    int unfinished; /* items, over all batches */
    bool closing;
    int capacity, started, numbered;
    pthread_t threads[];
};

static void *serve(void *opaque)
{
    Pool *pool = opaque;
    kernels_flush_denormals();
    pthread_mutex_lock(&pool->lock);
    const int thread = pool->numbered++;
    while (!pool->closing) {
        Batch *batch = pool->waiting;
        if (!batch) {
            pthread_cond_wait(&pool->work, &pool->lock);
            continue;
        }
        const int item = batch->started++;
        if (batch->started == batch->count)
            pool->waiting = batch->next;

        pthread_mutex_unlock(&pool->lock);
        VinferError error;
        const int status = batch->function(batch->opaque, item, thread, &error);
        pthread_mutex_lock(&pool->lock);

        if (status < 0 && batch->status == VINFER_OK)
            batch->status = VINFER_FAIL(batch->error, status, "%s", error.message);
        pool->unfinished--;
        if (++batch->finished == batch->count)
            pthread_cond_signal(&batch->done);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

int pool_create(Pool **pool, int threads, VinferError *error)
{
    *pool = calloc(1, sizeof **pool + threads * sizeof(pthread_t));
    if (!*pool)
        return OUT_OF_MEMORY(error);
    (*pool)->capacity = threads;
    pthread_mutex_init(&(*pool)->lock, NULL);
    pthread_cond_init(&(*pool)->work, NULL);
    return VINFER_OK;
}

void pool_free(Pool **pool)
{
    Pool *ended = *pool;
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

int pool_threads(const Pool *pool)
{
    return pool->capacity;
}

int pool_idle_threads(Pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    const int idle = max_int(pool->capacity - pool->unfinished, 0);
    pthread_mutex_unlock(&pool->lock);
    return idle;
}

/* Fewer threads than wanted will do, so long as there is one. */
static int start_threads(Pool *pool, int wanted, VinferError *error)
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

int pool_run(Pool *pool, PoolFunction function, void *opaque, int count, VinferError *error)
{
    if (count == 0)
        return VINFER_OK;
    Batch batch = {.function = function, .opaque = opaque, .count = count, .error = error};
    pthread_cond_init(&batch.done, NULL);
    pthread_mutex_lock(&pool->lock);
    batch.status = start_threads(pool, pool->unfinished + count, error);
    if (batch.status == VINFER_OK) {
        Batch **last = &pool->waiting;
        while (*last)
            last = &(*last)->next;
        *last = &batch;
        pool->unfinished += count;
        for (int i = 0; i < min_int(count, pool->started); i++)
            pthread_cond_signal(&pool->work);
        while (batch.finished < count)
            pthread_cond_wait(&batch.done, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_destroy(&batch.done);
    return batch.status;
}
