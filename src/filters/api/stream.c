/* The public calls that move frames through a filter, and their tie to the scheduler. */
#include <libavutil/pixdesc.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "filters/api/instance.h"

enum { MAX_FRAME_SIDE = 32768 };

typedef struct QueuedTask {
    Task task; /* first, so that either pointer frees both */
    Ticket ticket;
} QueuedTask;

/* ---- What the scheduler calls ---- */

static void close_worker(void *opaque, void *pointer)
{
    const FilterClass *class = ((VinferFilter *)opaque)->filter.class;
    Worker *worker = pointer;
    if (worker->state && class->release_worker)
        class->release_worker(worker);
    if (worker->context)
        network_close_context(&worker->context);
    free(worker->state);
    free(worker);
}

static int run_jobs(void *opaque, void **pointer, const Job *jobs, int count, VinferError *error)
{
    Filter *filter = &((VinferFilter *)opaque)->filter;
    Worker *worker = *pointer;
    if (!worker) {
        if (!(worker = *pointer = calloc(1, sizeof *worker)) ||
            !(worker->state = calloc(1, filter->class->worker_size + 1)))
            return OUT_OF_MEMORY(error);
        TRY(network_open_context(&worker->context, filter->network, error));
    }
    return filter->class->run(filter, worker, jobs, count, error);
}

static void request_ended(void *opaque)
{
    const VinferFilter *instance = opaque;
    if (instance->ready)
        instance->ready(instance->ready_opaque);
}

static void workers_limited(void *opaque, int workers)
{
    network_limit_contexts(((VinferFilter *)opaque)->filter.network, workers);
}

static void free_task(void *opaque, void *pointer)
{
    const FilterClass *class = ((VinferFilter *)opaque)->filter.class;
    Task *task = pointer;
    if (task->state && class->release_task)
        class->release_task(task);
    av_frame_free(&task->input);
    av_frame_free(&task->output);
    free(task->state);
    free(task);
}

int instance_start(VinferFilter *instance, VinferError *error)
{
    const BaseSettings *base = instance->filter.base;
    const int contexts = network_info(instance->filter.network)->contexts;
    const SchedulerConfig config = {
        .limits = {base->async ? max_int(contexts, 1) : 1, base->batch_size},
        .workers_chosen = base->nireq > 0,
        .memory = base->memory,
        .log = &instance->filter.log,
        .opaque = instance,
        .run = run_jobs,
        .close_worker = close_worker,
        .request_ended = request_ended,
        .drop = free_task,
        .workers_limited = workers_limited,
    };
    return scheduler_create(&instance->scheduler, &config, error);
}

/* ---- What the program calls ---- */

int instance_result(VinferFilter *instance, int status, VinferError *error)
{
    if (status >= 0 || status == VINFER_AGAIN || status == VINFER_EOF)
        return status;
    instance->status = status;
    if (error)
        *error = instance->error;
    return status;
}

static int check_open(VinferFilter *instance, VinferError *error)
{
    if (instance->status < 0)
        return instance_result(instance, instance->status, error);
    if (!instance->scheduler)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "the filter is not open: call vinfer_filter_open first");
    return VINFER_OK;
}

static int check_frame(const AVFrame *frame, VinferError *error)
{
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(frame->format);
    if (format && format->flags & AV_PIX_FMT_FLAG_HWACCEL)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "the frame is in %s memory: put hwdownload before the filter",
                           format->name);
    if (!format || frame->width <= 0 || frame->height <= 0 || !frame->data[0])
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "the frame has no picture: it needs a size, a pixel format and data");
    if (max_int(frame->width, frame->height) > MAX_FRAME_SIDE)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "a frame of %dx%d is past the limit of %d pixels a side", frame->width,
                           frame->height, MAX_FRAME_SIDE);
    return VINFER_OK;
}

static int plan_task(Filter *filter, Task *task, const AVFrame *frame, VinferError *error)
{
    if (!(task->input = av_frame_clone(frame)) || !(task->output = av_frame_alloc()) ||
        !(task->state = calloc(1, filter->class->task_size + 1)))
        return OUT_OF_MEMORY(error);
    return filter->class->plan(filter, task, error);
}

static int send_frame(VinferFilter *instance, const AVFrame *frame, VinferError *error)
{
    TRY(check_frame(frame, error));
    if (!scheduler_admit(instance->scheduler))
        return VINFER_AGAIN;
    QueuedTask *queued = calloc(1, sizeof *queued);
    if (!queued)
        return OUT_OF_MEMORY(error);
    Task *task = &queued->task;
    task->is_first = instance->forgets;
    instance->forgets = false;
    const int status = plan_task(&instance->filter, task, frame, error);
    if (status < 0) {
        free_task(instance, task);
        return status;
    }
    queued->ticket.task = task;
    queued->ticket.load =
        (Load){task->job_count, task->batch_key, task->task_bytes, task->job_bytes};
    scheduler_add(instance->scheduler, &queued->ticket);
    instance->stats.frames_in++;
    return VINFER_OK;
}

int vinfer_filter_send(VinferFilter *filter, const AVFrame *frame, VinferError *error)
{
    TRY(check_open(filter, error));
    if (filter->ended)
        return VINFER_EOF;
    if (frame)
        return instance_result(filter, send_frame(filter, frame, &filter->error), error);
    filter->ended = true;
    scheduler_flush(filter->scheduler);
    return VINFER_OK;
}

static int receive_frame(VinferFilter *instance, AVFrame *frame, VinferError *error)
{
    if (!frame || frame->buf[0])
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "vinfer_filter_receive needs an empty frame: call av_frame_unref first");
    if (instance->ended && instance->stats.frames_out == instance->stats.frames_in)
        return VINFER_EOF;
    void *taken;
    TRY(scheduler_take(instance->scheduler, &taken, error));
    Task *task = taken;
    Filter *filter = &instance->filter;
    const int status = filter->class->finish ? filter->class->finish(filter, task, error) : 0;
    if (status >= 0) {
        av_frame_unref(frame);
        av_frame_move_ref(frame, task->output->buf[0] ? task->output : task->input);
        instance->stats.frames_out++;
    }
    free_task(instance, task);
    return status;
}

int vinfer_filter_receive(VinferFilter *filter, AVFrame *frame, VinferError *error)
{
    TRY(check_open(filter, error));
    return instance_result(filter, receive_frame(filter, frame, &filter->error), error);
}

int vinfer_filter_flush(VinferFilter *filter, VinferError *error)
{
    TRY(check_open(filter, error));
    scheduler_flush(filter->scheduler);
    return VINFER_OK;
}

void vinfer_filter_forget(VinferFilter *filter)
{
    filter->forgets = true;
}

const VinferStats *vinfer_filter_stats(VinferFilter *filter)
{
    if (filter->scheduler) {
        const Filter *inner = &filter->filter;
        network_report(inner->network, &filter->stats);
        filter->stats.requests = scheduler_requests(filter->scheduler);
        filter->stats.reused = inner->area > 0 ? inner->reused_area / inner->area : 0;
    }
    return &filter->stats;
}
