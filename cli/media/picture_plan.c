#include "media/picture_plan.h"

#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <unistd.h>

#include "base/message.h"
#include "files/kinds.h"
#include "files/names.h"
#include "media/settings.h"

static const StreamPlace the_video = {AVMEDIA_TYPE_VIDEO, 0, 0};

static int has_setting(const FileOptions *file, const char *names)
{
    return settings_has(&file->settings, names, &the_video);
}

static int has_only_settings(const FileOptions *file, const char *names)
{
    for (int i = 0; i < file->settings.count; i++)
        if (!av_match_name(file->settings.items[i].name, names))
            return 0;
    return 1;
}

int is_one_still(const PicturePlan *plan)
{
    return plan->input && plan->facts.frames <= 1 && plan->facts.pages <= 1 &&
           !plan->facts.has_track;
}

static const AVOutputFormat *container_named(const char *name)
{
    return av_guess_format(name, NULL, NULL);
}

static int plan_output(PicturePlan *plan, const InputConfig *input, const OutputConfig *config)
{
    const FileOptions *output = &config->file;
    const int is_literal = config->is_in_folder || (config->literal_names && is_one_still(plan));
    const int is_of_pictures = plan->input || kind_of_file(input->file.name) == FILE_PICTURE;
    const int updates = has_setting(output, "update");
    plan->is_numbered = !is_literal && !updates &&
                        (av_filename_number_test(output->name) || has_setting(output, "strftime"));
    if (output->format && strcmp(output->format, "image2") != 0)
        return STATUS_OK;

    const PictureFormat *named = picture_format_named(output->name);
    /* FFmpeg's AVIF has no alpha and no notes, but it has sound, and all of libaom's options. */
    if (named == &heif_format ||
        (named == &avif_format && named->write && is_of_pictures &&
         has_only_settings(output, "crf,cpu-used,loop,map,metadata,sws_flags")))
        plan->library = named;
    if (plan->library && !named->write)
        return fail_without_library(named, "write", output->name);
    plan->joins_frames = named && named->finish && is_of_pictures && !plan->is_numbered &&
                         !updates && (plan->library || named == &tiff_format);

    const int is_one_file = !output->format && !plan->is_numbered && !updates;
    if (plan->library || named == &jpeg_format)
        plan->container = container_named("image2");
    else if (named == &png_format && is_one_file && plan->facts.frames > 1 &&
             config->max_frames > 1 && !has_setting(output, "c"))
        plan->container = container_named("apng");
    else if (is_literal && !output->format && strrchr(output->name, '.'))
        plan->container = av_guess_format(NULL, strrchr(output->name, '.'), NULL);
    return STATUS_OK;
}

static const char *container_name(const PicturePlan *plan, const FileOptions *output)
{
    const AVOutputFormat *container =
        plan->container
            ? plan->container
            : av_guess_format(output->format, output->format ? NULL : output->name, NULL);
    return container ? container->name : "";
}

static void plan_input(PicturePlan *plan, const InputConfig *input, const OutputConfig *config,
                       const char *container)
{
    const PictureFacts *facts = &plan->facts;
    const int is_picture_file = !strcmp(container, "image2");
    const int takes_pages = !config->file.name || (is_picture_file && plan->is_numbered) ||
                            (plan->joins_frames && !plan->library);
    plan->page_limit = takes_pages && !plan->is_sequence ? INT_MAX : 1;

    const int is_video =
        config->file.name && !av_match_name(container, "image2,image2pipe,webp,avif");
    plan->takes_frames = !is_picture_file || plan->is_numbered || plan->joins_frames;
    if (input->file.format || has_setting(&input->file, "loop") || config->finishes_old_folder)
        return;
    /* libavif reads an animation better than FFmpeg does, but not its sound. */
    if (facts->has_track)
        plan->takes_movie = plan->input == &avif_format
                                ? is_video && !av_match_name(container, "gif,apng")
                                : plan->takes_frames || !facts->pages;
    else
        plan->takes_movie = facts->movie_at && is_video;
}

static int writes_webp_loop(OutputConfig *config, const char *container)
{
    const AVCodec *usual = avcodec_find_encoder(AV_CODEC_ID_WEBP);
    if (strcmp(container, "webp") != 0 || !webp_format.write || !usual)
        return 0;
    const char *asked = settings_find(&config->file.settings, "c", &the_video);
    return !strcmp(asked && strcmp(asked, "webp") != 0 ? asked : usual->name, "libwebp_anim");
}

int plan_pictures(PicturePlan *plan, const InputConfig *input, OutputConfig *config)
{
    static const InputConfig no_file = {.file.name = "-"};
    input = input ? input : &no_file;
    const char *path = local_path(input->file.name);
    *plan = (PicturePlan){.plays = -1};
    if (path && (!input->file.format || !strcmp(input->file.format, "image2")))
        picture_survey(path, &plan->input, &plan->facts);
    /* An old job read such a file with FFmpeg, which may give another picture. */
    if (config->finishes_old_folder)
        plan->input = NULL;
    if (plan->facts.frames > 1)
        plan->plays = plan->facts.plays;
    plan->is_sequence =
        path && access(path, F_OK) != 0 &&
        (av_filename_number_test(path) || has_setting(&input->file, "pattern_type"));

    if (config->file.name)
        TRY(plan_output(plan, input, config));
    const char *container = config->file.name ? container_name(plan, &config->file) : "";
    plan_input(plan, input, config, container);
    plan->writes_loop = writes_webp_loop(config, container);

    const int writes_pictures = !strcmp(container, "image2") &&
                                (plan->is_numbered || (plan->joins_frames && !plan->library));
    plan->keeps_sizes =
        writes_pictures && (plan->facts.pages > 1 || (config->literal_names && plan->is_sequence));
    return plan->takes_movie
               ? STATUS_OK
               : check_picture_size(input->file.name, plan->facts.width, plan->facts.height);
}

int check_result_size(const OutputConfig *config, int width, int height)
{
    static const struct {
        const char *name, *extensions;
        int longest;
    } limits[] = {
        {"WebP", "webp", 16383},    {"HEIC", "heic,heif,hif", 16384},
        {"AVIF", "avif", 32768},    {"JPEG", "jpg,jpeg,jpe,jfif,mjpeg", 65500},
        {"GIF", "gif", UINT16_MAX}, {"Targa", "tga", UINT16_MAX},
    };
    const FileOptions *output = &config->file;
    for (int i = 0; output->name && i < COUNT(limits); i++) {
        const int is_meant = output->format && strcmp(output->format, "image2") != 0
                                 ? av_match_name(output->format, limits[i].extensions)
                                 : av_match_ext(output->name, limits[i].extensions);
        if (is_meant && FFMAX(width, height) > limits[i].longest)
            return FAIL(
                "%s would have %dx%d pixels, and a side of a %s picture can have %d; ask for "
                "a smaller size, or write PNG or TIFF",
                output->name, width, height, limits[i].name, limits[i].longest);
    }
    return STATUS_OK;
}
