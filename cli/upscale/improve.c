#include "upscale/improve.h"

#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/mem.h>
#include <string.h>

#include "upscale/compare.h"

int improve_take_option(void *improvement, const char *value)
{
    Passes *passes = &((Improvement *)improvement)->passes;
    if (!strchr(value, '='))
        return USAGE("--option: '%s' has no '='; write KEY=VALUE", value);
    if (passes->option_count == MAX_MODEL_OPTIONS)
        return USAGE("--option can be given %d times", MAX_MODEL_OPTIONS);
    passes->options[passes->option_count++] = value;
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
    char target[40];
    target_print(&passes->target, target, sizeof target);
    snprintf(job->recipe, sizeof job->recipe, "%s %s%s", passes->restores ? "restore" : "upscale",
             target, job->keeps_fields && !passes->restores ? " --fields" : "");
    if (!job->chain.scaler_flags &&
        !(job->chain.scaler_flags = av_strdup("bicubic+accurate_rnd+full_chroma_int")))
        return OUT_OF_MEMORY();
    if (comparison->name)
        TRY(chain_add_tap(&job->chain, comparison_see_source, comparison));
    TRY(passes_add(passes, job));
    if (comparison->name) {
        TRY(chain_add_tap(&job->chain, comparison_see_result, comparison));
        TRY(job_add_observer(job, comparison_observer(comparison)));
    }
    return add_palette(job);
}

int improve(Improvement *improvement, VerbSyntax syntax, const char *scale, int argc, char **argv)
{
    Job *job = syntax.job = &improvement->job;
    Passes *passes = &improvement->passes;
    syntax.usage = "INPUT OUTPUT [options]";
    syntax.opaque = improvement;
    syntax.operands[0].name = "INPUT";
    syntax.operands[0].value = &job->input.name;
    syntax.operands[1].name = "OUTPUT";
    syntax.operands[1].value = &job->output.name;
    TRY(verb_parse(&syntax, argc, argv));
    TRY(target_parse(&passes->target, improvement->size,
                     improvement->size || improvement->scale ? improvement->scale : scale,
                     improvement->pads, !job->finishes_old_folder));
    if (improvement->compare && job->resume)
        return USAGE("--compare picks a frame from all of a run, so it cannot work in segments; "
                     "make the picture in a short run of its own, with -t");
    if (improvement->compare && improvement->pads)
        return USAGE("--compare sets the source beside the result, which --pad would move; make "
                     "the picture in a short run without --pad");

    Comparison comparison;
    comparison_init(&comparison, job, improvement->compare,
                    passes->restores ? "restore" : passes->model);
    int status = describe(job, passes, &comparison);
    if (status == STATUS_OK)
        status = job_run(job);
    comparison_free(&comparison);
    return status;
}
