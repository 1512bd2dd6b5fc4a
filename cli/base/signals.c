#include "base/signals.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

enum { NUDGE = SIGURG, PATIENCE = 3, MILLION = 1000000 };

static sem_t wakes[MAX_WAITERS];
static atomic_int caught, catches, waiters;
static atomic_llong caught_at;

static int64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * (int64_t)MILLION + time.tv_nsec / 1000;
}

static void on_signal(int number)
{
    if (number == NUDGE)
        return;
    const int saved_errno = errno;
    const int count = atomic_fetch_add(&catches, 1) + 1;
    if (count == 1) {
        atomic_store(&caught_at, now(CLOCK_MONOTONIC));
        atomic_store(&caught, number);
    }
    if (count >= PATIENCE) {
        signal(number, SIG_DFL);
        raise(number);
    }
    signals_wake();
    errno = saved_errno;
}

void signals_catch(void)
{
    static int installed;
    if (installed)
        return;
    installed = 1;
    for (int i = 0; i < MAX_WAITERS; i++)
        sem_init(&wakes[i], 0, 0);
    const struct sigaction action = {.sa_handler = on_signal};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(NUDGE, &action, NULL);
}

int signals_caught(void)
{
    return atomic_load(&caught);
}

int64_t signals_age(void)
{
    return signals_caught() ? now(CLOCK_MONOTONIC) - atomic_load(&caught_at) : 0;
}

void signals_wait(int64_t timeout)
{
    static _Thread_local sem_t *mine;
    if (!mine)
        mine = &wakes[atomic_fetch_add(&waiters, 1) % MAX_WAITERS];
    if (timeout < 0) {
        sem_wait(mine);
        return;
    }
    const int64_t end = now(CLOCK_REALTIME) + timeout;
    sem_timedwait(mine, &(struct timespec){end / MILLION, end % MILLION * 1000});
}

void signals_wake(void)
{
    /* Also those not yet in use, for a thread that is about to wait for the first time. */
    for (int i = 0; i < MAX_WAITERS; i++)
        sem_post(&wakes[i]);
}

void signals_nudge(pthread_t thread)
{
    pthread_kill(thread, NUDGE);
}
