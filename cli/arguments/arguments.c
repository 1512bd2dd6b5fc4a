#include "arguments/arguments.h"

#include <libavutil/avstring.h>
#include <libavutil/parseutils.h>
#include <libavutil/pixdesc.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/message.h"
#include "base/nearest.h"
#include "base/values.h"
#include "media/hardware/devices.h"
#include "media/settings.h"

/* Raw video in NUT would be faster, but loses the field order and the colour and HDR tags. */
#define PIPE " -c:v ffv1 -c:a copy -f matroska - | "
#define PIPE_OUT "vinfer -i INPUT -vf CHAIN" PIPE "ffmpeg -i - "
#define PIPE_IN PIPE "vinfer -i - -vf CHAIN OUTPUT"

/* An option as it was given. */
typedef struct Given {
    Job *job;
    FileOptions *file;
    Words *words;
    const char *word;    /* "-c:v" */
    const char *name;    /* "c" */
    const char *streams; /* "v" */
    const char *value;
} Given;

typedef struct Option {
    const char *name;
    const char *value_name; /* NULL for a flag */
    const char *help;       /* NULL keeps a synonym or a rare option out of -h */
    int (*take)(const struct Option *option, const Given *given);
    size_t field;        /* offset in the Job; for take_time and take_drop, in the FileOptions */
    int flag_value;      /* for take_flag */
    const char *setting; /* for take_setting: the name and streams that it stands for */
    int output_only, input_only;
} Option;

static void *job_field(const Option *option, const Given *given)
{
    return (char *)given->job + option->field;
}

static int take_flag(const Option *option, const Given *given)
{
    *(int *)job_field(option, given) = option->flag_value;
    return STATUS_OK;
}

static int take_string(const Option *option, const Given *given)
{
    *(const char **)job_field(option, given) = given->value;
    return STATUS_OK;
}

/* -map_metadata and -map_chapters: with one input, the choice is all or nothing. */
static int take_source(const Option *option, const Given *given)
{
    int64_t input;
    TRY(parse_integer(given->word, given->value, -1, 0, &input));
    *(int *)job_field(option, given) = input < 0;
    return STATUS_OK;
}

static int take_drop(const Option *option, const Given *given)
{
    *(int *)((char *)given->file + option->field) = 1;
    return STATUS_OK;
}

static int take_time(const Option *option, const Given *given)
{
    int64_t *time = (int64_t *)((char *)given->file + option->field);
    if (av_parse_time(time, given->value, 1) < 0 || *time < 0 || *time > INT64_MAX / 8)
        return USAGE("%s: '%s' is not a time; write it as 90.5 or 00:01:30.5", given->word,
                     given->value);
    return STATUS_OK;
}

static int take_setting(const Option *option, const Given *given)
{
    const char *name = option->setting ? option->setting : option->name;
    const char *colon = strchr(name, ':');
    return settings_add(&given->file->settings, name, colon ? colon + 1 : given->streams,
                        given->value);
}

static int take_input(av_unused const Option *option, const Given *given)
{
    if (given->job->inputs[0].file.name)
        return USAGE("vinfer takes one input, and '%s' is a second. Let ffmpeg combine them:\n"
                     "  ffmpeg -i FIRST -i SECOND ..." PIPE_IN,
                     given->value);
    given->job->inputs[0].file.name = given->value;
    given->words->before_input = 0;
    return STATUS_OK;
}

static int take_format(av_unused const Option *option, const Given *given)
{
    given->file->format = given->value;
    return STATUS_OK;
}

static int take_filter(const Option *option, const Given *given)
{
    if (*given->streams == 'a')
        return take_setting(option, given);
    if (given->job->chain.count)
        warning("only the last -vf counts; join filters with commas to use them all");
    chain_free(&given->job->chain);
    return chain_parse(&given->job->chain, given->value);
}

static int take_frames(av_unused const Option *option, const Given *given)
{
    if (*given->streams && !strchr("vV0", *given->streams))
        return USAGE("%s: only video frames can be counted; use -t", given->word);
    return parse_integer(given->word, given->value, 0, INT64_MAX,
                         &given->job->outputs[0].max_frames);
}

static int take_rate(av_unused const Option *option, const Given *given)
{
    if (av_parse_video_rate(&given->file->rate, given->value) < 0)
        return USAGE("%s: '%s' is not a frame rate; write it as 25, 29.97 or 30000/1001",
                     given->word, given->value);
    return STATUS_OK;
}

static int take_size(av_unused const Option *option, const Given *given)
{
    return parse_size(given->word, given->value, &given->file->width, &given->file->height);
}

static int take_pixel_format(av_unused const Option *option, const Given *given)
{
    given->file->pixel_format = av_get_pix_fmt(given->value);
    if (given->file->pixel_format != AV_PIX_FMT_NONE)
        return STATUS_OK;
    NearestWord nearest = {.wanted = given->value};
    for (const AVPixFmtDescriptor *format = NULL; (format = av_pix_fmt_desc_next(format));)
        nearest_offer(&nearest, format->name);
    return USAGE("%s: there is no pixel format '%s'%s", given->word, given->value,
                 nearest_hint(&nearest, "", "; `ffmpeg -pix_fmts` lists them"));
}

static int take_fps_mode(av_unused const Option *option, const Given *given)
{
    static const char *const names[] = {
        [FPS_AUTO] = "auto,-1",
        [FPS_PASSTHROUGH] = "passthrough,0",
        [FPS_CONSTANT] = "cfr,1",
        [FPS_VARIABLE] = "vfr,2",
    };
    for (int mode = 0; mode < COUNT(names); mode++) {
        if (av_match_list(given->value, names[mode], ',') > 0) {
            given->job->outputs[0].fps_mode = mode;
            return STATUS_OK;
        }
    }
    return USAGE("%s: '%s' is not one of auto, passthrough, cfr and vfr", given->word,
                 given->value);
}

static int take_threads(const Option *option, const Given *given)
{
    int64_t threads = 0;
    if (strcmp(given->value, "auto") != 0)
        TRY(parse_integer(given->word, given->value, 0, 1024, &threads));
    if (!*given->streams)
        given->job->threads = (int)threads;
    return threads ? take_setting(option, given) : STATUS_OK;
}

static int take_segment_length(av_unused const Option *option, const Given *given)
{
    double seconds;
    TRY(parse_number(given->word, given->value, 0.001, 1e6, &seconds));
    given->job->segment_length = llrint(seconds * AV_TIME_BASE);
    return STATUS_OK;
}

static int take_report_period(av_unused const Option *option, const Given *given)
{
    return parse_number(given->word, given->value, 0.01, 1e6, &given->job->report_period);
}

static InputConfig *input_of(const Given *given)
{
    return (InputConfig *)given->file; /* its first member */
}

static int take_loops(av_unused const Option *option, const Given *given)
{
    return parse_integer(given->word, given->value, -1, INT_MAX, &input_of(given)->loops);
}

static int take_read_rate(av_unused const Option *option, const Given *given)
{
    return parse_number(given->word, given->value ? given->value : "1", 0, 1e6,
                        &input_of(given)->read_rate);
}

/* For a span of which 0 means that it was not given, so that "0" becomes -1. */
static int take_input_span(const Option *option, const Given *given)
{
    double seconds;
    TRY(parse_number(given->word, given->value, 0, 1e6, &seconds));
    const int64_t span = llrint(seconds * AV_TIME_BASE);
    *(int64_t *)((char *)input_of(given) + option->field) = span ? span : -1;
    return STATUS_OK;
}

/* With a value, it is the option of that name that Matroska's muxer and DASH's demuxer have. */
static int take_live(const Option *option, const Given *given)
{
    Words *words = given->words;
    if (words->next < words->end && av_match_name(*words->next, "0,1,true,false"))
        return settings_add(&given->file->settings, option->name, given->streams, next_word(words));
    given->job->live = 1;
    return STATUS_OK;
}

static int take_live_delay(av_unused const Option *option, const Given *given)
{
    double seconds;
    TRY(parse_number(given->word, given->value, 0, 1e6, &seconds));
    given->job->live = 1;
    given->job->live_delay = FFMAX(llrint(seconds * AV_TIME_BASE), 1);
    return STATUS_OK;
}

static int take_device(av_unused const Option *option, const Given *given)
{
    return hardware_add_device(given->value);
}

static int take_filter_device(av_unused const Option *option, const Given *given)
{
    return hardware_choose_for_filters(given->value);
}

/* -vaapi_device and -qsv_device, whose `setting` is the start of a value of -init_hw_device. */
static int take_device_path(const Option *option, const Given *given)
{
    char *description = av_asprintf("%s%s", option->setting, given->value);
    const int status = description ? hardware_add_device(description) : OUT_OF_MEMORY();
    av_free(description);
    return status;
}

static int take_log_level(av_unused const Option *option, const Given *given)
{
    return message_set_level(given->value);
}

static int ignore(av_unused const Option *option, av_unused const Given *given)
{
    return STATUS_OK;
}

static int refuse_graph(av_unused const Option *option, const Given *given)
{
    return USAGE("%s is not supported. Give a chain to -vf, and leave the rest to ffmpeg:\n"
                 "  " PIPE_OUT "-filter_complex GRAPH OUTPUT",
                 given->word);
}

#define FLAG(member, value) take_flag, .field = offsetof(Job, member), .flag_value = (value)
#define IN_JOB(take, member) take, .field = offsetof(Job, member)
#define IN_FILE(take, member) take, .field = offsetof(FileOptions, member)
#define SETTING(name) take_setting, .setting = (name)
#define OUTPUT .output_only = 1
#define INPUT .input_only = 1
#define ANYWHERE .output_only = 0

static const Option options[] = {
    {"i", "INPUT", "The input; - is standard input", take_input, ANYWHERE},
    {"vf", "CHAIN", "Filters, vinfer's and FFmpeg's (also -filter:v)", take_filter, OUTPUT},
    {"filter", "CHAIN", NULL, take_filter, OUTPUT},
    {"f", "FORMAT", "Container format", take_format, ANYWHERE},
    {"y", NULL, "Overwrite the output", FLAG(rules.overwrite, OVERWRITE_ALWAYS)},
    {"n", NULL, "Never overwrite the output", FLAG(rules.overwrite, OVERWRITE_NEVER)},
    {"ss", "TIME", "Start here", IN_FILE(take_time, start)},
    {"t", "TIME", "Stop after this long", IN_FILE(take_time, duration)},
    {"to", "TIME", "Stop here", IN_FILE(take_time, end)},
    {"frames", "N", "Stop after N video frames (also -frames:v)", take_frames, OUTPUT},
    {"vframes", "N", NULL, take_frames, OUTPUT},
    {"r", "RATE", "Frame rate", take_rate, ANYWHERE},
    {"fps_mode", "MODE", "passthrough, cfr or vfr", take_fps_mode, ANYWHERE},
    {"vsync", "MODE", NULL, take_fps_mode, ANYWHERE},
    {"s", "WxH", "Frame size", take_size, ANYWHERE},
    {"aspect", "W:H", "Display aspect ratio", SETTING(NULL), OUTPUT},
    {"pix_fmt", "FORMAT", "Pixel format", take_pixel_format, ANYWHERE},
    {"sws_flags", "FLAGS", "How to scale when a conversion needs it", SETTING(NULL), ANYWHERE},
    {"c", "CODEC", "Codec, or copy: -c:v, -c:a, -c:s, -c:a:1, ...", SETTING(NULL), ANYWHERE},
    {"codec", "CODEC", NULL, SETTING("c"), ANYWHERE},
    {"vcodec", "CODEC", NULL, SETTING("c:v"), ANYWHERE},
    {"acodec", "CODEC", NULL, SETTING("c:a"), ANYWHERE},
    {"scodec", "CODEC", NULL, SETTING("c:s"), ANYWHERE},
    {"b", "RATE", "Bit rate: -b:v, -b:a", SETTING(NULL), OUTPUT},
    {"vb", "RATE", NULL, SETTING("b:v"), OUTPUT},
    {"ab", "RATE", NULL, SETTING("b:a"), OUTPUT},
    {"q", "N", "Fixed quantiser: -q:v, -q:a", SETTING(NULL), OUTPUT},
    {"qscale", "N", NULL, SETTING("q"), OUTPUT},
    {"tag", "FOURCC", "Codec tag, as in -tag:v hvc1", SETTING(NULL), OUTPUT},
    {"vtag", "FOURCC", NULL, SETTING("tag:v"), OUTPUT},
    {"pass", "N", "Pass 1 or 2 of an encode in two passes", SETTING(NULL), OUTPUT},
    {"passlogfile", "PREFIX", "Where those keep their log (default ffmpeg2pass)", SETTING(NULL),
     OUTPUT},
    {"bsf", "FILTERS", "Bitstream filters: -bsf:v, -bsf:a", SETTING(NULL), OUTPUT},
    {"ar", "RATE", "Audio sample rate", SETTING(NULL), OUTPUT},
    {"ac", "N", "Audio channels", SETTING(NULL), OUTPUT},
    {"af", "CHAIN", "Audio filters", SETTING("filter:a"), OUTPUT},
    {"an", NULL, "Leave out audio", IN_FILE(take_drop, drop_audio)},
    {"sn", NULL, "Leave out subtitles", IN_FILE(take_drop, drop_subtitles)},
    {"dn", NULL, "Leave out data streams", IN_FILE(take_drop, drop_data)},
    {"map", "STREAMS", "Choose streams, as in -map 0:v -map 0:a:1", SETTING(NULL), OUTPUT},
    {"metadata", "KEY=VALUE", "Set a tag; -metadata:s:a:0 for a stream", SETTING(NULL), OUTPUT},
    {"map_metadata", "-1", "Leave out the tags", IN_JOB(take_source, outputs[0].drop_metadata)},
    {"map_chapters", "-1", "Leave out the chapters", IN_JOB(take_source, outputs[0].drop_chapters)},
    {"shortest", NULL, "End the other streams with the video", FLAG(outputs[0].shortest, 1)},
    {"copyts", NULL, "Show filters the input's own timestamps", FLAG(copy_timestamps, 1)},
    {"start_at_zero", NULL, "Start the output's timestamps at zero", FLAG(start_at_zero, 1)},
    {"noautorotate", NULL, "Keep rotation as a tag", FLAG(inputs[0].keep_rotation, 1)},
    {"stream_loop", "N", "Read the input N more times; -1 for ever", take_loops, INPUT},
    {"re", NULL, "Read the input no faster than it plays", take_read_rate, INPUT},
    {"readrate", "SPEED", "The same, at this many times its speed", take_read_rate, INPUT},
    {"readrate_initial_burst", "SECONDS", NULL, take_input_span,
     .field = offsetof(InputConfig, burst), INPUT},
    {"live", NULL, "Keep up with the source: drop frames rather than fall behind", take_live,
     ANYWHERE},
    {"live_delay", "SECONDS", "The same; how long a frame may wait (default 0.5)", take_live_delay,
     ANYWHERE},
    {"stall_timeout", "SECONDS", "Give up on a silent network source (10 with -live)",
     take_input_span, .field = offsetof(InputConfig, stall_timeout), INPUT},
    {"hwaccel", "TYPE", "Decode on a device: cuda, vaapi, qsv, vulkan or auto", SETTING(NULL),
     INPUT},
    {"hwaccel_device", "DEVICE", "Which one, by its name or address", SETTING(NULL), INPUT},
    {"hwaccel_output_format", "FORMAT", "Keep decoded frames there, as with cuda", SETTING(NULL),
     INPUT},
    {"init_hw_device", "DEVICE", "Open a device: TYPE[=NAME][:ADDRESS]", take_device, ANYWHERE},
    {"filter_hw_device", "NAME", "The device for FFmpeg's filters", take_filter_device, ANYWHERE},
    {"vaapi_device", "PATH", "Open a VAAPI device, such as /dev/dri/renderD128", take_device_path,
     .setting = "vaapi:"},
    {"qsv_device", "PATH", NULL, take_device_path, .setting = "qsv:hw_any,child_device="},
    {"threads", "N", "Threads for decoder, models and encoder", take_threads, ANYWHERE},
    {"xerror", NULL, "Fail on damaged input", FLAG(fail_on_damage, 1)},
    {"resume", NULL, "Work in segments, and go on after any interruption", FLAG(resume, 1)},
    {"segment_seconds", "N", "The length of those segments (default 10)", take_segment_length,
     ANYWHERE},
    {"summary", "FILE", "Write what ran, as JSON", IN_JOB(take_string, summary)},
    {"detections", "FILE", "Write detections as JSON Lines", IN_JOB(take_string, detections)},
    {"progress", "FILE", "Write progress as key=value lines", IN_JOB(take_string, progress)},
    {"stats", NULL, "Show progress, even off a terminal", FLAG(show_stats, 1)},
    {"stats_period", "SECONDS", "The time between reports of progress (default 0.5)",
     take_report_period, ANYWHERE},
    {"nostats", NULL, "Show no progress", FLAG(show_stats, 0)},
    {"v", "LEVEL", "quiet, error, warning, info, verbose or debug", take_log_level, ANYWHERE},
    {"loglevel", "LEVEL", NULL, take_log_level, ANYWHERE},
    {"nostdin", NULL, "Never ask a question", FLAG(rules.no_stdin, 1)},
    {"hide_banner", NULL, NULL, ignore, ANYWHERE},
    {"max_muxing_queue_size", "N", NULL, ignore, ANYWHERE},
    {"thread_queue_size", "N", NULL, ignore, ANYWHERE},
    {"filter_complex", "GRAPH", NULL, refuse_graph, ANYWHERE},
    {"lavfi", "GRAPH", NULL, refuse_graph, ANYWHERE},
};

void arguments_print_help(void)
{
    for (const Option *option = options; option < options + COUNT(options); option++) {
        char left[64];
        snprintf(left, sizeof left, "-%s %s", option->name,
                 option->value_name ? option->value_name : "");
        if (option->help)
            printf("  %-22s %s\n", left, option->help);
    }
}

static int refuse_unknown(const Given *given, NearestWord *nearest)
{
    static const char input_side[] = "itsoffset,sseof,vn";
    static const char output_side[] = "attach,disposition,force_key_frames,fs";
    if (av_match_list(given->name, input_side, ',') > 0)
        return USAGE("%s is not supported; leave it to ffmpeg:\n  ffmpeg %s ... -i INPUT" PIPE_IN,
                     given->word, given->word);
    if (av_match_list(given->name, output_side, ',') > 0)
        return USAGE("%s is not supported; leave it to ffmpeg:\n  " PIPE_OUT "%s ... OUTPUT",
                     given->word, given->word);
    if (!strcmp(given->name, "timecode"))
        return USAGE("-timecode is not supported; write -metadata timecode=HH:MM:SS:FF");
    return USAGE("unknown option %s%s", given->word, nearest_hint(nearest, "-", "; see vinfer -h"));
}

int arguments_take_option(Job *job, Words *words)
{
    const char *word = next_word(words);
    const char *colon = strchr(word, ':');
    char name[sizeof((Setting){0}).name];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word + 1, ":"), word + 1);
    FileOptions *file = words->before_input ? &job->inputs[0].file : &job->outputs[0].file;
    Given given = {job, file, words, word, name, colon ? colon + 1 : "", NULL};

    const Option of_ffmpeg = {name, "VALUE", NULL, SETTING(NULL)};
    const Option *option = NULL;
    NearestWord nearest = {.wanted = name};
    for (int i = 0; i < COUNT(options) && !option; i++) {
        nearest_offer(&nearest, options[i].name);
        if (!strcmp(options[i].name, name))
            option = &options[i];
    }
    if (!option && !settings_exists(&nearest))
        return refuse_unknown(&given, &nearest);
    option = option ? option : &of_ffmpeg;

    if (option->output_only && words->before_input)
        return USAGE("%s is an output option: write it after -i INPUT", word);
    if (option->input_only && !words->before_input)
        return USAGE("%s is an input option: write it before -i INPUT", word);
    if (option->value_name && !(given.value = next_word(words)))
        return USAGE("%s needs a value: %s %s", word, word, option->value_name);
    return option->take(option, &given);
}

Words words_of(int argc, char **argv)
{
    Words words = {argv + 1, argv + argc, 0};
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        words.before_input |= !strcmp(argv[i], "-i");
    return words;
}

const char *next_word(Words *words)
{
    return words->next < words->end ? *words->next++ : NULL;
}

int is_option(const char *word)
{
    return word[0] == '-' && word[1];
}

int arguments_parse(Job *job, int argc, char **argv)
{
    Words words = words_of(argc, argv);
    while (words.next < words.end) {
        if (!strcmp(*words.next, "--") && words.next + 1 < words.end) {
            words.next++;
        } else if (is_option(*words.next)) {
            TRY(arguments_take_option(job, &words));
            continue;
        }
        const char *name = next_word(&words);
        if (job->outputs[0].file.name)
            return USAGE("vinfer writes one output, but both '%s' and '%s' stand where one would. "
                         "For two, let ffmpeg write them:\n  " PIPE_OUT "FIRST SECOND",
                         job->outputs[0].file.name, name);
        job->outputs[0].file.name = name;
    }
    if (!job->inputs[0].file.name)
        return USAGE("there is no input; name one with -i INPUT");
    if (!job->outputs[0].file.name && !job->detections)
        return USAGE("there is no output; name one last, or write -f null - for none");
    return STATUS_OK;
}
