/* vinfer matte: dnn_matte, to a file with alpha or onto another background. */
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/parseutils.h>
#include <libavutil/pixdesc.h>
#include <string.h>

#include "graph/stage.h"
#include "media/compat.h"
#include "media/settings.h"
#include "pictures/background.h"
#include "verbs/side_by_side.h"
#include "verbs/verbs.h"
#include "verbs/video.h"

typedef struct Matting {
    const char *model, *background_name;
    FilterOptions options;
    SideBySide comparison;
    Background background;
    int has_dropped_alpha;
} Matting;

static int parse(Job *job, Matting *request, int argc, char **argv)
{
    const VerbOption options[] = {
        {"model", "FILE", "A model that gives a mask, such as RobustVideoMatting",
         .value = &request->model},
        {"background", "blur|COLOUR", "Put the subject on this, such as green or 0x202020",
         .value = &request->background_name},
        {"option", "KEY=VALUE", "Any option of `vinfer -h filter=dnn_matte`",
         .take = filter_options_take},
        COMPARE_OPTION(&request->comparison),
        RESUME_OPTION(job),
        {0},
    };
    const VerbSyntax syntax = {
        .usage = "INPUT OUTPUT --model FILE [options]",
        .description =
            "Cuts the subject out of a video or picture. Without --background the rest is\n"
            "transparent, which .png, .webm, .mov and .mkv can hold, and .mp4 cannot.\n",
        .examples = "  vinfer matte talk.mp4 subject.webm --model rvm.onnx\n"
                    "  vinfer matte talk.mp4 out.mp4 --model rvm.onnx --background blur\n"
                    "  vinfer matte portrait.jpg out.jpg --model selfie.onnx --background white\n",
        .options = options,
        .opaque = &request->options,
        .operands = {{"INPUT", &job->inputs[0].file.name}, {"OUTPUT", &job->outputs[0].file.name}},
        .job = job,
    };
    TRY(verb_parse(&syntax, argc, argv));
    return request->model
               ? STATUS_OK
               : USAGE("--model is missing; the form is: vinfer matte INPUT OUTPUT --model FILE");
}

static int parse_background(Background *background, const char *name)
{
    if ((background->is_blur = !av_strcasecmp(name, "blur")))
        return STATUS_OK;
    uint8_t rgba[4];
    message_mute(1);
    const int result = av_parse_color(rgba, name, -1, NULL);
    message_mute(0);
    if (result < 0 || rgba[3] != UINT8_MAX)
        return USAGE("--background: '%s' is neither blur nor an opaque colour, such as green, "
                     "0x202020 or '#00b140'",
                     name);
    background->rgb = AV_RB24(rgba);
    return STATUS_OK;
}

typedef struct BackgroundStage {
    Stage stage;
    const Background *background;
} BackgroundStage;

static int background_send(Stage *stage, AVFrame *frame)
{
    TRY(background_put_behind(((const BackgroundStage *)stage)->background, frame));
    return stage_pass(stage, frame);
}

/* A StageMaker. */
static int background_stage_create(Stage **stage, const StageContext *context, void *background)
{
    static const StageClass class = {.send = background_send};
    BackgroundStage *self = stage_new(&class, context, sizeof *self);
    if (!(*stage = (Stage *)self))
        return OUT_OF_MEMORY();
    self->stage.keeps_frames = 1;
    self->background = background;
    return STATUS_OK;
}

static enum AVPixelFormat without_alpha(enum AVPixelFormat format)
{
    const uint64_t awkward = AV_PIX_FMT_FLAG_ALPHA | AV_PIX_FMT_FLAG_BE | AV_PIX_FMT_FLAG_HWACCEL |
                             AV_PIX_FMT_FLAG_BAYER;
    const int depth = av_pix_fmt_desc_get(format)->comp[0].depth;
    enum AVPixelFormat best = AV_PIX_FMT_YUV420P;
    /* FFmpeg 5.1 counts a deeper or oddly packed format as no worse, so those are left out. */
    for (const AVPixFmtDescriptor *other = NULL; (other = av_pix_fmt_desc_next(other));)
        if (!(other->flags & awkward) && other->comp[0].depth == depth && !other->comp[0].shift &&
            !other->comp[1].shift)
            best = av_find_best_pix_fmt_of_2(best, av_pix_fmt_desc_get_id(other), format, 0, NULL);
    return best;
}

static int add_format(Chain *chain, const char *name)
{
    TRY(chain_add(chain, "format"));
    return chain_set(chain, "pix_fmts", name);
}

/* A ChainTap. */
static int drop_alpha(void *opaque, const AVFrame *frame, Chain *insert)
{
    Matting *request = opaque;
    if (request->has_dropped_alpha)
        return STATUS_OK;
    request->has_dropped_alpha = 1;
    const enum AVPixelFormat opaque_format = without_alpha(frame->format);
    if (scaler_halves_rows(frame->format, opaque_format))
        TRY(add_format(insert, SAFE_RGB));
    return add_format(insert, av_get_pix_fmt_name(opaque_format));
}

static int add_background(Job *job, Matting *request)
{
    TRY(parse_background(&request->background, request->background_name));
    if (request->background.is_blur)
        snprintf(job->recipe, sizeof job->recipe, "matte --background blur");
    else
        snprintf(job->recipe, sizeof job->recipe, "matte --background 0x%06x",
                 (unsigned)request->background.rgb);
    TRY(chain_add_stage(&job->chain, background_stage_create, &request->background));
    return chain_add_tap(&job->chain, drop_alpha, request);
}

/* These containers can hold alpha, but not with their usual codecs. */
static int keep_alpha(Job *job)
{
    FileOptions *output = &job->outputs[0].file;
    const StreamPlace video = {AVMEDIA_TYPE_VIDEO, 0, 0};
    const AVOutputFormat *container = video_job_container(job);
    job->outputs[0].needs_alpha = 1;
    snprintf(job->recipe, sizeof job->recipe, "matte");
    if (!container || settings_has(&output->settings, "c", &video))
        return STATUS_OK;
    if (!strcmp(container->name, "mov"))
        return settings_add(&output->settings, "c", "v", "prores_ks");
    return av_match_name(container->name, "matroska,nut,avi")
               ? settings_add(&output->settings, "c", "v", "ffv1")
               : STATUS_OK;
}

static int run(Job *job, Matting *request, int argc, char **argv)
{
    TRY(parse(job, request, argc, argv));
    TRY(video_job_begin(job));
    TRY(side_by_side_begin(&request->comparison, job));
    TRY(chain_add(&job->chain, "dnn_matte"));
    TRY(chain_set(&job->chain, "model", request->model));
    TRY(filter_options_set(&request->options, NULL, &job->chain));
    TRY(request->background_name ? add_background(job, request) : keep_alpha(job));
    TRY(side_by_side_end(&request->comparison));
    TRY(video_job_end(job));
    return job_run(job);
}

int verb_matte(int argc, char **argv)
{
    Job job;
    Matting request = {0};
    job_init(&job);
    const int status = run(&job, &request, argc, argv);
    side_by_side_free(&request.comparison);
    job_free(&job);
    return status;
}
