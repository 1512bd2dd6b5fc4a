/* vinfer restore: the restore filter, with all that upscale does to deliver its result. */
#include "verbs/upscale/improve.h"

static int take_amount(void *request, const char *value)
{
    double amount;
    ((Improvement *)request)->passes.amount = value;
    return parse_number("--amount", value, 0, 1, &amount);
}

int verb_restore(int argc, char **argv)
{
    Improvement request = {.passes.restores = 1};
    const VerbOption options[] = {
        {"amount", "X", "From 0, which changes nothing, to 1 (the default)", .take = take_amount},
        {"scale", "N", "Also make it this many times larger: 2, 3, 1.5, ...",
         .value = &request.scale},
        IMPROVE_OPTIONS(&request),
        {0},
    };
    const VerbSyntax syntax = {
        .description =
            "Takes noise and compression damage out of a video or a picture. Audio, subtitles,\n"
            "chapters and tags are copied. Interlaced video gets a frame for every field.\n",
        .examples = "  vinfer restore in.mp4 out.mp4\n"
                    "  vinfer restore dvd.vob out.mp4 --size 1080p --resume\n"
                    "  vinfer restore film.mkv out.mkv --amount 0.7\n"
                    "  vinfer restore old.jpg new.png --scale 2 --compare before-after.png\n",
        .options = options,
    };
    job_init(&request.job);
    request.job.deinterlacing.keeps_fields = 1;
    const int status = improve(&request, syntax, "1", argc, argv);
    job_free(&request.job);
    return status;
}
