#include "verbs/video.h"

#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <string.h>

#include "base/message.h"

/* Left to itself, FFmpeg would dither a GIF to one fixed palette. */
int video_job_end(Job *job)
{
    const FileOptions *output = &job->outputs[0].file;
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
    job->deinterlacing.is_on = 1;
    for (int i = 0; i < job->chain.count; i++) {
        const ChainEntry *entry = &job->chain.entries[i];
        job->deinterlacing.is_on &= !av_match_name(entry->name, removers);
        has_labels |= entry->inputs || entry->outputs; /* such a graph cannot be cut */
        if (marks_fields(entry))
            job->deinterlacing.at = has_labels ? job->chain.count : i + 1;
    }
}

int video_job_begin(Job *job)
{
    place_deinterlacer(job);
    job->outputs[0].tune_encoder = job->outputs[0].literal_names = 1;
    if (!job->chain.scaler_flags &&
        !(job->chain.scaler_flags = av_strdup("bicubic+accurate_rnd+full_chroma_int")))
        return OUT_OF_MEMORY();
    return STATUS_OK;
}

const AVOutputFormat *video_job_container(const Job *job)
{
    const FileOptions *output = &job->outputs[0].file;
    return av_guess_format(output->format, output->format ? NULL : output->name, NULL);
}
