#include "verbs/upscale/passes.h"

#include <libavutil/avstring.h>
#include <string.h>
#include <sys/stat.h>

#include "base/message.h"
#include "media/picture_plan.h"

/* What is left below this factor goes to Lanczos: a pass would cost four times the last. */
#define WORTH_A_PASS 1.2
/* The same after restore has enlarged. Damaged footage has no detail that fine. */
#define WORTH_A_PASS_AFTER_RESTORING 1.7

static int measure_pass(void *opaque, const AVFrame *frame, Chain *insert);

/* The options of restore that say how to compute, and so suit sr too. */
static const char for_any_filter[] = "dnn_backend,device,device_id,threads,precision,isa,memory,"
                                     "nireq,async,batch_size,cache_dir,matrix_units,amount";

/* A model that shaves a border gets one to shave, unless the user has seen to that. */
static int keeps_border(const Job *job)
{
    for (int i = 0; i < job->chain.count; i++)
        if (av_match_name(job->chain.entries[i].name, "pad"))
            return 0;
    return !job->finishes_old_folder;
}

/* A `factor` of 0 leaves it to the filter. */
static int add_filter(const Passes *passes, int restores, int factor, Chain *chain)
{
    TRY(chain_add(chain, restores ? "restore" : "sr"));
    if (passes->model)
        TRY(chain_set(chain, "model", passes->model));
    if (factor)
        TRY(chain_set(chain, "scale_factor", (char[]){(char)('0' + factor), 0}));
    if (keeps_border(passes->job))
        TRY(chain_set(chain, "border", "keep"));
    if (passes->amount)
        TRY(chain_set(chain, "amount", passes->amount));
    return filter_options_set(&passes->options,
                              restores == passes->restores ? NULL : for_any_filter, chain);
}

static int add_pass(Passes *passes, int restores, int factor, Chain *chain)
{
    TRY(add_filter(passes, restores, factor, chain));
    Pass *pass = &passes->list[passes->count++];
    pass->passes = passes;
    return chain_add_tap(chain, measure_pass, pass);
}

static int is_file(const char *name)
{
    struct stat file;
    return !stat(name, &file) && !S_ISDIR(file.st_mode);
}

/* Whether the model is a built-in one, which comes in several factors, and none was asked for. */
static int chooses_factor(const Passes *passes)
{
    for (int i = 0; i < passes->options.count; i++)
        if (av_strstart(passes->options.items[i], "scale_factor=", NULL) ||
            av_strstart(passes->options.items[i], "model=", NULL))
            return 0;
    const char *model = passes->model ? passes->model : "standard";
    const int is_built_in = !strcmp(model, "standard") || !strcmp(model, "fast") ||
                            (!strcmp(model, "best") && !is_file(model));
    return is_built_in && !passes->job->finishes_old_folder;
}

/* For a picture that is `shortfall` times too small; 0 for the filter's own. */
static int choose_factor(const Passes *passes, int restores, double shortfall)
{
    if (!chooses_factor(passes))
        return 0;
    if (restores)
        return shortfall > WORTH_A_PASS ? 2 : 0;
    /* Three times costs little more than twice, and a quarter of what a second pass would. */
    return shortfall > 2 * WORTH_A_PASS && shortfall <= 3 * WORTH_A_PASS ? 3 : 0;
}

static double shortfall_of(const Passes *passes, const AVFrame *frame)
{
    return FFMAX((double)passes->goal.width / frame->width,
                 (double)passes->goal.height / frame->height);
}

static int measure_pass(void *opaque, const AVFrame *frame, Chain *insert)
{
    Pass *pass = opaque;
    Passes *passes = pass->passes;
    if (pass->was_measured)
        return STATUS_OK;
    pass->was_measured = 1;
    const double enough = passes->restores ? WORTH_A_PASS_AFTER_RESTORING : WORTH_A_PASS;
    const int is_small =
        frame->width * enough < passes->goal.width || frame->height * enough < passes->goal.height;
    if (is_small && passes->count < MAX_PASSES)
        return add_pass(passes, 0, choose_factor(passes, 0, shortfall_of(passes, frame)), insert);
    return target_add_filters(&passes->target, &passes->goal, frame,
                              passes->job->outputs[0].pictures->keeps_sizes, insert);
}

static int measure_source(void *opaque, const AVFrame *frame, Chain *insert)
{
    Passes *passes = opaque;
    if (passes->has_goal)
        return STATUS_OK;
    passes->has_goal = 1;
    TRY(target_goal(&passes->target, frame, &passes->goal));
    TRY(check_result_size(passes->job->outputs, passes->goal.width, passes->goal.height));
    if (passes->target.kind == TARGET_SCALE)
        return STATUS_OK;
    const int factor = choose_factor(passes, passes->restores, shortfall_of(passes, frame));
    insert->replaces_next = factor != passes->first_factor;
    return insert->replaces_next ? add_filter(passes, passes->restores, factor, insert) : STATUS_OK;
}

int passes_add(Passes *passes, Job *job)
{
    passes->job = job;
    /* For a size, this is a guess, which the first frame may correct. */
    const double shortfall = passes->target.kind == TARGET_SCALE ? passes->target.scale : 2;
    passes->first_factor = choose_factor(passes, passes->restores, shortfall);
    TRY(chain_add_tap(&job->chain, measure_source, passes));
    return add_pass(passes, passes->restores, passes->first_factor, &job->chain);
}
