#include "arguments/arguments.h"

#include <libavutil/avstring.h>
#include <libavutil/parseutils.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/message.h"
#include "base/nearest.h"
#include "base/values.h"
#include "media/hardware/devices.h"
#include "media/settings.h"
#include "media/stream_options.h"

/* Raw video in NUT would be faster, but loses the field order and the colour and HDR tags. */
#define PIPE " -c:v ffv1 -c:a copy -f matroska - | "
#define PIPE_OUT "vinfer -i INPUT -vf CHAIN" PIPE "ffmpeg -i - "
#define PIPE_IN PIPE "vinfer -i - -vf CHAIN OUTPUT"

/* An option as it was given. */
typedef struct Given {
    Job *job;
    InputConfig *input;   /* the next, or else the last */
    OutputConfig *output; /* likewise */
    FileOptions *file;    /* of the one that comes first */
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

/* -map_metadata and -map_chapters: an input, or -1 for none. */
static int take_tags_source(av_unused const Option *option, const Given *given)
{
    int64_t input;
    TRY(parse_integer(given->word, given->value, -1, MAX_INPUTS - 1, &input));
    const int is_of_tags = !strcmp(given->name, "map_metadata");
    *(is_of_tags ? &given->output->drop_metadata : &given->output->drop_chapters) = input < 0;
    *(is_of_tags ? &given->output->tags_from : &given->output->chapters_from) =
        (int)FFMAX(input, 0);
    return STATUS_OK;
}

static int take_shortest(av_unused const Option *option, const Given *given)
{
    given->output->shortest = 1;
    return STATUS_OK;
}

static int take_rotation(const Option *option, const Given *given)
{
    given->input->keep_rotation = option->flag_value;
    return STATUS_OK;
}

static int take_offset(av_unused const Option *option, const Given *given)
{
    const int is_from_end = !strcmp(given->name, "sseof");
    int64_t *time = is_from_end ? &given->input->from_end : &given->input->offset;
    if (av_parse_time(time, given->value, 1) < 0 || llabs(*time / 8) > INT64_MAX / 128 ||
        (is_from_end && *time >= 0))
        return USAGE("%s: '%s' is not a time%s; write it as -1.5 or -00:01:30", given->word,
                     given->value, is_from_end ? " before the end" : "");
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
    given->input->file.name = given->value;
    given->words->before_input = 0;
    return STATUS_OK;
}

static int take_format(av_unused const Option *option, const Given *given)
{
    given->file->format = given->value;
    return STATUS_OK;
}

/* What each video of an output can have for itself waits for stream_options_apply. */
static int take_stream_option(const Option *option, const Given *given)
{
    const char *name = option->setting ? option->setting : option->name;
    if (given->file != &given->output->file && strcmp(name, "fps_mode") != 0)
        return file_option_set(given->file, name, given->value);
    return settings_add(&given->output->stream_options, name, given->streams, given->value);
}

static int take_filter(const Option *option, const Given *given)
{
    return (*given->streams == 'a' ? take_setting : take_stream_option)(option, given);
}

static int take_frames(const Option *option, const Given *given)
{
    if (*given->streams && !strchr("vV0", *given->streams))
        return USAGE("%s: only video frames can be counted; use -t", given->word);
    return take_stream_option(option, given);
}

/* Several graphs are one, so their labels may be shared. */
static int take_graph(av_unused const Option *option, const Given *given)
{
    Chain *graph = &given->job->graph;
    if (graph->count)
        graph->entries[graph->count - 1].separator = ';';
    return chain_parse(graph, given->value);
}

/* An option whose value is in a file, and which `setting` names. */
static int take_script(const Option *option, const Given *given)
{
    Given read = *given;
    TRY(job_read_script(given->job, given->value, &read.value));
    if (!strcmp(option->setting, "filter:a"))
        return take_setting(option, &read);
    return (strcmp(option->setting, "filter") ? take_graph : take_filter)(option, &read);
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

static int take_loops(av_unused const Option *option, const Given *given)
{
    return parse_integer(given->word, given->value, -1, INT_MAX, &given->input->loops);
}

static int take_read_rate(av_unused const Option *option, const Given *given)
{
    return parse_number(given->word, given->value ? given->value : "1", 0, 1e6,
                        &given->input->read_rate);
}

/* For a span of which 0 means that it was not given, so that "0" becomes -1. */
static int take_input_span(const Option *option, const Given *given)
{
    double seconds;
    TRY(parse_number(given->word, given->value, 0, 1e6, &seconds));
    const int64_t span = llrint(seconds * AV_TIME_BASE);
    *(int64_t *)((char *)given->input + option->field) = span ? span : -1;
    return STATUS_OK;
}

static int has_switch(const Words *words)
{
    return words->next < words->end && av_match_name(*words->next, "0,1,true,false");
}

/* With a value, it is the option of that name that Matroska's muxer and DASH's demuxer have. */
static int take_live(const Option *option, const Given *given)
{
    Words *words = given->words;
    if (has_switch(words))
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

#define FLAG(member, value) take_flag, .field = offsetof(Job, member), .flag_value = (value)
#define IN_JOB(take, member) take, .field = offsetof(Job, member)
#define IN_FILE(take, member) take, .field = offsetof(FileOptions, member)
#define SETTING(name) take_setting, .setting = (name)
#define OUTPUT .output_only = 1
#define INPUT .input_only = 1
#define ANYWHERE .output_only = 0

static const Option options[] = {
    {"i", "INPUT", "An input; - is standard input", take_input, ANYWHERE},
    {"vf", "CHAIN", "Filters, vinfer's and FFmpeg's (also -filter:v)", take_filter,
     .setting = "filter", OUTPUT},
    {"filter", "CHAIN", NULL, take_filter, OUTPUT},
    {"filter_complex", "GRAPH", "Filters with several inputs or outputs (also -lavfi)", take_graph,
     ANYWHERE},
    {"lavfi", "GRAPH", NULL, take_graph, ANYWHERE},
    {"filter_complex_script", "FILE", "The same, from a file (also -/filter_complex)", take_script,
     .setting = "graph"},
    {"/filter_complex", "FILE", NULL, take_script, .setting = "graph"},
    {"/lavfi", "FILE", NULL, take_script, .setting = "graph"},
    {"filter_script", "FILE", NULL, take_script, .setting = "filter", OUTPUT},
    {"/filter", "FILE", NULL, take_script, .setting = "filter", OUTPUT},
    {"/vf", "FILE", NULL, take_script, .setting = "filter", OUTPUT},
    {"/af", "FILE", NULL, take_script, .setting = "filter:a", OUTPUT},
    {"f", "FORMAT", "Container format", take_format, ANYWHERE},
    {"y", NULL, "Overwrite the output", FLAG(rules.overwrite, OVERWRITE_ALWAYS)},
    {"n", NULL, "Never overwrite the output", FLAG(rules.overwrite, OVERWRITE_NEVER)},
    {"ss", "TIME", "Start here", IN_FILE(take_time, start)},
    {"t", "TIME", "Stop after this long", IN_FILE(take_time, duration)},
    {"to", "TIME", "Stop here", IN_FILE(take_time, end)},
    {"frames", "N", "Stop after N video frames (also -frames:v)", take_frames, OUTPUT},
    {"vframes", "N", NULL, take_frames, .setting = "frames", OUTPUT},
    {"r", "RATE", "Frame rate", take_stream_option, ANYWHERE},
    {"fps_mode", "MODE", "passthrough, cfr or vfr", take_stream_option, ANYWHERE},
    {"vsync", "MODE", NULL, take_stream_option, .setting = "fps_mode"},
    {"s", "WxH", "Frame size", take_stream_option, ANYWHERE},
    {"aspect", "W:H", "Display aspect ratio", SETTING(NULL), OUTPUT},
    {"pix_fmt", "FORMAT", "Pixel format", take_stream_option, ANYWHERE},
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
    {"ar", "RATE", "Audio sample rate", SETTING(NULL), ANYWHERE},
    {"ac", "N", "Audio channels", SETTING(NULL), ANYWHERE},
    {"sample_fmt", "FORMAT", NULL, SETTING(NULL), OUTPUT},
    {"ch_layout", "LAYOUT", NULL, SETTING(NULL), ANYWHERE},
    {"channel_layout", "LAYOUT", NULL, SETTING("ch_layout"), ANYWHERE},
    {"aq", "N", NULL, SETTING("q:a"), OUTPUT},
    {"atag", "FOURCC", NULL, SETTING("tag:a"), OUTPUT},
    {"muxdelay", "SECONDS", NULL, SETTING(NULL), OUTPUT},
    {"muxpreload", "SECONDS", NULL, SETTING(NULL), OUTPUT},
    {"force_key_frames", "WHEN", "Key frames at times, at expr:FORMULA, or as in the source",
     SETTING(NULL), OUTPUT},
    {"attach", "FILE", "Attach a file, such as a font, to Matroska", SETTING(NULL), OUTPUT},
    {"af", "CHAIN", "Audio filters", SETTING("filter:a"), OUTPUT},
    {"vn", NULL, "Leave out video", IN_FILE(take_drop, drop_video)},
    {"an", NULL, "Leave out audio", IN_FILE(take_drop, drop_audio)},
    {"sn", NULL, "Leave out subtitles", IN_FILE(take_drop, drop_subtitles)},
    {"dn", NULL, "Leave out data streams", IN_FILE(take_drop, drop_data)},
    {"map", "STREAMS", "Choose streams, as in -map 0:v -map 1:a:0 -map [label]", SETTING(NULL),
     OUTPUT},
    {"metadata", "KEY=VALUE", "Set a tag; -metadata:s:a:0 for a stream", SETTING(NULL), OUTPUT},
    {"disposition", "FLAGS", "Mark a stream, as in -disposition:a:1 default", SETTING(NULL),
     OUTPUT},
    {"map_metadata", "N", "Take the tags from this input; -1 for none", take_tags_source, ANYWHERE},
    {"map_chapters", "N", "Likewise the chapters", take_tags_source, ANYWHERE},
    {"shortest", NULL, "End the streams together", take_shortest, ANYWHERE},
    {"copyts", NULL, "Show filters the input's own timestamps", FLAG(copy_timestamps, 1)},
    {"start_at_zero", NULL, "Start the output's timestamps at zero", FLAG(start_at_zero, 1)},
    {"noautorotate", NULL, "Keep rotation as a tag", take_rotation, .flag_value = 1},
    {"autorotate", NULL, NULL, take_rotation, .flag_value = 0},
    {"itsoffset", "TIME", "Delay an input by this much", take_offset, INPUT},
    {"sseof", "-TIME", "Start this long before an input's end", take_offset, INPUT},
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
    {"filter_threads", "N", NULL, ignore, ANYWHERE},
    {"filter_complex_threads", "N", NULL, ignore, ANYWHERE},
    {"ignore_unknown", NULL, NULL, ignore, ANYWHERE},
    {"accurate_seek", NULL, NULL, ignore, ANYWHERE},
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
    static const char input_side[] = "itsscale,display_rotation,noaccurate_seek";
    static const char output_side[] = "fs,fpsmax,enc_time_base,program";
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

/* NULL for one that is not in the table. */
static const Option *find_option(const char *word)
{
    const size_t length = strcspn(word + 1, ":");
    for (const Option *option = options; option < options + COUNT(options); option++)
        if (strlen(option->name) == length && !strncmp(option->name, word + 1, length))
            return option;
    return NULL;
}

int arguments_take_option(Job *job, Words *words)
{
    const char *word = next_word(words);
    const char *colon = strchr(word, ':');
    char name[sizeof((Setting){0}).name];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word + 1, ":"), word + 1);
    InputConfig *input = &job->inputs[job->input_count - 1];
    OutputConfig *output = &job->outputs[job->output_count - 1];
    FileOptions *file = words->before_input ? &input->file : &output->file;
    Given given = {job, input, output, file, words, word, name, colon ? colon + 1 : "", NULL};
    if (!strcmp(name, "i") && input->file.name)
        return USAGE("a verb takes one input; for more, use the FFmpeg form: see vinfer -h");

    const Option of_ffmpeg = {name, "VALUE", NULL, SETTING(NULL)};
    const Option *option = find_option(word);
    NearestWord nearest = {.wanted = name};
    for (int i = 0; i < COUNT(options) && !option; i++)
        nearest_offer(&nearest, options[i].name);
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

typedef enum NextFile { NEXT_INPUT, NEXT_OUTPUT, NEXT_NONE } NextFile;

/* Options belong to the file that follows them. */
static NextFile find_next_file(Words words)
{
    for (const char *word; (word = next_word(&words));) {
        if (!is_option(word) || !strcmp(word, "--"))
            return NEXT_OUTPUT;
        if (!strcmp(word, "-i"))
            return NEXT_INPUT;
        const Option *option = find_option(word);
        if (!option || option->value_name || (option->take == take_live && has_switch(&words)))
            next_word(&words);
    }
    return NEXT_NONE;
}

/* Options after the last file count for the last output. */
static int begin_next_file(Job *job, Words *words)
{
    const NextFile next = find_next_file(*words);
    words->before_input = next == NEXT_INPUT;
    if (next == NEXT_INPUT && job->inputs[job->input_count - 1].file.name) {
        if (job->input_count == MAX_INPUTS)
            return USAGE("a command can have %d inputs; list more for -f concat", MAX_INPUTS);
        job->input_count++;
    }
    if (next == NEXT_OUTPUT && job->outputs[job->output_count - 1].file.name) {
        if (job->output_count == MAX_OUTPUTS)
            return USAGE("a command can have %d outputs", MAX_OUTPUTS);
        job->output_count++;
    }
    return STATUS_OK;
}

int arguments_finish(Job *job)
{
    const int is_simple = job_is_simple(job);
    for (OutputConfig *output = job->outputs; output < job->outputs + job->output_count; output++) {
        const int source = FFMAX(output->tags_from, output->chapters_from);
        if (source && source >= job->input_count)
            return USAGE("-map_%s: there is no input %d; they count from 0",
                         source == output->tags_from ? "metadata" : "chapters", source);
        OutputConfig trial = *output;
        TRY(stream_options_apply(is_simple ? output : &trial, NULL));
        if (!is_simple) /* those that are for every video */
            TRY(stream_options_apply(output, &(StreamPlace){AVMEDIA_TYPE_VIDEO, -1, -1}));
    }
    const char *filters = is_simple ? stream_options_filter(job->outputs, NULL) : NULL;
    return filters ? chain_parse(&job->chain, filters) : STATUS_OK;
}

int arguments_parse(Job *job, int argc, char **argv)
{
    Words words = words_of(argc, argv);
    while (words.next < words.end) {
        const char *word = *words.next;
        const int ends_options = !strcmp(word, "--") && words.next + 1 < words.end;
        TRY(begin_next_file(job, &words));
        if (ends_options) {
            words.next++;
        } else if (is_option(word)) {
            TRY(arguments_take_option(job, &words));
            continue;
        }
        job->outputs[job->output_count - 1].file.name = next_word(&words);
    }
    if (!job->inputs[0].file.name && !job->graph.count)
        return USAGE("there is no input; name one with -i INPUT");
    job->input_count -= !job->inputs[0].file.name;
    if (!job->outputs[0].file.name && !job->detections)
        return USAGE("there is no output; name one last, or write -f null - for none");
    return arguments_finish(job);
}
