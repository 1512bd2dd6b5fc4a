#include "trial/trial.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <libavutil/avstring.h>
#include <libavutil/frame.h>
#include <libavutil/lfg.h>
#include <libavutil/time.h>

#include "base/message.h"
#include "trial/signature.h"

typedef struct Feed {
    VinferFilter *filter;
    AVFrame *pictures[2]; /* they differ everywhere, so that nothing is reused */
    AVFrame *received;
    int64_t sent;
    Outcome *outcome;
    VinferError *error;
} Feed;

static AVFrame *make_noise(const Trial *trial, unsigned seed)
{
    AVFrame *frame = av_frame_alloc();
    if (frame) {
        frame->format = AV_PIX_FMT_YUV420P;
        frame->width = trial->width;
        frame->height = trial->height;
    }
    if (!frame || av_frame_get_buffer(frame, 0) < 0) {
        av_frame_free(&frame);
        return NULL;
    }
    AVLFG random;
    av_lfg_init(&random, seed);
    for (int plane = 0; plane < 3; plane++) {
        const int rows = plane ? (frame->height + 1) / 2 : frame->height;
        for (size_t i = 0; i < (size_t)rows * frame->linesize[plane]; i++)
            frame->data[plane][i] = 96 + av_lfg_get(&random) % 64;
    }
    return frame;
}

static void note_lowering(void *outcome, VinferLogLevel level, const char *text)
{
    if (level == VINFER_LOG_NOTICE && strstr(text, "batch_size"))
        ((Outcome *)outcome)->lowered = 1;
}

static int open_filter(Feed *feed, const Trial *trial)
{
    TRY(vinfer_filter_create(&feed->filter, trial->filter, feed->error));
    vinfer_filter_set_log(feed->filter, note_lowering, feed->outcome);
    for (int i = 0; i < trial->options.count; i++) {
        const char *value = strchr(trial->options.items[i], '=');
        char key[64];
        snprintf(key, sizeof key, "%.*s", (int)(value - trial->options.items[i]),
                 trial->options.items[i]);
        TRY(vinfer_filter_set(feed->filter, key, value + 1, feed->error));
    }
    TRY(vinfer_filter_set(feed->filter, "model", trial->model, feed->error));
    TRY(vinfer_filter_set(feed->filter, "dnn_backend", trial->backend, feed->error));
    if (trial->batch_size) {
        char text[64];
        snprintf(text, sizeof text, "async=%d:nireq=%d:batch_size=%d", trial->async, trial->nireq,
                 trial->batch_size);
        TRY(vinfer_filter_parse(feed->filter, text, feed->error));
    }
    return vinfer_filter_open(feed->filter, feed->error);
}

static int receive_ready(Feed *feed)
{
    int status;
    while ((status = vinfer_filter_receive(feed->filter, feed->received, feed->error)) ==
           VINFER_OK) {
        feed->outcome->width = feed->received->width;
        feed->outcome->height = feed->received->height;
        av_frame_unref(feed->received);
    }
    return status == VINFER_AGAIN ? VINFER_OK : status;
}

/* Sends whole rounds of frames for at least this long, and waits for the last. */
static int run_rounds(Feed *feed, int round, double seconds)
{
    const int64_t start = av_gettime_relative(), first = feed->sent;
    do {
        for (int i = 0; i < round; i++, feed->sent++) {
            AVFrame *frame = feed->pictures[feed->sent % 2];
            frame->pts = feed->sent;
            frame->time_base = (AVRational){1, 25};
            int status;
            while ((status = vinfer_filter_send(feed->filter, frame, feed->error)) == VINFER_AGAIN)
                TRY(receive_ready(feed));
            TRY(status);
        }
    } while ((double)(av_gettime_relative() - start) < seconds * 1e6);
    TRY(vinfer_filter_flush(feed->filter, feed->error));
    TRY(receive_ready(feed));
    feed->outcome->rate =
        1e6 * (double)(feed->sent - first) / (double)(av_gettime_relative() - start + 1);
    return VINFER_OK;
}

static int describe(Feed *feed)
{
    const VinferSignature *signature;
    TRY(vinfer_filter_signature(feed->filter, &signature, feed->error));
    json_t *json = signature_json(signature);
    char *text = feed->outcome->signature;
    const size_t room = sizeof feed->outcome->signature - 1;
    const size_t length = json ? json_dumpb(json, text, room, JSON_COMPACT) : 0;
    text[length <= room ? length : 0] = 0;
    json_decref(json);
    return VINFER_OK;
}

static int measure(Feed *feed, const Trial *trial)
{
    if (!feed->pictures[0] || !feed->pictures[1] || !feed->received) {
        snprintf(feed->error->message, sizeof feed->error->message, "out of memory");
        return VINFER_ERROR_MEMORY;
    }
    TRY(open_filter(feed, trial));
    /* The first round pays for compiling and for each worker's memory. */
    const int round = FFMAX(trial->batch_size, 1) * FFMAX(trial->nireq, 1);
    TRY(run_rounds(feed, round + vinfer_filter_timing(feed->filter)->frames_after, 0));
    if (trial->seconds > 0)
        TRY(run_rounds(feed, round, trial->seconds));
    av_strlcpy(feed->outcome->precision, vinfer_filter_stats(feed->filter)->precision,
               sizeof feed->outcome->precision);
    return trial->describes ? describe(feed) : VINFER_OK;
}

/* Most desktops have a software device for Vulkan, which is far too slow to be worth a trial. This
 * loads the drivers, so it must be in the trial's own process. */
static int lacks_hardware(const char *backend)
{
    if (strcmp(backend, "vulkan") != 0)
        return 0;
    VinferDevice devices[VINFER_MAX_DEVICES];
    const int count = vinfer_backend_devices(backend, devices, NULL);
    for (int i = 0; i < count; i++)
        if (devices[i].is_missing && !strcmp(devices[i].name, "GPU"))
            return 1;
    return count < 0;
}

static void run_here(Outcome *outcome, const Trial *trial)
{
    *outcome = (Outcome){0};
    if (trial->needs_hardware && lacks_hardware(trial->backend)) {
        outcome->status = VINFER_ERROR_UNSUPPORTED;
        return;
    }
    Feed feed = {.pictures = {make_noise(trial, 1), make_noise(trial, 2)},
                 .received = av_frame_alloc(),
                 .outcome = outcome,
                 .error = &outcome->error};
    outcome->status = measure(&feed, trial);
    vinfer_filter_free(&feed.filter);
    av_frame_free(&feed.pictures[0]);
    av_frame_free(&feed.pictures[1]);
    av_frame_free(&feed.received);
    /* Later lines tell of other backends, which have trials of their own. */
    outcome->error.message[strcspn(outcome->error.message, "\n")] = 0;
}

static void run_in_child(Outcome *outcome, const Trial *trial)
{
    *outcome = (Outcome){.status = VINFER_ERROR_RUNTIME, .error = {"the trial's process failed"}};
    Outcome *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return;
    int status = -1;
    const pid_t child = fork();
    if (child == 0) {
        run_here(shared, trial);
        _exit(0);
    }
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (status == 0)
        *outcome = *shared;
    munmap(shared, sizeof *shared);
}

void trial_run(Outcome *outcome, const Trial *trial, const VinferInspection *model)
{
    /* TensorFlow and OpenVINO cannot both read a frozen graph in one process. */
    if (!strcmp(model->format, "TensorFlow"))
        run_in_child(outcome, trial);
    else
        run_here(outcome, trial);
}

enum { PICTURE, DETECT, CLASSIFY, INTERPOLATE, MATTE };

/* Two frames and a time; or the packing that has a grid too. Six channels alone are more often a
 * window, and two frames with a strength are rare. */
static int looks_like_interpolator(const VinferInspection *model)
{
    for (int i = 0; i < model->input_count; i++)
        if (av_stristr(model->inputs[i].name, "time"))
            return 1;
    const VinferTensorInfo *input = model->inputs;
    return model->input_count == 1 && input->rank == 4 &&
           (input->shape[1] == 7 || input->shape[1] == 11) && model->outputs->shape[1] != 1;
}

static int looks_like_mask(const VinferInspection *model, const VinferTensorInfo *output)
{
    const int takes_colour = model->input_count && model->inputs->rank == 4 &&
                             (model->inputs->shape[1] == 3 || model->inputs->shape[3] == 3);
    return takes_colour && output->rank == 4 && output->shape[2] != 1 &&
           (output->shape[1] == 1 || output->shape[1] == 2 || output->shape[3] == 1 ||
            output->shape[3] == 2);
}

/* Among the filters whose models give something shaped like a picture. */
static int likeliest_picture_filter(const VinferInspection *model)
{
    if (looks_like_interpolator(model))
        return INTERPOLATE;
    for (int i = 0; i < model->output_count; i++)
        if (looks_like_mask(model, &model->outputs[i]) &&
            (!i || av_stristr(model->outputs[i].name, "pha")))
            return MATTE;
    return PICTURE;
}

/* An index into `filters` below, by the first output. */
static int likeliest_filter(const VinferInspection *model)
{
    if (!model->output_count || model->outputs->rank < 0)
        return model->output_count > 1 ? DETECT : PICTURE;
    for (int i = 0; i < model->output_count; i++)
        if (av_stristr(model->outputs[i].name, "boxes"))
            return DETECT;
    const VinferTensorInfo *output = model->outputs;
    int long_axes = 0;
    for (int axis = 1; axis < output->rank; axis++)
        long_axes += output->shape[axis] != 1;
    if (long_axes <= 1)
        return CLASSIFY;
    if ((output->rank == 5 && model->input_count && model->inputs->rank == 5) ||
        (output->rank == 3 && (output->shape[0] == 3 || output->shape[2] == 3)))
        return PICTURE;
    if (output->rank != 4 || output->shape[3] == 7)
        return DETECT;
    return output->shape[1] <= 3 || output->shape[3] <= 3 ? likeliest_picture_filter(model)
                                                          : DETECT;
}

static int survey_filter(Outcome *outcomes, Trial trial, const VinferInspection *model)
{
    const char *only = trial.backend;
    int working = 0;
    trial.seconds = trial.batch_size = trial.nireq = 0;
    trial.needs_hardware = !only;
    for (int i = 0; i < MAX_BACKENDS && (trial.backend = vinfer_backend_name(i)); i++) {
        Outcome *outcome = &outcomes[i];
        *outcome = (Outcome){.status = VINFER_ERROR_UNSUPPORTED};
        if (only ? !strcmp(only, trial.backend)
                 : vinfer_backend_reads(trial.backend, model->format))
            trial_run(outcome, &trial, model);
        working += outcome->status == VINFER_OK;
    }
    return working;
}

int trial_survey(Outcome outcomes[MAX_BACKENDS], Trial *trial, const VinferInspection *model)
{
    static const char *const filters[] = {"dnn_processing", "dnn_detect", "dnn_classify",
                                          "dnn_interpolate", "dnn_matte"};
    static Outcome others[MAX_BACKENDS];
    if (trial->filter)
        return survey_filter(outcomes, *trial, model);
    const int first = likeliest_filter(model);
    trial->filter = filters[first];
    int working = survey_filter(outcomes, *trial, model);

    /* Where the output's shape is not declared, the guess was a weak one. */
    const int undeclared = !model->output_count || model->outputs->rank < 0;
    for (int i = 1; !working && undeclared && i < COUNT(filters); i++) {
        Trial other = *trial;
        other.filter = filters[(first + i) % COUNT(filters)];
        if ((working = survey_filter(others, other, model))) {
            memcpy(outcomes, others, sizeof others);
            *trial = other;
        }
    }
    return working;
}
