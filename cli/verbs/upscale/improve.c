#include "verbs/upscale/improve.h"

#include <stdio.h>

#include "files/kinds.h"
#include "verbs/side_by_side.h"
#include "verbs/upscale/compare.h"

int improve_take_option(void *improvement, const char *value)
{
    return filter_options_take(&((Improvement *)improvement)->passes.options, value);
}

static int describe(Job *job, Passes *passes, Comparison *comparison, SideBySide *video)
{
    TRY(video_job_begin(job));
    char target[40];
    target_print(&passes->target, target, sizeof target);
    snprintf(job->recipe, sizeof job->recipe, "%s %s%s", passes->restores ? "restore" : "upscale",
             target, job->deinterlacing.keeps_fields && !passes->restores ? " --fields" : "");
    if (comparison->name)
        TRY(chain_add_tap(&job->chain, comparison_see_source, comparison));
    TRY(side_by_side_begin(video, job));
    TRY(passes_add(passes, job));
    TRY(side_by_side_end(video));
    if (comparison->name) {
        TRY(chain_add_tap(&job->chain, comparison_see_result, comparison));
        TRY(job_add_observer(job, comparison_observer(comparison)));
    }
    return video_job_end(job);
}

int improve(Improvement *improvement, VerbSyntax syntax, const char *scale, int argc, char **argv)
{
    Job *job = syntax.job = &improvement->job;
    Passes *passes = &improvement->passes;
    syntax.usage = "INPUT OUTPUT [options]";
    syntax.opaque = improvement;
    syntax.operands[0].name = "INPUT";
    syntax.operands[0].value = &job->inputs[0].file.name;
    syntax.operands[1].name = "OUTPUT";
    syntax.operands[1].value = &job->outputs[0].file.name;
    TRY(verb_parse(&syntax, argc, argv));
    TRY(target_parse(&passes->target, improvement->size,
                     improvement->size || improvement->scale ? improvement->scale : scale,
                     improvement->pads, !job->finishes_old_folder));
    SideBySide video = {.keeps_shape = improvement->pads};
    if (improvement->compare && kind_of_file(improvement->compare) == FILE_VIDEO)
        FFSWAP(const char *, video.name, improvement->compare);
    if (improvement->compare && job->resume)
        return USAGE("--compare picks a frame from all of a run, so it cannot work in segments; "
                     "make the picture in a short run of its own, with -t");
    if (improvement->compare && improvement->pads)
        return USAGE("--compare sets the source beside the result, which --pad would move; make "
                     "the picture in a short run without --pad");

    Comparison comparison;
    comparison_init(&comparison, job, improvement->compare,
                    passes->restores ? "restore" : passes->model);
    int status = describe(job, passes, &comparison, &video);
    if (status == STATUS_OK)
        status = job_run(job);
    side_by_side_free(&video);
    comparison_free(&comparison);
    return status;
}
