/* vinfer upscale: sr, repeated and resampled to a size, with an encoder set to keep the gain. */
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/mem.h>
#include <libavutil/parseutils.h>
#include <string.h>

#include "upscale/compare.h"
#include "upscale/passes.h"
#include "verbs/verbs.h"

enum { MAX_SCALE = 16 };

static int take_scale(void *opaque, const char *value)
{
    Passes *passes = opaque;
    AVRational scale;
    message_mute(1);
    const int is_number = av_parse_ratio(&scale, value, 1 << 20, 0, NULL) >= 0;
    message_mute(0);
    passes->scale = is_number ? av_q2d(scale) : 0;
    if (!(passes->scale >= 1 && passes->scale <= MAX_SCALE))
        return USAGE("--scale: '%s' is not a number from 1 to %d, such as 2, 1.5 or 4/3", value,
                     MAX_SCALE);
    return STATUS_OK;
}

static int take_size(void *opaque, const char *value)
{
    Passes *passes = opaque;
    return parse_size("--size", value, &passes->width, &passes->height);
}

static int take_option(void *opaque, const char *value)
{
    Passes *passes = opaque;
    if (!strchr(value, '='))
        return USAGE("--option: '%s' has no '='; write KEY=VALUE", value);
    if (passes->option_count == MAX_MODEL_OPTIONS)
        return USAGE("--option can be given %d times", MAX_MODEL_OPTIONS);
    passes->options[passes->option_count++] = value;
    return STATUS_OK;
}

static int parse(Job *job, Passes *passes, const char **compare, int argc, char **argv)
{
    const VerbOption options[] = {
        {"scale", "N", "How many times larger: 2 (the default), 3, 4, 1.5, ...",
         .take = take_scale},
        {"size", "WxH", "The size to reach, instead of --scale", .take = take_size},
        {"model", "FILE", "standard (the default), fast, or a model file", .value = &passes->model},
        {"option", "KEY=VALUE", "An option of the sr filter, such as device=GPU",
         .take = take_option},
        {"compare", "PICTURE.png", "Also write a crop by Lanczos and by the model",
         .value = compare},
        RESUME_OPTION(job),
        {0},
    };
    const VerbSyntax syntax = {
        .usage = "INPUT OUTPUT [options]",
        .description = "Enlarges a video or a picture with a neural network. Audio, subtitles,\n"
                       "chapters and tags are copied. Interlaced video is deinterlaced.\n",
        .examples = "  vinfer upscale in.mp4 out.mp4\n"
                    "  vinfer upscale dvd.mkv out.mkv --size 1920x1080 -c:v libx265 -crf 20\n"
                    "  vinfer upscale photo.jpg large.png --scale 4 --compare before-after.png\n"
                    "  vinfer upscale anime.mkv out.mkv --model compact-x2.onnx\n",
        .options = options,
        .opaque = passes,
        .operands = {{"INPUT", &job->input.name}, {"OUTPUT", &job->output.name}},
        .job = job,
    };
    TRY(verb_parse(&syntax, argc, argv));
    if (passes->scale && passes->width)
        return USAGE("--scale and --size both set the size; give one of them");
    if (!passes->scale && !passes->width)
        passes->scale = 2;
    if (*compare && job->resume)
        return USAGE("--compare picks a frame from all of a run, so it cannot work in segments; "
                     "make the picture in a short run of its own, with -t");
    return STATUS_OK;
}

/* Left to itself, FFmpeg would dither a GIF to one fixed palette. */
static int add_palette(Job *job)
{
    const JobFile *output = &job->output;
    if (output->format ? strcmp(output->format, "gif") != 0 : !av_match_ext(output->name, "gif"))
        return STATUS_OK;
    return chain_parse(&job->chain, "split[frames][colours];"
                                    "[colours]palettegen=stats_mode=single[palette];"
                                    "[frames][palette]paletteuse=new=1");
}

static int marks_fields(const ChainEntry *entry)
{
    if (!strcmp(entry->name, "setparams"))
        return entry->arguments && strstr(entry->arguments, "field_mode");
    return av_match_name(entry->name, "setfield,idet,fieldmatch");
}

/* A chain of the user's that deals with the fields needs them as they came. */
static void place_deinterlacer(Job *job)
{
    static const char removers[] = "bwdif,yadif,w3fdif,estdif,nnedi,kerndeint,mcdeint,pullup,"
                                   "detelecine,separatefields,field,fieldhint";
    int has_labels = 0;
    job->deinterlace = 1;
    for (int i = 0; i < job->chain.count; i++) {
        const ChainEntry *entry = &job->chain.entries[i];
        job->deinterlace &= !av_match_name(entry->name, removers);
        has_labels |= entry->inputs || entry->outputs; /* such a graph cannot be cut */
        if (marks_fields(entry))
            job->deinterlace_at = has_labels ? job->chain.count : i + 1;
    }
}

static int describe(Job *job, Passes *passes, Comparison *comparison)
{
    place_deinterlacer(job);
    job->tune_encoder = job->literal_names = 1;
    if (passes->scale)
        snprintf(job->recipe, sizeof job->recipe, "upscale --scale %.9g", passes->scale);
    else
        snprintf(job->recipe, sizeof job->recipe, "upscale --size %dx%d", passes->width,
                 passes->height);
    if (!job->chain.scaler_flags &&
        !(job->chain.scaler_flags = av_strdup("bicubic+accurate_rnd+full_chroma_int")))
        return OUT_OF_MEMORY();
    if (comparison->name)
        TRY(chain_add_tap(&job->chain, comparison_see_source, comparison));
    TRY(passes_add(passes, &job->chain));
    if (comparison->name) {
        TRY(chain_add_tap(&job->chain, comparison_see_result, comparison));
        TRY(job_add_observer(job, comparison_observer(comparison)));
    }
    return add_palette(job);
}

int verb_upscale(int argc, char **argv)
{
    Job job;
    Passes passes = {0};
    Comparison comparison;
    const char *compare = NULL;
    job_init(&job);
    int status = parse(&job, &passes, &compare, argc, argv);
    comparison_init(&comparison, &job, compare, passes.model);
    if (status == STATUS_OK)
        status = describe(&job, &passes, &comparison);
    if (status == STATUS_OK)
        status = job_run(&job);
    comparison_free(&comparison);
    job_free(&job);
    return status;
}
