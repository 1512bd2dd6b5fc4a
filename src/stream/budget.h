/* Works out how many requests may run at once, and how large they may be, within the option
 * `memory`. The scheduler asks again whenever the tasks change size. */
#pragma once

#include <stdint.h>

typedef struct Limits {
    int workers; /* requests that run at once */
    int batch_size;
} Limits;

/* What a task costs. */
typedef struct Load {
    int job_count;
    uint64_t batch_key;   /* only jobs with equal keys share a request */
    int64_t task_bytes;   /* held from add to take */
    int64_t job_bytes;    /* held by each job while its request runs */
    int64_t shared_bytes; /* held once for all such tasks */
} Load;

/* Lowers `wanted` until a stream of such tasks, which have jobs, fits: never below one request of
 * one job. */
Limits budget_fit(Limits wanted, const Load *load, int64_t memory, int cpus);
