#include "verbs/video.h"

#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <string.h>

#include "message.h"

/* Left to itself, FFmpeg would dither a GIF to one fixed palette. */
int video_job_end(Job *job)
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

int video_job_begin(Job *job)
{
    place_deinterlacer(job);
    job->tune_encoder = job->literal_names = 1;
    if (!job->chain.scaler_flags &&
        !(job->chain.scaler_flags = av_strdup("bicubic+accurate_rnd+full_chroma_int")))
        return OUT_OF_MEMORY();
    return STATUS_OK;
}

const AVOutputFormat *video_job_container(const Job *job)
{
    const JobFile *output = &job->output;
    return av_guess_format(output->format, output->format ? NULL : output->name, NULL);
}

int filter_options_take(void *opaque, const char *value)
{
    FilterOptions *options = opaque;
    if (!strchr(value, '='))
        return USAGE("--option: '%s' has no '='; write KEY=VALUE", value);
    if (options->count == MAX_FILTER_OPTIONS)
        return USAGE("--option can be given %d times", MAX_FILTER_OPTIONS);
    options->items[options->count++] = value;
    return STATUS_OK;
}

int filter_options_set(const FilterOptions *options, const char *keys, Chain *chain)
{
    int status = STATUS_OK;
    for (int i = 0; status == STATUS_OK && i < options->count; i++) {
        const char *option = options->items[i], *equals = strchr(option, '=');
        char *key = av_strndup(option, equals - option);
        if (!key)
            return OUT_OF_MEMORY();
        if (!keys || av_match_name(key, keys))
            status = chain_set(chain, key, equals + 1);
        av_free(key);
    }
    return status;
}
