/* The public calls that move frames through a filter, and their tie to the scheduler. */
#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "filters/api/instance.h"

enum { MAX_FRAME_SIDE = 32768 };

typedef struct QueuedTask {
    Task task; /* first, so that either pointer frees both */
    Ticket ticket;
    bool is_bypassed;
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

static int run_jobs(void *opaque, void **pointer, const BatchItem *jobs, int count,
                    VinferError *error)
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
    /* A frame cannot start before the one whose state it needs has ended. */
    const int contexts =
        instance->filter.signature.has_state ? 1 : network_info(instance->filter.network)->contexts;
    network_limit_contexts(instance->filter.network, contexts);
    instance->owed = -1;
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

int instance_check_open(VinferFilter *instance, VinferError *error)
{
    if (!instance)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE, "the filter is NULL");
    if (instance->status < 0)
        return instance_result(instance, instance->status, error);
    if (!instance->scheduler)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "the filter is not open: call vinfer_filter_open first");
    return VINFER_OK;
}

static int check_form(const AVFrame *frame, VinferError *error)
{
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(frame->format);
    if (format && format->flags & AV_PIX_FMT_FLAG_HWACCEL)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "the frame is in %s memory: put hwdownload before the filter",
                           format->name);
    if (!format || frame->width <= 0 || frame->height <= 0)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "the frame has no picture: it needs a size, a pixel format and data");
    if (max_int(frame->width, frame->height) > MAX_FRAME_SIDE)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "a frame of %dx%d is past the limit of %d pixels a side", frame->width,
                           frame->height, MAX_FRAME_SIDE);
    return VINFER_OK;
}

static int check_planes(const AVFrame *frame, VinferError *error)
{
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(frame->format);
    const int count = av_pix_fmt_count_planes(frame->format);
    for (int i = 0; i < count + !!(format->flags & AV_PIX_FMT_FLAG_PAL); i++) {
        if (!frame->data[i])
            return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                               "the frame has no picture: plane %d of its %s is NULL", i,
                               format->name);
        const int bytes = i < count ? av_image_get_linesize(frame->format, frame->width, i) : 0;
        if (llabs(frame->linesize[i]) < bytes)
            return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                               "plane %d of the frame has a stride of %d bytes, but a row of %d "
                               "pixels of %s takes %d",
                               i, frame->linesize[i], frame->width, format->name, bytes);
    }
    return VINFER_OK;
}

/* Frames that pass the model by must fit in among its results. */
static int check_timeline(const VinferFilter *instance, const AVFrame *like, VinferError *error)
{
    const VinferOutput *output = &instance->output;
    if (!instance->timeline.expression || instance->filter.class->enables_any_size ||
        (output->width == like->width && output->height == like->height))
        return VINFER_OK;
    const bool shaves = output->width < like->width || output->height < like->height;
    return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                       "enable needs a model that keeps the frame's size, and this one makes %dx%d "
                       "of %dx%d; remove the option%s",
                       output->width, output->height, like->width, like->height,
                       shaves ? ", or add border=keep if the model shaves a border" : "");
}

static int expect(VinferFilter *instance, const AVFrame *like, VinferError *error)
{
    Filter *filter = &instance->filter;
    TRY(check_form(like, error));
    instance->output = (VinferOutput){like->width,
                                      like->height,
                                      av_get_pix_fmt_name(like->format),
                                      .decisions = "",
                                      .aspect_num = like->sample_aspect_ratio.num,
                                      .aspect_den = like->sample_aspect_ratio.den};
    if (filter->class->expect)
        TRY(filter->class->expect(filter, like, &instance->output, error));
    return check_timeline(instance, like, error);
}

int instance_expect(VinferFilter *instance, const AVFrame *like, VinferError *error)
{
    TRY(instance_check_open(instance, error));
    return instance_result(instance, expect(instance, like, &instance->error), error);
}

static int plan_task(Filter *filter, Task *task, int part, VinferError *error)
{
    const Moment *now = window_at(&filter->window, 0);
    task->part = part;
    task->is_first = now->forgets;
    if (!(task->input = av_frame_clone(now->frame)) || !(task->output = av_frame_alloc()) ||
        !(task->state = calloc(1, filter->class->task_size + 1)))
        return OUT_OF_MEMORY(error);
    return (now->is_bypassed ? filter->class->bypass : filter->class->plan)(filter, task, error);
}

static int schedule_result(VinferFilter *instance, VinferError *error)
{
    if (!scheduler_admit(instance->scheduler))
        return VINFER_AGAIN;
    QueuedTask *queued = calloc(1, sizeof *queued);
    if (!queued)
        return OUT_OF_MEMORY(error);
    Task *task = &queued->task;
    const int status = plan_task(&instance->filter, task, instance->scheduled++, error);
    if (status < 0) {
        free_task(instance, task);
        return status;
    }
    queued->is_bypassed = window_at(&instance->filter.window, 0)->is_bypassed;
    queued->ticket.task = task;
    queued->ticket.load = (Load){task->job_count, task->batch_key, task->task_bytes,
                                 task->job_bytes, task->shared_bytes};
    scheduler_add(instance->scheduler, &queued->ticket);
    instance->in_flight++;
    return VINFER_OK;
}

/* Gives the scheduler every result whose window is whole. VINFER_AGAIN: it had no room for all. */
static int schedule_owed(VinferFilter *instance, VinferError *error)
{
    Filter *filter = &instance->filter;
    while (window_is_ready(&filter->window)) {
        if (instance->owed < 0) {
            instance->scheduled = 0;
            instance->owed =
                filter->class->count_results ? filter->class->count_results(filter, error) : 1;
            TRY(instance->owed);
        }
        while (instance->scheduled < instance->owed)
            TRY(schedule_result(instance, error));
        window_advance(&filter->window);
        instance->owed = -1;
    }
    if (instance->flushes)
        scheduler_flush(instance->scheduler);
    instance->flushes = false;
    return VINFER_OK;
}

static int schedule_what_fits(VinferFilter *instance, VinferError *error)
{
    const int status = schedule_owed(instance, error);
    return status == VINFER_AGAIN ? VINFER_OK : status;
}

static int send_frame(VinferFilter *instance, const AVFrame *frame, VinferError *error)
{
    Filter *filter = &instance->filter;
    TRY(check_form(frame, error));
    TRY(check_planes(frame, error));
    TRY(schedule_owed(instance, error));
    if (!scheduler_admit(instance->scheduler))
        return VINFER_AGAIN;
    if (instance->timeline.expression)
        TRY(expect(instance, frame, error));
    Moment moment = {.frame = av_frame_clone(frame),
                     .number = instance->frames_in_stream,
                     .forgets = instance->forgets,
                     .is_bypassed = !timeline_picks(&instance->timeline, frame)};
    int status = moment.frame ? VINFER_OK : OUT_OF_MEMORY(error);
    if (status >= 0 && filter->class->prepare)
        status = filter->class->prepare(filter, &moment, error);
    if (status < 0) {
        moment_free(&moment);
        return status;
    }
    window_push(&filter->window, moment);
    instance->forgets = false;
    instance->frames_in_stream++;
    instance->stats.frames_in++;
    return schedule_what_fits(instance, error);
}

int vinfer_filter_send(VinferFilter *filter, const AVFrame *frame, VinferError *error)
{
    TRY(instance_check_open(filter, error));
    if (filter->filter.window.ended)
        return VINFER_EOF;
    if (frame)
        return instance_result(filter, send_frame(filter, frame, &filter->error), error);
    filter->filter.window.ended = true;
    return vinfer_filter_flush(filter, error);
}

static int receive_frame(VinferFilter *instance, AVFrame *frame, VinferError *error)
{
    if (!frame || frame->buf[0])
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "vinfer_filter_receive needs an empty frame: call av_frame_unref first");
    Filter *filter = &instance->filter;
    if (filter->window.ended && !instance->in_flight)
        return VINFER_EOF;
    void *taken;
    TRY(scheduler_take(instance->scheduler, &taken, error));
    instance->in_flight--;
    Task *task = taken;
    const bool finishes = filter->class->finish && !((const QueuedTask *)taken)->is_bypassed;
    int status = finishes ? filter->class->finish(filter, task, error) : VINFER_OK;
    /* There is room again, and the workers should not wait for the next call. */
    if (status >= 0)
        status = schedule_what_fits(instance, error);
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
    TRY(instance_check_open(filter, error));
    return instance_result(filter, receive_frame(filter, frame, &filter->error), error);
}

int vinfer_filter_is_busy(VinferFilter *filter)
{
    return filter && filter->scheduler && scheduler_is_busy(filter->scheduler);
}

int vinfer_filter_flush(VinferFilter *filter, VinferError *error)
{
    TRY(instance_check_open(filter, error));
    filter->flushes = true;
    return instance_result(filter, schedule_what_fits(filter, &filter->error), error);
}

int vinfer_filter_reset(VinferFilter *filter, VinferError *error)
{
    if (filter && filter->scheduler)
        filter->status = VINFER_OK;
    TRY(instance_check_open(filter, error));
    filter->earlier_requests += scheduler_requests(filter->scheduler);
    scheduler_free(&filter->scheduler);
    window_clear(&filter->filter.window);
    if (filter->filter.class->reset)
        filter->filter.class->reset(&filter->filter);
    filter->frames_in_stream = filter->in_flight = filter->timeline.next_number = 0;
    filter->flushes = false;
    filter->forgets = true;
    return instance_result(filter, instance_start(filter, &filter->error), error);
}

const VinferTiming *vinfer_filter_timing(const VinferFilter *filter)
{
    return filter && filter->scheduler ? &filter->filter.timing : NULL;
}

void vinfer_filter_forget(VinferFilter *filter)
{
    filter->forgets = true;
}

void vinfer_filter_set_frame_number(VinferFilter *filter, int64_t number)
{
    filter->timeline.next_number = number;
}

const VinferStats *vinfer_filter_stats(VinferFilter *filter)
{
    if (filter->scheduler) {
        const Filter *inner = &filter->filter;
        network_report(inner->network, &filter->stats);
        filter->stats.requests = filter->earlier_requests + scheduler_requests(filter->scheduler);
        filter->stats.reused = inner->area > 0 ? inner->reused_area / inner->area : 0;
    }
    return &filter->stats;
}
