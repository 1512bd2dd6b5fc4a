/* vinfer upscale: sr, repeated and resampled to a size, with an encoder set to keep the gain. */
#include "verbs/upscale/improve.h"

int verb_upscale(int argc, char **argv)
{
    Improvement request = {0};
    const VerbOption options[] = {
        {"scale", "N", "How many times larger: 2 (the default), 3, 4, 1.5, ...",
         .value = &request.scale},
        {"model", "FILE", "standard (the default), fast, best, or a model file",
         .value = &request.passes.model},
        {"fields", NULL, "Make a frame of every field of interlaced video",
         .flag = &request.job.deinterlacing.keeps_fields},
        IMPROVE_OPTIONS(&request),
        {0},
    };
    const VerbSyntax syntax = {
        .description = "Enlarges a video or a picture with a neural network. Audio, subtitles,\n"
                       "chapters and tags are copied. Interlaced video is deinterlaced.\n",
        .examples = "  vinfer upscale in.mp4 out.mp4\n"
                    "  vinfer upscale dvd.mkv out.mkv --size 1080p -c:v libx265 -crf 20\n"
                    "  vinfer upscale photo.jpg large.png --scale 4 --compare before-after.png\n"
                    "  vinfer upscale anime.mkv out.mkv --model compact-x2.onnx\n",
        .options = options,
    };
    job_init(&request.job);
    const int status = improve(&request, syntax, "2", argc, argv);
    job_free(&request.job);
    return status;
}
