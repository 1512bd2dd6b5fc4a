#include <libavutil/avstring.h>
#include <libavutil/eval.h>
#include <libavutil/mem.h>
#include <libavutil/pixdesc.h>
#include <string.h>

#include "base/message.h"
#include "graph/release_defaults.h"
#include "graph/shelf.h"
#include "graph/stage.h"
#include "graph/summary.h"
#include "media/colours.h"
#include "media/compat.h"
#include "media/hardware/frames.h"
#include "pictures/alpha.h"

typedef struct NetworkStage {
    Stage stage;
    VinferFilter *filter;
    AVFrame *frame;
    char name[32];
    FilterReport *report;
    char *arguments;
    Loan *loan; /* if the filter is from a folder's shelf */
    int place;  /* among the job's loans, from 1 */
    int may_fill_hidden_colour;
    int mixes_pixels; /* the model does; -1 until a frame with alpha has made that matter */
    int minds_interlacing;
    int segment;      /* that the filter has memories of */
    VinferImage kind; /* of the last frame, in a job in segments; its planes are not used */
    VinferTiming timing;
    int number; /* among the chain's models, from its first frame on */
    /* For a job in segments whose `enable` counts frames: the stream's first timestamp. */
    int64_t first_pts;
    int has_gap;
} NetworkStage;

static int open_filter(NetworkStage *network)
{
    const StageContext *context = network->stage.context;
    if (context->shelf) {
        if (!network->place)
            network->place = ++*context->loans;
        const Borrower borrower = {network->place, network->name, network->arguments,
                                   context->ready, context->opaque};
        return shelf_borrow(context->shelf, &borrower, &network->filter, &network->loan);
    }
    VinferError error;
    const int result = vinfer_filter_open(network->filter, &error);
    return result < 0 ? fail_with(network->name, result, &error) : STATUS_OK;
}

static void release_filter(NetworkStage *network)
{
    shelf_give_back(&network->loan, &network->filter);
    vinfer_filter_free(&network->filter);
    av_freep(&network->arguments);
}

/* In a folder of version 1, a tracker starts again at each seam, and so needs no lead. */
static void describe_tracker(NetworkStage *network)
{
    Stage *stage = &network->stage;
    stage->follows_tracks = 1;
    if (stage->context->has_release_defaults) {
        network->timing.warm_up = 0;
        return;
    }
    const char *option, *value;
    for (int i = 0; (option = vinfer_filter_given(network->filter, i, &value)); i++)
        if (!strcmp(option, "every"))
            stage->every = (int)av_clipd(av_strtod(value, NULL), 1, INT_MAX);
    /* After a gap, up to `every` frames of the lead are dropped to get in step. */
    stage->track_lead = FFMAX(network->timing.warm_up - stage->every, 1);
}

static int network_open(Stage *stage)
{
    NetworkStage *network = (NetworkStage *)stage;
    TRY(open_filter(network));
    network->timing = *vinfer_filter_timing(network->filter);
    const VinferTiming *timing = &network->timing;
    if (timing->warm_up && !strcmp(network->name, "dnn_detect"))
        describe_tracker(network);
    stage->keeps_frames = timing->factor == 1 && !timing->frames_before && !timing->frames_after &&
                          !timing->warm_up && !timing->counts_frames;
    stage->spacing = timing->factor ? SPACING_KEPT : SPACING_MADE_EVEN;
    return summary_update(stage->context->summary, &network->report,
                          vinfer_filter_stats(network->filter));
}

static AVRational rate_out(const NetworkStage *network)
{
    const VinferTiming *timing = &network->timing;
    return timing->factor ? av_mul_q(network->stage.rate, av_make_q(timing->factor, 1))
                          : av_make_q(timing->rate_num, timing->rate_den);
}

static void network_add_lead(const Stage *stage, Lead *lead)
{
    const NetworkStage *network = (const NetworkStage *)stage;
    const VinferTiming *timing = &network->timing;
    if (timing->factor) {
        lead->frames = (lead->frames + timing->factor - 1) / timing->factor;
    } else {
        const int64_t span = ticks_to_time(lead->frames + 2, av_inv_q(rate_out(network)));
        *lead = (Lead){av_sat_add64(lead->time, span), 0, lead->is_whole_stream};
    }
    /* A result may also come from the frame before its own time. */
    lead->frames += timing->frames_before + timing->warm_up + (timing->factor != 1);
    /* Even frames are numbered by their time from the stream's first, which only a lead of some
     * time asks for. Uneven ones have to be counted. */
    lead->time = av_sat_add64(lead->time, timing->counts_frames);
    lead->is_whole_stream |= timing->counts_frames && !stage->gets_even_frames;
}

static int fail_in_stream(const NetworkStage *network, const VinferError *error)
{
    return fail_with(network->name, VINFER_ERROR_RUNTIME, error);
}

static int network_poll(Stage *stage)
{
    NetworkStage *network = (NetworkStage *)stage;
    while (!stage->next->done) {
        VinferError error;
        const int result = vinfer_filter_receive(network->filter, network->frame, &error);
        if (result < 0 && result != VINFER_AGAIN && result != VINFER_EOF)
            return fail_in_stream(network, &error);
        TRY(summary_update(stage->context->summary, &network->report,
                           vinfer_filter_stats(network->filter)));
        if (result < 0)
            break;
        TRY(stage_send(stage->next, network->frame, rate_out(network)));
    }
    return STATUS_OK;
}

/* Waits for every frame that can be made from those sent so far. */
static int network_flush(Stage *stage)
{
    NetworkStage *network = (NetworkStage *)stage;
    VinferError error;
    return vinfer_filter_flush(network->filter, &error) < 0 ? fail_in_stream(network, &error)
                                                            : network_poll(stage);
}

static int network_restart(Stage *stage)
{
    NetworkStage *network = (NetworkStage *)stage;
    VinferError error;
    network->has_gap = 1;
    return vinfer_filter_reset(network->filter, &error) < 0 ? fail_in_stream(network, &error)
                                                            : STATUS_OK;
}

/* At each new kind of frame, has the job check what the filter decides for it. */
static int report_decisions(NetworkStage *network, const AVFrame *frame)
{
    Course *course = network->stage.context->course;
    const VinferImage *last = &network->kind;
    const char *format = av_get_pix_fmt_name(frame->format);
    if (frame->width == last->width && frame->height == last->height && format == last->format)
        return STATUS_OK;
    network->kind = vinfer_image_of_frame(frame);
    const VinferOutput *output;
    VinferError error;
    if (vinfer_filter_configure(network->filter, &network->kind, &output, &error) < 0)
        return fail_in_stream(network, &error);
    if (!network->number)
        network->number = ++course->model_count;
    char subject[128];
    snprintf(subject, sizeof subject, "%s (model %d) at %dx%d %s", network->name, network->number,
             frame->width, frame->height, format);
    return course->decide(course->opaque, subject, output->decisions);
}

/* A model that makes each pixel of that one alone cannot spread what is hidden, and sees it all. */
static int keep_hidden_colour_out(NetworkStage *network, AVFrame *frame)
{
    enum { LEAST_REACH = 2 }; /* what the library adds to any reach, to be safe */
    if (network->mixes_pixels < 0) {
        const VinferImage like = vinfer_image_of_frame(frame);
        const VinferSignature *model;
        VinferError error;
        if (vinfer_filter_configure(network->filter, &like, NULL, &error) < 0 ||
            vinfer_filter_signature(network->filter, &model, &error) < 0)
            return fail_in_stream(network, &error);
        network->mixes_pixels = model->reach != LEAST_REACH || model->frames > 1 ||
                                model->scale[0] != 1 || model->scale[1] != 1;
    }
    return network->mixes_pixels ? fill_hidden_colour(frame) : STATUS_OK;
}

/* After a gap, tells the filter which frame of the whole stream this is. */
static void keep_count(NetworkStage *network, const AVFrame *frame)
{
    if (network->first_pts == AV_NOPTS_VALUE)
        network->first_pts = frame->pts;
    if (network->has_gap && network->stage.rate.num)
        vinfer_filter_set_frame_number(
            network->filter, av_rescale_q(av_sat_sub64(frame->pts, network->first_pts),
                                          frame->time_base, av_inv_q(network->stage.rate)));
    network->has_gap = 0;
}

static int network_send(Stage *stage, AVFrame *frame)
{
    NetworkStage *network = (NetworkStage *)stage;
    if (frame && network->timing.counts_frames)
        keep_count(network, frame);
    if (frame && network->minds_interlacing && frame_field_order(frame) != AV_FIELD_PROGRESSIVE) {
        warning("%s: the video is interlaced, and a model mixes its two fields; put "
                "bwdif=mode=send_frame before it, or setfield=prog if it is not",
                network->name);
        network->minds_interlacing = 0;
    }
    if (frame && network->may_fill_hidden_colour && has_alpha(frame->format))
        TRY(keep_hidden_colour_out(network, frame));
    if (network->segment != stage->segment && stage->context->has_release_defaults)
        vinfer_filter_forget(network->filter);
    network->segment = stage->segment;
    const Course *course = stage->context->course;
    if (frame && course && course->decide)
        TRY(report_decisions(network, frame));
    int result;
    do {
        VinferError error;
        result = vinfer_filter_send(network->filter, frame, &error);
        if (result < 0 && result != VINFER_AGAIN)
            return fail_in_stream(network, &error);
        TRY(network_poll(stage));
    } while (result == VINFER_AGAIN && !stage->next->done);
    return frame && course && course_is_waiting(course, stage->segment) ? network_flush(stage)
                                                                        : STATUS_OK;
}

static int network_drain(Stage *stage)
{
    NetworkStage *network = (NetworkStage *)stage;
    TRY(network_send(stage, NULL));
    shelf_give_back(&network->loan, &network->filter); /* while this job still encodes */
    return STATUS_OK;
}

static void network_close(Stage *stage)
{
    NetworkStage *network = (NetworkStage *)stage;
    release_filter(network);
    av_frame_free(&network->frame);
}

static int configure(NetworkStage *network, const char *arguments, VinferError *error)
{
    const StageContext *context = network->stage.context;
    int result = vinfer_filter_create(&network->filter, network->name, error);
    if (result < 0)
        return result;
    vinfer_filter_set_log(network->filter, log_library, network->name);
    vinfer_filter_set_ready(network->filter, context->ready, context->opaque);
    if (context->model_threads) {
        char threads[16];
        snprintf(threads, sizeof threads, "%d", context->model_threads);
        result = vinfer_filter_set(network->filter, "threads", threads, error);
    }
    if (result >= 0 && arguments)
        result = vinfer_filter_parse(network->filter, arguments, error);
    if (result >= 0 && context->has_release_defaults)
        result = release_defaults_apply(network->filter, network->name, error);
    return result;
}

static int keep_arguments(NetworkStage *network, const ChainEntry *entry)
{
    const char *arguments = entry->arguments ? entry->arguments : "";
    /* Not where frames can pass through, which must leave as they came. */
    network->may_fill_hidden_colour =
        av_match_name(entry->name, "sr,restore,dnn_processing,derain") &&
        !strstr(arguments, "enable=") && !network->stage.context->has_release_defaults;
    network->mixes_pixels = av_match_name(entry->name, "sr,restore") ? 1 : -1;
    return (network->arguments = av_strdup(arguments)) ? STATUS_OK : OUT_OF_MEMORY();
}

int network_stage_create(Stage **stage, const StageContext *context, const ChainEntry *entry)
{
    static const StageClass class = {network_send,
                                     network_open,
                                     network_poll,
                                     network_drain,
                                     network_close,
                                     .add_lead = network_add_lead,
                                     .restart = network_restart};
    NetworkStage *network = stage_new(&class, context, sizeof *network);
    *stage = (Stage *)network;
    if (!network || !(network->frame = av_frame_alloc()))
        return OUT_OF_MEMORY();
    network->stage.is_costly = 1;
    network->first_pts = AV_NOPTS_VALUE;
    network->minds_interlacing = !av_match_name(entry->name, "dnn_detect,dnn_classify,dnn_matte");
    av_strlcpy(network->name, entry->name, sizeof network->name);
    TRY(keep_arguments(network, entry));

    VinferError error;
    const int result = configure(network, entry->arguments, &error);
    return result < 0 ? fail_with(network->name, result, &error) : STATUS_OK;
}

int network_stage_is_busy(const Stage *stage)
{
    return !stage->done && vinfer_filter_is_busy(((const NetworkStage *)stage)->filter);
}

int network_stage_replace(Stage *stage, const ChainEntry *entry)
{
    while (stage->class->open != network_open)
        stage = stage->next;
    NetworkStage *network = (NetworkStage *)stage;
    release_filter(network);
    TRY(keep_arguments(network, entry));
    VinferError error;
    const int result = configure(network, entry->arguments, &error);
    return result < 0 ? fail_with(network->name, result, &error) : network_open(stage);
}

int network_stage_foresee(Stage *stage, AVFrame *like, AVRational *rate)
{
    NetworkStage *network = (NetworkStage *)stage;
    like->format = software_format(like);
    av_buffer_unref(&like->hw_frames_ctx);
    const VinferImage image = vinfer_image_of_frame(like);
    const VinferOutput *output;
    VinferError error;
    if (vinfer_filter_configure(network->filter, &image, &output, &error) < 0)
        return fail_in_stream(network, &error);
    like->width = output->width;
    like->height = output->height;
    like->format = av_get_pix_fmt(output->format);
    stage->rate = *rate;
    *rate = rate_out(network);
    const int factor = network->timing.factor;
    if (!factor)
        like->time_base = av_inv_q(*rate);
    else if (like->time_base.den <= INT_MAX / factor)
        like->time_base = av_mul_q(like->time_base, av_make_q(1, factor));
    return STATUS_OK;
}
