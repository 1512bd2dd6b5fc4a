#include "stream/scheduler.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/numbers.h"

typedef struct WorkerThread {
    Scheduler *scheduler;
    pthread_t id;
    BatchItem *jobs;
} WorkerThread;

/* Requests are not stored. Each is the next batch_size jobs of the queue, or fewer where a ticket
 * is marked to end one, so a task of thousands of jobs costs no more than a task of one. */
struct Scheduler {
    SchedulerConfig config;
    int cpus;
    Limits lowest_told;

    pthread_mutex_t lock; /* guards all below, and the tickets */
    pthread_cond_t work_came, work_ended;

    Ticket *oldest, *newest;
    int64_t added, taken;
    int64_t awaited; /* take waits for tickets with a lower number */
    int64_t held_weight, held_bytes;

    Limits limits;
    Load load;         /* of the newest ticket that had jobs */
    Ticket *unstarted; /* the first with a job that no worker has */
    Ticket *gathering_from, *gathering_to;
    int gathered;            /* jobs in those, of a request that is not yet cut */
    int64_t queued, started; /* requests */

    WorkerThread *threads;
    int thread_count, running;
    bool stopping;

    int status; /* of the earliest request that failed */
    int64_t failed_from;
    VinferError error;
};

static void record_failure(Scheduler *s, const Ticket *first, int status, const VinferError *error)
{
    if (s->status < 0 && s->failed_from <= first->number)
        return;
    /* A module that fails with -1 must not be taken to mean "try again". */
    s->status = status == VINFER_AGAIN || status == VINFER_EOF ? VINFER_ERROR_RUNTIME : status;
    s->failed_from = first->number;
    s->error = *error;
}

/* ---- Workers ---- */

static int claim_request(Scheduler *s, BatchItem *jobs)
{
    const int batch_size = s->unstarted->batch_size;
    int count = 0;
    bool ended = false;
    while (s->unstarted && !ended && count < batch_size) {
        Ticket *ticket = s->unstarted;
        jobs[count++] = (BatchItem){ticket->task, ticket->jobs_started++};
        if (ticket->jobs_started < ticket->load.job_count)
            continue;
        ended = ticket->ends_request;
        do
            s->unstarted = s->unstarted->next;
        while (s->unstarted && !s->unstarted->load.job_count);
    }
    s->queued--;
    s->started++;
    return count;
}

static void mark_done(Ticket *ticket, const BatchItem *jobs, int count)
{
    for (int i = 0; i < count; i++) {
        while (ticket->task != jobs[i].task)
            ticket = ticket->next;
        ticket->jobs_done++;
    }
}

/* Called with the lock, which it gives up meanwhile. */
static void run_request(Scheduler *s, BatchItem *jobs, void **worker)
{
    Ticket *first = s->unstarted;
    const int count = claim_request(s, jobs);
    s->running++;
    pthread_mutex_unlock(&s->lock);

    VinferError error;
    error.message[0] = '\0';
    const int status = s->config.run(s->config.opaque, worker, jobs, count, &error);

    pthread_mutex_lock(&s->lock);
    s->running--;
    if (status < 0)
        record_failure(s, first, status, &error);
    else
        mark_done(first, jobs, count);
    pthread_mutex_unlock(&s->lock);

    pthread_cond_signal(&s->work_ended);
    s->config.request_ended(s->config.opaque);
    pthread_mutex_lock(&s->lock);
}

static void *work(void *argument)
{
    WorkerThread *thread = argument;
    Scheduler *s = thread->scheduler;
    void *worker = NULL;

    pthread_mutex_lock(&s->lock);
    while (!s->stopping || worker) {
        /* When larger frames lower the limit, the spare workers give their memory back. */
        const bool spare = s->stopping || thread - s->threads >= s->limits.workers;
        if (spare && worker) {
            pthread_mutex_unlock(&s->lock);
            s->config.close_worker(s->config.opaque, worker);
            worker = NULL;
            pthread_mutex_lock(&s->lock);
        } else if (!spare && s->queued && s->status >= 0) {
            run_request(s, thread->jobs, &worker);
        } else {
            pthread_cond_wait(&s->work_came, &s->lock);
        }
    }
    pthread_mutex_unlock(&s->lock);
    return NULL;
}

static bool start_thread(Scheduler *s)
{
    WorkerThread *thread = &s->threads[s->thread_count];
    thread->scheduler = s;
    if (!(thread->jobs = calloc(s->config.limits.batch_size, sizeof *thread->jobs)))
        return false;

    /* Signals are for the program's own threads. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    const bool started = !pthread_create(&thread->id, NULL, work, thread);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);

    if (started)
        s->thread_count++;
    else
        free(thread->jobs);
    return started;
}

/* Threads start only when requests would otherwise wait. One thread is enough to go on. */
static void queue_requests(Scheduler *s, int64_t count)
{
    s->queued += count;
    while (s->status >= 0 && s->thread_count < s->limits.workers &&
           s->thread_count - s->running < s->queued && start_thread(s))
        continue;
    if (!s->thread_count)
        record_failure(s, s->unstarted, VINFER_ERROR_MEMORY,
                       &(VinferError){"out of memory: cannot start a thread"});
    if (count > 1 || s->thread_count > s->limits.workers)
        pthread_cond_broadcast(&s->work_came);
    else
        pthread_cond_signal(&s->work_came);
}

/* ---- Gathering ---- */

static void cut_request(Scheduler *s)
{
    if (!s->gathered)
        return;
    s->gathering_to->ends_request = true;
    s->gathering_from = NULL;
    s->gathered = 0;
    queue_requests(s, 1);
}

static void gather(Scheduler *s, Ticket *ticket, Limits limits)
{
    if (ticket->load.batch_key != s->load.batch_key || limits.batch_size != s->limits.batch_size)
        cut_request(s);
    if (limits.workers != s->limits.workers)
        pthread_cond_broadcast(&s->work_came);
    s->limits = limits;
    s->load = ticket->load;
    ticket->batch_size = limits.batch_size;
    if (!s->unstarted)
        s->unstarted = ticket;

    const int64_t jobs = (int64_t)s->gathered + ticket->load.job_count;
    const int64_t full = jobs / limits.batch_size;
    s->gathered = (int)(jobs % limits.batch_size);
    if (full || !s->gathering_from)
        s->gathering_from = s->gathered ? ticket : NULL;
    s->gathering_to = ticket;
    if (full)
        queue_requests(s, full);
}

static void tell_lowered(Scheduler *s, Limits limits)
{
    const bool smaller = limits.batch_size < s->lowest_told.batch_size;
    const bool fewer = limits.workers < s->lowest_told.workers;
    if (!smaller && !fewer)
        return;
    s->lowest_told.batch_size = min_int(s->lowest_told.batch_size, limits.batch_size);
    s->lowest_told.workers = min_int(s->lowest_told.workers, limits.workers);
    log_message(s->config.log,
                smaller || s->config.workers_chosen ? VINFER_LOG_NOTICE : VINFER_LOG_VERBOSE,
                "lowered to nireq=%d and batch_size=%d to stay within memory=%.6gMi; raise "
                "'memory' for more",
                limits.workers, limits.batch_size, (double)s->config.memory / 0x1p20);
}

/* A task with no jobs still holds a frame, so it counts as one. */
static int weight(const Ticket *ticket)
{
    return max_int(ticket->load.job_count, 1);
}

void scheduler_add(Scheduler *s, Ticket *ticket)
{
    /* Only this thread writes the limits. They never rise among jobs of one key, since each change
     * cuts a request short. */
    Limits limits = s->limits;
    if (ticket->load.job_count) {
        if (ticket->load.batch_key != s->load.batch_key)
            limits = s->config.limits;
        limits = budget_fit(limits, &ticket->load, s->config.memory, s->cpus);
        tell_lowered(s, limits);
        if (s->config.workers_limited)
            s->config.workers_limited(s->config.opaque, limits.workers);
    }

    pthread_mutex_lock(&s->lock);
    ticket->number = s->added++;
    *(s->oldest ? &s->newest->next : &s->oldest) = ticket;
    s->newest = ticket;
    s->held_weight += weight(ticket);
    s->held_bytes += ticket->load.task_bytes;
    if (ticket->load.job_count)
        gather(s, ticket, limits);
    pthread_mutex_unlock(&s->lock);
}

static bool has_room(const Scheduler *s)
{
    if (!s->oldest)
        return true;
    if (s->status < 0)
        return false;
    const double running = (double)s->limits.workers * s->limits.batch_size;
    const double bytes = (double)s->held_bytes + (double)s->newest->load.task_bytes +
                         running * (double)s->load.job_bytes + (double)s->load.shared_bytes;
    /* Enough is held once every worker has a request and another is ready. The oldest task counts
     * as one job, so that a large one is still followed by the next. */
    const double held = (double)(s->held_weight - weight(s->oldest) + 1);
    return bytes <= (double)s->config.memory && held < running + s->limits.batch_size;
}

bool scheduler_admit(Scheduler *s)
{
    pthread_mutex_lock(&s->lock);
    const bool room = has_room(s);
    if (!room) {
        if (s->gathering_from == s->oldest)
            cut_request(s);
        if (s->awaited <= s->taken)
            s->awaited = s->taken + 1;
    }
    pthread_mutex_unlock(&s->lock);
    return room;
}

bool scheduler_is_busy(Scheduler *s)
{
    pthread_mutex_lock(&s->lock);
    /* With no request on its way, only a refused task would start the one that is not full. */
    const int64_t requests = s->queued + s->running;
    const bool busy = s->status >= 0 && requests && (requests >= s->limits.workers || !has_room(s));
    pthread_mutex_unlock(&s->lock);
    return busy;
}

void scheduler_flush(Scheduler *s)
{
    pthread_mutex_lock(&s->lock);
    cut_request(s);
    s->awaited = s->added;
    pthread_mutex_unlock(&s->lock);
}

/* ---- Leaving ---- */

static int oldest_status(const Scheduler *s)
{
    if (s->status < 0 && s->taken >= s->failed_from)
        return s->status;
    return s->oldest && s->oldest->jobs_done == s->oldest->load.job_count ? VINFER_OK
                                                                          : VINFER_AGAIN;
}

int scheduler_take(Scheduler *s, void **task, VinferError *error)
{
    pthread_mutex_lock(&s->lock);
    int status;
    while ((status = oldest_status(s)) == VINFER_AGAIN && s->taken < s->awaited)
        pthread_cond_wait(&s->work_ended, &s->lock);
    if (status == VINFER_OK) {
        const Ticket *ticket = s->oldest;
        s->oldest = ticket->next;
        s->taken++;
        s->held_weight -= weight(ticket);
        s->held_bytes -= ticket->load.task_bytes;
        *task = ticket->task;
    } else if (status != VINFER_AGAIN && error) {
        *error = s->error;
    }
    pthread_mutex_unlock(&s->lock);
    return status;
}

int64_t scheduler_requests(Scheduler *s)
{
    pthread_mutex_lock(&s->lock);
    const int64_t requests = s->started;
    pthread_mutex_unlock(&s->lock);
    return requests;
}

int scheduler_create(Scheduler **scheduler, const SchedulerConfig *config, VinferError *error)
{
    Scheduler *s = *scheduler = malloc(sizeof *s);
    if (!s)
        return OUT_OF_MEMORY(error);
    *s = (Scheduler){
        .config = *config,
        .cpus = vinfer_cpu_count(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .work_came = PTHREAD_COND_INITIALIZER,
        .work_ended = PTHREAD_COND_INITIALIZER,
    };

    /* Each request in flight has a thread and a context, and no device gains from more than this.
     */
    const int most = max_int(16, 2 * s->cpus);
    if (config->limits.workers > most) {
        s->config.limits.workers = most;
        log_message(config->log, VINFER_LOG_NOTICE,
                    "lowered to nireq=%d: more requests would only wait, and cost memory", most);
    }
    s->limits = s->lowest_told = s->config.limits;

    if (!(s->threads = calloc(s->limits.workers, sizeof *s->threads))) {
        scheduler_free(scheduler);
        return OUT_OF_MEMORY(error);
    }
    return VINFER_OK;
}

void scheduler_free(Scheduler **scheduler)
{
    Scheduler *s = *scheduler;
    if (!s)
        return;
    pthread_mutex_lock(&s->lock);
    s->stopping = true;
    pthread_cond_broadcast(&s->work_came);
    pthread_mutex_unlock(&s->lock);
    for (int i = 0; i < s->thread_count; i++) {
        pthread_join(s->threads[i].id, NULL);
        free(s->threads[i].jobs);
    }
    while (s->oldest) {
        const Ticket *ticket = s->oldest;
        s->oldest = ticket->next;
        s->config.drop(s->config.opaque, ticket->task);
    }
    pthread_cond_destroy(&s->work_ended);
    pthread_cond_destroy(&s->work_came);
    pthread_mutex_destroy(&s->lock);
    free(s->threads);
    free(s);
    *scheduler = NULL;
}
