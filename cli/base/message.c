#include "base/message.h"

#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/bprint.h>
#include <pthread.h>
#include <stdatomic.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int status_line_width;
static _Thread_local int muted, hushed, softened;
static _Thread_local const char *current_subject;

/* The first warnings and notices that had a subject. */
static struct Repeat {
    char text[256];
    int count;
} repeats[32];

static void wipe_status_line(void)
{
    if (status_line_width)
        fprintf(stderr, "\r%*s\r", status_line_width, "");
    status_line_width = 0;
}

void message_status_line(const char *text)
{
    pthread_mutex_lock(&lock);
    if (text) {
        const int width = fprintf(stderr, "\r%-*s", status_line_width, text) - 1;
        status_line_width = FFMAX(width, 0);
    } else {
        wipe_status_line();
    }
    pthread_mutex_unlock(&lock);
}

void message_set_subject(const char *name)
{
    current_subject = name;
}

const char *message_subject(void)
{
    return current_subject;
}

/* With the lock held. */
static int is_repeat(const char *text)
{
    for (struct Repeat *repeat = repeats; repeat < repeats + COUNT(repeats); repeat++) {
        if (!repeat->count)
            av_strlcpy(repeat->text, text, sizeof repeat->text);
        if (!strncmp(repeat->text, text, sizeof repeat->text - 1))
            return repeat->count++;
    }
    return 0;
}

void message_tell_repeats(void)
{
    for (const struct Repeat *repeat = repeats; repeat < repeats + COUNT(repeats); repeat++)
        if (repeat->count > 1)
            notice("likewise for %d more: %s", repeat->count - 1, repeat->text);
}

static void print_line(int level, const char *label, const char *format, va_list arguments)
{
    if (level > av_log_get_level() || (hushed && level == AV_LOG_WARNING))
        return;
    AVBPrint text;
    av_bprint_init(&text, 0, AV_BPRINT_SIZE_UNLIMITED);
    av_vbprintf(&text, format, arguments);
    const char *subject =
        current_subject && !strstr(text.str, current_subject) ? current_subject : "";
    pthread_mutex_lock(&lock);
    if (!*subject || level != AV_LOG_WARNING || !is_repeat(text.str)) {
        wipe_status_line();
        fprintf(stderr, "vinfer: %s%s%s%s\n", label, subject, *subject ? ": " : "", text.str);
    }
    pthread_mutex_unlock(&lock);
    av_bprint_finalize(&text, NULL);
}

#define PRINT_LINE(level, label)                     \
    do {                                             \
        va_list arguments;                           \
        va_start(arguments, format);                 \
        print_line(level, label, format, arguments); \
        va_end(arguments);                           \
    } while (0)

void message(int level, const char *format, ...)
{
    PRINT_LINE(level, "");
}

void print_error(const char *format, ...)
{
    PRINT_LINE(softened ? AV_LOG_WARNING : AV_LOG_FATAL, softened ? "warning: " : "error: ");
}

void warning(const char *format, ...)
{
    PRINT_LINE(AV_LOG_WARNING, "warning: ");
}

void notice(const char *format, ...)
{
    PRINT_LINE(AV_LOG_WARNING, "notice: ");
}

/* What to print before `text`: nothing, if it names its subject itself. */
static const char *prefix_of(const char *subject, const char *text)
{
    return subject && strncmp(text, subject, strlen(subject)) != 0 ? subject : "";
}

int fail_with(const char *subject, int vinfer_status, const VinferError *error)
{
    const char *prefix = prefix_of(subject, error->message);
    print_error("%s%s%s", prefix, *prefix ? ": " : "", error->message);
    return vinfer_status == VINFER_ERROR_USAGE ? STATUS_USAGE : STATUS_FAILED;
}

void log_library(void *name, VinferLogLevel level, const char *text)
{
    const char *prefix = prefix_of(name, text);
    const char *colon = *prefix ? ": " : "";
    if (level == VINFER_LOG_WARNING)
        warning("%s%s%s", prefix, colon, text);
    else if (level == VINFER_LOG_NOTICE)
        notice("%s%s%s", prefix, colon, text);
    else
        message(AV_LOG_VERBOSE, "%s%s%s", prefix, colon, text);
}

/* Filters such as showinfo report at the info level; what the rest say there is chatter. */
static int is_chatter(void *context, int level, const char *format)
{
    static const char *const untrue[] = {
        "Could not find codec parameters", /* said of every attached font */
        "extension is not .m4a",           /* the muxer sees only the hidden name */
        "specified too precisely",         /* APNG rounds a delay by microseconds */
        "Using libwebp for RGB-to-YUV",    /* which does it well */
        /* These are about a stream that starts late, which vinfer looks for itself. */
        "no TS found at start of file",
        "is not set in estimate_timings_from_pts",
        /* These are about a picture's notes, which vinfer reads itself. */
        "invalid TIFF header in",
        "skipping unsupported chunk",
        "unable to decode APP fields",
    };
    const AVClass *class = context ? *(const AVClass **)context : NULL;
    if (!class) /* MP4's muxer says this as it writes the colour tags that it was asked for */
        return strstr(format, "no ICC profile found") != NULL;
    if (!strcmp(class->class_name, "AVFilter") && level > AV_LOG_ERROR &&
        strstr(class->item_name(context), "palettegen")) /* it reports on every palette */
        return 1;
    if (class->category == AV_CLASS_CATEGORY_SWSCALER && strstr(format, "deprecated pixel format"))
        return 1;
    for (int i = 0; i < COUNT(untrue); i++)
        if (strstr(format, untrue[i]))
            return 1;
    return level == AV_LOG_INFO && class->category != AV_CLASS_CATEGORY_FILTER;
}

static void log_ffmpeg(void *context, int level, const char *format, va_list arguments)
{
    if (muted)
        return;
    if (context && level <= AV_LOG_ERROR && *(const AVClass **)context == avformat_get_class()) {
        const AVFormatContext *file = context;
        if (file->opaque && !file->oformat)
            atomic_fetch_add((atomic_int *)file->opaque, 1);
    }
    if (is_chatter(context, level, format))
        level = AV_LOG_VERBOSE;
    if ((level & 0xff) > av_log_get_level())
        return;
    pthread_mutex_lock(&lock);
    wipe_status_line();
    av_log_default_callback(context, level, format, arguments);
    pthread_mutex_unlock(&lock);
}

void message_init(void)
{
    av_log_set_flags(AV_LOG_SKIP_REPEATED);
    av_log_set_callback(log_ffmpeg);
}

void message_mute(int mute)
{
    muted = mute;
}

void message_hush(int hush)
{
    hushed = hush;
}

void message_soften(int soften)
{
    softened = soften;
}

static int is_word(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && !strncmp(text, word, length);
}

/* One part of a value such as "repeat+level+verbose". */
static int set_level_part(const char *part, size_t length)
{
    static const char *const levels[] = {"quiet", "panic",   "fatal", "error", "warning",
                                         "info",  "verbose", "debug", "trace"};
    for (int i = 0; i < COUNT(levels); i++) {
        if (is_word(part, length, levels[i])) {
            av_log_set_level(AV_LOG_QUIET + i * (AV_LOG_PANIC - AV_LOG_QUIET));
            return 1;
        }
    }
    char *end;
    const long number = strtol(part, &end, 10);
    if (is_word(part, length, "repeat"))
        av_log_set_flags(av_log_get_flags() & ~AV_LOG_SKIP_REPEATED);
    else if (is_word(part, length, "level"))
        av_log_set_flags(av_log_get_flags() | AV_LOG_PRINT_LEVEL);
    else if (length && end == part + length)
        av_log_set_level((int)av_clip64(number, AV_LOG_QUIET, AV_LOG_TRACE));
    else
        return 0;
    return 1;
}

int message_set_level(const char *value)
{
    const char *part = value;
    do {
        part += *part == '+';
        const size_t length = strcspn(part, "+");
        if (!set_level_part(part, length))
            return USAGE("-loglevel: '%s' is not one of quiet, panic, fatal, error, warning, "
                         "info, verbose, debug and trace",
                         value);
        part += length;
    } while (*part);
    return STATUS_OK;
}
