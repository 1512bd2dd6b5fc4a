#include "stream/budget.h"

#include <math.h>
#include <stdbool.h>

#include "base/numbers.h"

/* Every worker runs a full request while one more is gathered. */
static bool fits(Limits limits, const Load *load, int64_t memory)
{
    const double running = (double)limits.workers * limits.batch_size;
    const double tasks = ceil((running + limits.batch_size) / load->job_count);
    return running * (double)load->job_bytes + tasks * (double)load->task_bytes <=
           (double)(memory - load->shared_bytes);
}

Limits budget_fit(Limits wanted, const Load *load, int64_t memory, int cpus)
{
    Limits limits = wanted;
    /* Fewer requests are tried first. If the batch must shrink anyway, it shrinks far enough to
     * keep every CPU at work. */
    if (!fits((Limits){1, wanted.batch_size}, load, memory)) {
        limits.workers = min_int(wanted.workers, cpus);
        while (limits.batch_size > 1 && !fits(limits, load, memory))
            limits.batch_size--;
    }
    while (limits.workers > 1 && !fits(limits, load, memory))
        limits.workers--;
    return limits;
}
