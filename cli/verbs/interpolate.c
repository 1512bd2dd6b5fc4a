/* vinfer interpolate: dnn_interpolate, for a higher frame rate or for slow motion. */
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/parseutils.h>
#include <string.h>

#include "media/settings.h"
#include "verbs/side_by_side.h"
#include "verbs/verbs.h"
#include "verbs/video.h"

enum { MAX_FACTOR = 64 };

typedef struct InterpolateRequest {
    const char *model, *factor, *fps, *slow;
    FilterOptions options;
    SideBySide comparison;
    char *sound_filters; /* owned */
} InterpolateRequest;

static int parse(Job *job, InterpolateRequest *request, int argc, char **argv)
{
    const VerbOption options[] = {
        {"model", "FILE", "A model that makes a frame between two, such as RIFE",
         .value = &request->model},
        {"factor", "N", "N frames for each one, over the same time (default 2)",
         .value = &request->factor},
        {"fps", "RATE", "A constant frame rate to reach, such as 60 or 60000/1001",
         .value = &request->fps},
        {"slow", "N", "Slow motion: N times as long, at the same frame rate",
         .value = &request->slow},
        {"option", "KEY=VALUE", "Any option of `vinfer -h filter=dnn_interpolate`",
         .take = filter_options_take},
        COMPARE_OPTION(&request->comparison),
        RESUME_OPTION(job),
        {0},
    };
    const VerbSyntax syntax = {
        .usage = "INPUT OUTPUT --model FILE [options]",
        .description =
            "Makes frames between those of a video. At a cut, a frame is repeated. Audio,\n"
            "subtitles and chapters are copied, or with --slow stretched to match.\n",
        .examples = "  vinfer interpolate in.mp4 out.mp4 --model rife.onnx\n"
                    "  vinfer interpolate film.mkv smooth.mkv --model rife.onnx --fps 60 --resume\n"
                    "  vinfer interpolate jump.mp4 slow.mp4 --model rife.onnx --slow 4\n",
        .options = options,
        .opaque = &request->options,
        .operands = {{"INPUT", &job->inputs[0].file.name}, {"OUTPUT", &job->outputs[0].file.name}},
        .job = job,
    };
    return verb_parse(&syntax, argc, argv);
}

static int check_request(const InterpolateRequest *request, int64_t *factor)
{
    if (!request->model)
        return USAGE(
            "--model is missing; the form is: vinfer interpolate INPUT OUTPUT --model FILE");
    if ((request->factor != NULL) + (request->fps != NULL) + (request->slow != NULL) > 1)
        return USAGE(
            "--factor, --fps and --slow each say how many frames to make; give one of them");
    for (int i = 0; request->slow && i < request->options.count; i++)
        if (av_strstart(request->options.items[i], "factor=", NULL) ||
            av_strstart(request->options.items[i], "fps=", NULL))
            return USAGE("--slow sets the factor itself; leave out --option %s",
                         request->options.items[i]);
    AVRational rate;
    if (request->fps && av_parse_video_rate(&rate, request->fps) < 0)
        return USAGE("--fps: '%s' is not a frame rate; write it as 60 or 60000/1001", request->fps);
    if (request->factor)
        return parse_integer("--factor", request->factor, 2, MAX_FACTOR, factor);
    return request->slow ? parse_integer("--slow", request->slow, 2, MAX_FACTOR, factor)
                         : STATUS_OK;
}

/* Keeps the pitch. atempo counts from its first sample, so gaps are filled first and that sample is
 * moved. It can at most halve the tempo. */
static int describe_slow_sound(InterpolateRequest *request, int slowdown, const char *users_filters)
{
    AVBPrint text;
    av_bprint_init(&text, 0, AV_BPRINT_SIZE_UNLIMITED);
    av_bprintf(&text, "aresample=async=1,asetpts=%d*PTS", slowdown);
    for (int done = 1; done < slowdown; done *= 2)
        av_bprintf(&text, ",atempo=%d/%d", done, FFMIN(2 * done, slowdown));
    if (users_filters)
        av_bprintf(&text, ",%s", users_filters);
    const int is_complete = av_bprint_is_complete(&text);
    return av_bprint_finalize(&text, &request->sound_filters) >= 0 && is_complete ? STATUS_OK
                                                                                  : OUT_OF_MEMORY();
}

static int add_sound_setting(Settings *settings, const char *name, const char *value)
{
    TRY(settings_add(settings, name, "a", value));
    settings->items[settings->count - 1].used = 1; /* there need not be any sound */
    return STATUS_OK;
}

static int slow_sound_down(Job *job, InterpolateRequest *request)
{
    Settings *settings = &job->outputs[0].file.settings;
    const StreamPlace first = {AVMEDIA_TYPE_AUDIO, 1, 0};
    for (const Setting *given = settings->items; given < settings->items + settings->count;
         given++) {
        const int is_for_sound = !*given->streams || *given->streams == 'a';
        if (!strcmp(given->name, "c") && is_for_sound && !strcmp(given->value, "copy"))
            return USAGE("--slow stretches the sound, which then cannot be copied; name an encoder "
                         "with -c:a, or leave the sound out with -an");
        if (!strcmp(given->name, "filter") && strcmp(given->streams, "a") != 0)
            return USAGE("--slow filters every stream of sound alike; use -af, not -filter:%s",
                         given->streams);
    }
    TRY(describe_slow_sound(request, job->outputs[0].slowdown,
                            settings_find(settings, "filter", &first)));
    TRY(add_sound_setting(settings, "filter", request->sound_filters));
    /* Matroska's usual codec is lossy, and its delay would shift the video. */
    const AVOutputFormat *container = video_job_container(job);
    return container && !strcmp(container->name, "matroska") &&
                   !settings_has(settings, "c,b,q", &first)
               ? add_sound_setting(settings, "c", "flac")
               : STATUS_OK;
}

static int run(Job *job, InterpolateRequest *request, int argc, char **argv)
{
    int64_t factor = 0;
    TRY(parse(job, request, argc, argv));
    TRY(check_request(request, &factor));
    TRY(video_job_begin(job));
    TRY(side_by_side_begin(&request->comparison, job));
    TRY(chain_add(&job->chain, "dnn_interpolate"));
    TRY(chain_set(&job->chain, "model", request->model));
    if (request->fps)
        TRY(chain_set(&job->chain, "fps", request->fps));
    if (factor)
        TRY(chain_set(&job->chain, "factor", request->slow ? request->slow : request->factor));
    TRY(filter_options_set(&request->options, NULL, &job->chain));
    TRY(side_by_side_end(&request->comparison));
    TRY(video_job_end(job));
    snprintf(job->recipe, sizeof job->recipe, "interpolate%s", request->slow ? " --slow" : "");
    if (request->slow) {
        job->outputs[0].slowdown = (int)factor;
        TRY(slow_sound_down(job, request));
    }
    return job_run(job);
}

int verb_interpolate(int argc, char **argv)
{
    Job job;
    InterpolateRequest request = {0};
    job_init(&job);
    const int status = run(&job, &request, argc, argv);
    side_by_side_free(&request.comparison);
    job_free(&job);
    av_free(request.sound_filters);
    return status;
}
