#include "verbs/help.h"

#include <float.h>
#include <libavcodec/avcodec.h>
#include <libavfilter/avfilter.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/opt.h>

#include "arguments/arguments.h"
#include "graph/check.h"
#include "verbs/verbs.h"

void help_print_usage(void)
{
    fprintf(stderr, "Usage: vinfer upscale INPUT OUTPUT\n"
                    "       vinfer [input options] -i INPUT [-vf CHAIN] [output options] OUTPUT\n"
                    "Run vinfer -h for more.\n");
}

static void print_general_help(void)
{
    printf("vinfer runs neural networks on video.\n\n"
           "Usage: vinfer VERB ...\n"
           "       vinfer [input options] -i INPUT [-vf CHAIN] [output options] OUTPUT\n"
           "       vinfer -i INPUT... -filter_complex GRAPH [-map ...] OUTPUT...\n\n"
           "Verbs (each has --help):\n");
    for (const Verb *verb = verbs; verb->name; verb++)
        printf("  %-22s %s\n", verb->name, verb->summary);
    printf("\nOptions, as in ffmpeg:\n");
    arguments_print_help();
    printf("Options of the demuxer, encoder and muxer work too, such as -crf and -movflags.\n\n"
           "Information:\n"
           "  -filters               List the filters\n"
           "  -h filter=NAME         List a filter's options (also encoder=, muxer=, demuxer=)\n"
           "  -version               Show the version\n\n"
           "Examples:\n"
           "  vinfer upscale in.mp4 out.mp4\n"
           "  vinfer -i in.mp4 -vf crop=640:360,dnn_processing=model=x2.onnx -crf 18 out.mp4\n");
}

static void print_limit(double limit)
{
    if (limit == INT_MAX || limit == INT_MIN)
        printf("INT_%s", limit > 0 ? "MAX" : "MIN");
    else if (limit == FLT_MAX || limit == -FLT_MAX)
        printf("%sFLT_MAX", limit > 0 ? "" : "-");
    else if (limit == (double)INT64_MAX)
        printf("I64_MAX");
    else
        printf("%.15g", limit);
}

static const char *default_of(const VinferOption *option)
{
    const char *value = option->default_value;
    if (option->type == VINFER_OPTION_BOOL)
        return value && av_match_name(value, "1,true") ? "true" : "false";
    for (const VinferNamedValue *named = option->values; !value && named && named->name; named++)
        if (!named->value)
            return named->name;
    return value ? value : "0";
}

static void print_option(const VinferOption *option, int of_filter)
{
    static const char *const types[] = {
        [VINFER_OPTION_INT] = "<int>",       [VINFER_OPTION_BOOL] = "<boolean>",
        [VINFER_OPTION_FLOAT] = "<float>",   [VINFER_OPTION_TRIPLE] = "<float>",
        [VINFER_OPTION_BYTES] = "<int64>",   [VINFER_OPTION_STRING] = "<string>",
        [VINFER_OPTION_BINARY] = "<binary>",
    };
    const int is_text =
        option->type == VINFER_OPTION_STRING || option->type == VINFER_OPTION_BINARY;
    char flags[16];
    snprintf(flags, sizeof flags, "..F%c......%c", of_filter ? 'V' : '.',
             option->deprecated ? 'P' : '.');
    printf("   %-17s %-12s %s %s", option->name, types[option->type], flags, option->help);

    double min = option->min, max = option->max;
    for (const VinferNamedValue *named = option->values; named && named->name; named++) {
        min = named == option->values ? named->value : FFMIN(min, named->value);
        max = named == option->values ? named->value : FFMAX(max, named->value);
    }
    if (!is_text && option->type != VINFER_OPTION_BOOL) {
        printf(" (from ");
        print_limit(min);
        printf(" to ");
        print_limit(max);
        printf(")");
    }
    if (!is_text)
        printf(" (default %s)", default_of(option));
    else if (option->default_value)
        printf(" (default \"%s\")", option->default_value);
    printf("\n");
    for (const VinferNamedValue *named = option->values; named && named->name; named++)
        printf("     %-15s %-12d %s %s\n", named->name, named->value, flags,
               named->help ? named->help : named->name);
}

static void print_vinfer_filter(const VinferFilterInfo *info)
{
    printf("Filter %s\n  %s\n    Inputs:\n       #0: default (video)\n"
           "    Outputs:\n       #0: default (video)\n",
           info->name, info->description);
    const VinferOptionGroup *group;
    for (int i = 0; (group = vinfer_option_group(info->name, i)); i++) {
        printf("%s AVOptions:\n", group->name);
        for (const VinferOption *option = group->options; option && option->name; option++)
            print_option(option, i == 0);
        printf("\n");
    }
}

static void log_to_stdout(av_unused void *context, av_unused int level, const char *format,
                          va_list arguments)
{
    vprintf(format, arguments);
}

static int print_class(const char *kind, const char *name, const char *description,
                       const AVClass *class)
{
    printf("%s %s\n  %s\n", kind, name, description ? description : "");
    if (class && class->option) {
        printf("%s AVOptions:\n", class->class_name);
        av_log_set_callback(log_to_stdout);
        av_opt_show2((void *)&class, NULL, -1, 0);
    }
    return STATUS_OK;
}

static int print_filter(const char *name)
{
    const VinferFilterInfo *info;
    for (int i = 0; (info = vinfer_filter_info(i)); i++) {
        if (!strcmp(info->name, name)) {
            print_vinfer_filter(info);
            return STATUS_OK;
        }
    }
    TRY(check_filter_name(name));
    const AVFilter *filter = avfilter_get_by_name(name);
    return print_class("Filter", name, filter->description, filter->priv_class);
}

static int print_topic(const char *topic)
{
    const char *name;
    const AVCodec *codec;
    const AVOutputFormat *muxer;
    const AVInputFormat *demuxer;
    if (av_strstart(topic, "filter=", &name))
        return print_filter(name);
    if (av_strstart(topic, "encoder=", &name) && (codec = avcodec_find_encoder_by_name(name)))
        return print_class("Encoder", name, codec->long_name, codec->priv_class);
    if (av_strstart(topic, "muxer=", &name) && (muxer = av_guess_format(name, NULL, NULL)))
        return print_class("Muxer", name, muxer->long_name, muxer->priv_class);
    if (av_strstart(topic, "demuxer=", &name) && (demuxer = av_find_input_format(name)))
        return print_class("Demuxer", name, demuxer->long_name, demuxer->priv_class);
    if (strchr(topic, '='))
        return USAGE("-h: there is no %s; ask for filter=, encoder=, muxer= or demuxer=, with a "
                     "name that ffmpeg lists",
                     topic);
    print_general_help();
    return STATUS_OK;
}

static char pad_letter(const AVFilter *filter, int output)
{
    const int dynamic = output ? AVFILTER_FLAG_DYNAMIC_OUTPUTS : AVFILTER_FLAG_DYNAMIC_INPUTS;
    const unsigned count = avfilter_filter_pad_count(filter, output);
    if (!count)
        return filter->flags & dynamic ? 'N' : '|';
    if (avfilter_pad_get_type(output ? filter->outputs : filter->inputs, 0) == AVMEDIA_TYPE_AUDIO)
        return 'A';
    return count > 1 ? 'N' : 'V';
}

static void print_filters(void)
{
    printf("Filters:\n  T. = Timeline support\n  .S = Slice threading\n"
           "  A = Audio input/output\n  V = Video input/output\n"
           "  N = Several inputs/outputs\n  | = Source or sink filter\n");
    const VinferFilterInfo *info;
    for (int i = 0; (info = vinfer_filter_info(i)); i++) {
        char timeline = '.';
        const VinferOption *option = vinfer_option_group(info->name, 0)->options;
        for (; option && option->name; option++)
            timeline = strcmp(option->name, "enable") ? timeline : 'T';
        printf(" %c. %-17s V->V       %s\n", timeline, info->name, info->description);
    }
    void *cursor = NULL;
    for (const AVFilter *filter; (filter = av_filter_iterate(&cursor));)
        if (!is_vinfer_filter(filter->name))
            printf(" %c%c %-17s %c->%c       %s\n",
                   filter->flags & AVFILTER_FLAG_SUPPORT_TIMELINE ? 'T' : '.',
                   filter->flags & AVFILTER_FLAG_SLICE_THREADS ? 'S' : '.', filter->name,
                   pad_letter(filter, 0), pad_letter(filter, 1),
                   filter->description ? filter->description : "");
}

int help_answer(int argc, char **argv, int *status)
{
    *status = STATUS_OK;
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        const char *word = argv[i];
        if (!strcmp(word, "-h") || !strcmp(word, "-help") || !strcmp(word, "--help"))
            *status = print_topic(i + 1 < argc ? argv[i + 1] : "");
        else if (!strcmp(word, "-filters"))
            print_filters();
        else if (!strcmp(word, "-version") || !strcmp(word, "--version"))
            printf("vinfer version %s\nFFmpeg %s\n", vinfer_version(), av_version_info());
        else
            continue;
        return 1;
    }
    return 0;
}
