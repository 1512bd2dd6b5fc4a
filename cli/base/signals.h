/* SIGINT and SIGTERM, and the waking of the threads that watch a job. */
#pragma once

#include <pthread.h>
#include <stdint.h>

/* From now on the signals only set a flag, and break off a system call that is waiting. Sent three
 * times, they end the process as usual. */
void signals_catch(void);

/* The number of the first signal caught, or 0. */
int signals_caught(void);

/* Microseconds since then. */
int64_t signals_age(void);

/* How many threads of a process may ever call signals_wait. */
enum { MAX_WAITERS = 17 };

/* Waits for a signal or for signals_wake, up to `timeout` microseconds if that is not negative.
 * Those wake every waiter, so each must check whether it was meant. */
void signals_wait(int64_t timeout);
void signals_wake(void);

/* Breaks off the system call that a thread is waiting in, if any. */
void signals_nudge(pthread_t thread);
