#include "execute/vulkan/request.h"

#include "base/numbers.h"

/* Command buffers being gathered for the compute queue. */
typedef struct Submission {
    Gpu *gpu;
    uint64_t uploaded, ticket;
    VkCommandBuffer commands[4 * MAX_SLOTS];
    int count;
    double cost;
} Submission;

static int flush(Submission *submission, VinferError *error)
{
    const int count = submission->count;
    submission->cost = submission->count = 0;
    return gpu_submit(submission->gpu, QUEUE_COMPUTE, submission->commands, count,
                      submission->uploaded, &submission->ticket, error);
}

static int gather(Submission *submission, const Passage *passage, VinferError *error)
{
    if (submission->count == COUNT_OF(submission->commands) ||
        (submission->count &&
         submission->cost + passage->cost > watchdog_cost(&submission->gpu->physical)))
        TRY(flush(submission, error));
    submission->commands[submission->count++] = passage->commands.handle;
    submission->cost += passage->cost;
    return VINFER_OK;
}

/* Gives the ticket of the download. */
static int compute_and_download(Submission *submission, const JobSlot *slots, int count,
                                const GpuProgram *program, uint64_t *ticket, VinferError *error)
{
    VkCommandBuffer downloads[MAX_SLOTS] = {0};
    for (int i = 0; i < count; i++) {
        TRY(gather(submission, &slots[i].reading, error));
        for (int p = 0; p < program->passage_count; p++)
            TRY(gather(submission, &program->passages[p], error));
        TRY(gather(submission, &slots[i].writing, error));
        downloads[i] = slots[i].results.copy.handle;
    }
    TRY(flush(submission, error));
    return gpu_submit(submission->gpu, QUEUE_DOWNLOAD, downloads, count, submission->ticket, ticket,
                      error);
}

static int run(JobSlot *slots, const SlotSetting *setting, GpuProgram *program, const RowJob *jobs,
               int count, VinferError *error)
{
    Submission submission = {.gpu = setting->pipelines->gpu};
    VkCommandBuffer uploads[2 * MAX_SLOTS] = {0};
    int upload_count = 0;
    for (int i = 0; i < count; i++) {
        TRY(slot_fill(&slots[i], setting, &jobs[i], error));
        uploads[upload_count++] = slots[i].tables.copy.handle;
        if (slots[i].has_floats)
            uploads[upload_count++] = slots[i].floats.copy.handle;
    }
    TRY(gpu_submit(submission.gpu, QUEUE_UPLOAD, uploads, upload_count, 0, &submission.uploaded,
                   error));
    uint64_t downloaded = 0;
    pthread_mutex_lock(&program->turn);
    const int status = compute_and_download(&submission, slots, count, program, &downloaded, error);
    pthread_mutex_unlock(&program->turn);
    TRY(status);
    return gpu_wait(submission.gpu, QUEUE_DOWNLOAD, downloaded, error);
}

int request_run(JobSlot *slots, const SlotSetting *setting, GpuProgram *program, const RowJob *jobs,
                int count, VinferError *error)
{
    const int status = run(slots, setting, program, jobs, count, error);
    if (status < 0)
        gpu_drain(setting->pipelines->gpu);
    return status;
}
