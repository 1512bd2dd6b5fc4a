/* vinfer plan, segment and join: the steps of a job in segments, for any scheduler to call. Each
 * takes the job's whole command line, so a folder holds no path and no command to run. */
#include <libavutil/avstring.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

#include "arguments/arguments.h"
#include "segments/manifest.h"
#include "verbs/verbs.h"

static const char examples[] =
    "  job=(upscale film.mkv large.mkv)\n"
    "  vinfer plan \"${job[@]}\" | parallel -q vinfer segment {} \"${job[@]}\"\n"
    "  vinfer join \"${job[@]}\"\n";

static const VerbOption options[] = {
    {"die-with-parent", NULL, "End when the process that started this one does", .flag = NULL},
    {0},
};

static int take_word(Words *words, const char *word)
{
    return words->next < words->end && !strcmp(*words->next, word) && next_word(words);
}

static int run_step(JobStepKind kind, const VerbSyntax *syntax, int argc, char **argv)
{
    Words words = words_of(argc, argv);
    if (argc > 1 && is_help(argv[1])) {
        verb_print_help(syntax, argv[0]);
        return STATUS_OK;
    }
    if (take_word(&words, "--die-with-parent"))
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    int64_t segment = 0;
    if (kind == STEP_SEGMENT && words.next < words.end)
        TRY(parse_integer("segment", next_word(&words), 0, MAX_SEGMENTS - 1, &segment));
    take_word(&words, "--");
    take_word(&words, "vinfer");
    const char *first = words.next < words.end ? *words.next : "";
    if (*first != '-' && !av_match_name(first, "restore,interpolate,matte,upscale,detect"))
        return USAGE("the form is: vinfer %s %s, where COMMAND is restore, interpolate, matte, "
                     "upscale, detect or the FFmpeg form, with its arguments",
                     argv[0], syntax->usage);
    job_preset_step((JobStep){kind, (int)segment});
    return run_command((int)(words.end - words.next) + 1, words.next - 1);
}

int verb_plan(int argc, char **argv)
{
    static const VerbSyntax syntax = {
        .usage = "[options] COMMAND...",
        .description = "Cuts a job into segments, as --resume does, unless that has been done.\n"
                       "Prints the number of each segment that is missing. COMMAND is what would\n"
                       "follow vinfer: a verb that takes --resume, or the FFmpeg form.\n",
        .examples = examples,
        .options = options,
    };
    return run_step(STEP_PLAN, &syntax, argc, argv);
}

int verb_segment(int argc, char **argv)
{
    static const VerbSyntax syntax = {
        .usage = "[options] NUMBER COMMAND...",
        .description = "Computes one segment of a planned job, unless it is finished. Any number\n"
                       "can run at once, on machines that share the files.\n",
        .examples = examples,
        .options = options,
    };
    return run_step(STEP_SEGMENT, &syntax, argc, argv);
}

int verb_join(int argc, char **argv)
{
    static const VerbSyntax syntax = {
        .usage = "[options] COMMAND...",
        .description = "Joins the finished segments of a job with the input's other streams, and\n"
                       "removes their folder.\n",
        .examples = examples,
        .options = options,
    };
    return run_step(STEP_JOIN, &syntax, argc, argv);
}
