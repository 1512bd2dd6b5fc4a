#include "media/pass_log.h"

#include <libavutil/avstring.h>
#include <libavutil/file.h>
#include <libavutil/opt.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"
#include "base/values.h"

enum { WRITES_LOG = 1, READS_LOG = 2 }; /* the bits of -pass */

/* FFmpeg numbers a log by its stream. Here only the encoders that have one count, so that a first
 * pass without sound and a second with it agree, whichever stream comes first. */
static int logs_named;

static int fail_to_read(const PassLog *log, int error)
{
    return FAIL("cannot read %s: %s; run this command with -pass 1 first, and the same "
                "-passlogfile",
                log->path, av_err2str(error));
}

static int read_earlier(PassLog *log, AVCodecContext *codec)
{
    uint8_t *bytes;
    size_t size;
    const int result = av_file_map(log->path, &bytes, &size, AV_LOG_MAX_OFFSET, NULL);
    if (result < 0)
        return fail_to_read(log, result);
    codec->stats_in = log->earlier = av_strndup(size ? (const char *)bytes : "", size);
    av_file_unmap(bytes, size);
    return log->earlier ? STATUS_OK : OUT_OF_MEMORY();
}

/* libavcodec does not tell x265 of passes, but hands it parameters. */
static int tell_x265(const PassLog *log, AVCodecContext *codec, int pass)
{
    AVDictionary *parameters = NULL;
    int failed = av_opt_get_dict_val(codec->priv_data, "x265-params", 0, &parameters) < 0;
    failed |= av_dict_set_int(&parameters, "pass", pass, AV_DICT_DONT_OVERWRITE) < 0;
    failed |= av_dict_set(&parameters, "stats", log->path, AV_DICT_DONT_OVERWRITE) < 0;
    failed |= av_opt_set_dict_val(codec->priv_data, "x265-params", parameters, 0) < 0;
    av_dict_free(&parameters);
    return failed ? OUT_OF_MEMORY() : STATUS_OK;
}

static int has_option(AVCodecContext *codec, const char *name)
{
    return codec->codec->priv_class && av_opt_find(codec->priv_data, name, NULL, 0, 0);
}

static int attach(PassLog *log, AVCodecContext *codec, int pass)
{
    if (pass & READS_LOG && access(log->path, R_OK) != 0)
        return fail_to_read(log, AVERROR(errno));
    codec->flags |= (pass & WRITES_LOG ? AV_CODEC_FLAG_PASS1 : 0) |
                    (pass & READS_LOG ? AV_CODEC_FLAG_PASS2 : 0);
    if (has_option(codec, "x265-params"))
        return tell_x265(log, codec, pass);
    if (has_option(codec, "stats"))
        return av_opt_set(codec->priv_data, "stats", log->path, 0) < 0 ? OUT_OF_MEMORY()
                                                                       : STATUS_OK;
    if (pass & READS_LOG)
        TRY(read_earlier(log, codec));
    return pass & WRITES_LOG ? destination_open(&log->file, log->path) : STATUS_OK;
}

int pass_log_open(PassLog *log, AVCodecContext *codec, OutputConfig *config,
                  const StreamPlace *place)
{
    Settings *settings = &config->file.settings;
    const char *number = settings_find(settings, "pass", place);
    if (!number)
        return STATUS_OK;
    int64_t pass;
    TRY(parse_integer("-pass", number, 1, WRITES_LOG | READS_LOG, &pass));
    if (config->is_in_segments)
        return USAGE("-pass cannot run in segments, each of which has its own rate control; use "
                     "-crf, or run without -resume");
    if (config->is_in_folder)
        return USAGE("-pass keeps one log, so it cannot take a folder; name a file in it");
    const char *prefix = settings_find(settings, "passlogfile", place);
    prefix = prefix ? prefix : "ffmpeg2pass";
    /* "./" keeps a name with a colon from being taken for a URL. */
    log->path = av_asprintf("%s%s-%d.log", resembles_url(prefix) ? "./" : "", prefix, logs_named++);
    if (!log->path)
        return OUT_OF_MEMORY();
    return attach(log, codec, (int)pass);
}

void pass_log_note(PassLog *log, const AVCodecContext *codec)
{
    if (log->file.io && codec->stats_out)
        avio_print(log->file.io, codec->stats_out);
}

int pass_log_finish(PassLog *log, const AVCodecContext *codec)
{
    if (!log->file.io)
        return STATUS_OK;
    if (!avio_tell(log->file.io))
        warning("-pass has no effect on %s, which leaves nothing for a second pass",
                codec->codec->name);
    return destination_commit(&log->file);
}

void pass_log_close(PassLog *log)
{
    destination_close(&log->file);
    av_freep(&log->earlier);
    av_freep(&log->path);
}
