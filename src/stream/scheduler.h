/* Gathers the jobs of tasks into requests, runs those on worker threads, and gives the tasks back
 * in order. One thread at a time makes these calls.
 *
 * Which jobs share a request never depends on timing: a request is cut when it is full, when the
 * batch key changes, on a flush, and when the oldest task needs it and there is no room for more.
 */
#pragma once

#include <stdbool.h>

#include "base/log.h"
#include "stream/budget.h"
#include "stream/job.h"

typedef struct Scheduler Scheduler;

/* A task's place in the queue. The caller sets the first two members, zeroes the rest, and keeps
 * the ticket alive until it is taken or dropped. */
typedef struct Ticket {
    void *task;
    Load load;

    struct Ticket *next;
    int64_t number;
    int batch_size;
    int jobs_started, jobs_done;
    bool ends_request;
} Ticket;

typedef struct SchedulerConfig {
    Limits limits;
    bool workers_chosen; /* by the user, who is then told if they are lowered */
    int64_t memory;
    const Log *log;

    void *opaque;
    /* On a worker's thread. *worker is NULL at first, and for `run` to set. */
    int (*run)(void *opaque, void **worker, const BatchItem *jobs, int count, VinferError *error);
    void (*close_worker)(void *opaque, void *worker);
    void (*request_ended)(void *opaque);
    /* For each task that is still queued when the scheduler is freed. */
    void (*drop)(void *opaque, void *task);
    /* Optional. How many requests may run at once from here on; on the caller's thread. */
    void (*workers_limited)(void *opaque, int workers);
} SchedulerConfig;

int scheduler_create(Scheduler **scheduler, const SchedulerConfig *config, VinferError *error);

/* Waits for the requests that are running, and starts no more. */
void scheduler_free(Scheduler **scheduler);

/* Whether a task may be added. If not, the next take waits for the oldest. */
bool scheduler_admit(Scheduler *scheduler);
void scheduler_add(Scheduler *scheduler, Ticket *ticket);

/* Whether the jobs of a task that is added now could only wait. Changes nothing. */
bool scheduler_is_busy(Scheduler *scheduler);

/* Starts a request that is not full. Takes then wait for every task added so far. */
void scheduler_flush(Scheduler *scheduler);

/* The oldest task, or VINFER_AGAIN. When a request has failed, the tasks before it still come out,
 * and then its failure. */
int scheduler_take(Scheduler *scheduler, void **task, VinferError *error);

/* How many have started. */
int64_t scheduler_requests(Scheduler *scheduler);
