#include "segments/seams.h"

#include <libavutil/avstring.h>
#include <string.h>

#include "base/message.h"
#include "graph/entry_options.h"
#include "graph/graph_memory.h"

#define WAY_OUT "do that with ffmpeg before or after, or run without -resume"

/* Each gives one frame for each frame, made from that frame and its timestamp alone. */
static const char stateless[] =
    "alphaextract,alphamerge,avgblur,bilateral,boxblur,cas,chromakey,chromanr,colorbalance,"
    "colorchannelmixer,colorcontrast,colorcorrect,colorkey,colorlevels,colormatrix,colorspace,"
    "colortemperature,convolution,copy,crop,curves,deband,deblock,delogo,dilation,drawbox,drawgrid,"
    "drawtext,edgedetect,eq,erosion,exposure,extractplanes,fillborders,format,gblur,geq,gradfun,"
    "hflip,hstack,hue,huesaturation,lenscorrection,limiter,lut,lut1d,lut3d,lutrgb,lutyuv,median,"
    "mergeplanes,monochrome,negate,nlmeans,noformat,null,overlay,pad,rotate,scale,selectivecolor,"
    "setdar,setfield,setparams,setrange,setsar,showinfo,shuffleplanes,smartblur,split,swapuv,"
    "tonemap,transpose,unsharp,vflip,vibrance,vstack,zscale";

static int has_word(const char *text, const char *words)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    while (*text) {
        const size_t length = strspn(text, letters);
        char word[32];
        snprintf(word, sizeof word, "%.*s", (int)length, text);
        if (length && av_match_name(word, words))
            return 1;
        text += FFMAX(length, 1);
    }
    return 0;
}

static int depends_on_history(const char *filter, const char *name, const char *value)
{
    static const char counters[] = "frame_num,pos,ld,rand,random,randomi,time,localtime,gmtime";
    if (is_vinfer_filter(filter) ? strcmp(name, "enable") != 0 : option_names_file(name))
        return 0;
    if (av_match_name(name, "timecode,textfile"))
        return 1;
    if (!strcmp(name, "text") && !strstr(value, "%{"))
        return 0;
    /* There, x and y start as those of the frame before. */
    if (av_match_name(filter, "crop,drawtext,overlay") && av_match_name(name, "x,y") &&
        has_word(value, name))
        return 1;
    /* vinfer's filters are told the number of the frame that a segment starts at. */
    return has_word(value, counters) || (has_word(value, "n") && !is_vinfer_filter(filter));
}

static int changes_count(const char *filter, const AVDictionary *options)
{
    if (!av_match_name(filter, "bwdif,yadif,w3fdif,estdif"))
        return av_match_name(filter, "fps,decimate,pullup,dnn_interpolate");
    const AVDictionaryEntry *mode = av_dict_get(options, "mode", NULL, 0);
    if (!mode)
        return strcmp(filter, "yadif") != 0;
    return !av_match_name(mode->value, "0,2,frame,send_frame,send_frame_nospatial");
}

static int refuse_count(const char *changer)
{
    return USAGE("in segments, -frames cannot count the frames that %s makes; use -t", changer);
}

static int check_options(const Job *job, const char *filter, const AVDictionary *options)
{
    for (const AVDictionaryEntry *option = NULL; (option = next_option(options, option));)
        if (depends_on_history(filter, option->key, option->value))
            return USAGE("%s cannot run in segments with %s=%s, which may depend on the frames "
                         "before; write it with the time t, or run without -resume",
                         filter, option->key, option->value);
    return job->outputs[0].max_frames != INT64_MAX && changes_count(filter, options)
               ? refuse_count(filter)
               : STATUS_OK;
}

static int check_filter(const Job *job, const ChainEntry *entry)
{
    if (!is_vinfer_filter(entry->name) && !av_match_name(entry->name, stateless) &&
        !graph_memory_knows(entry->name))
        return USAGE(
            "%s cannot run in segments, since its frames may depend on earlier ones; " WAY_OUT,
            entry->name);
    AVDictionary *options;
    int status = entry_options(entry, &options);
    if (status == STATUS_OK)
        status = check_options(job, entry->name, options);
    av_dict_free(&options);
    return status;
}

static int guess_lead(const char *filter)
{
    enum { SHORT_LEAD = 8, LONG_LEAD = 24 };
    if (av_match_name(filter, "decimate,dnn_matte"))
        return LONG_LEAD;
    if (av_match_name(filter, "fps,restore,dnn_interpolate"))
        return SHORT_LEAD;
    return graph_memory_knows(filter) ? FIELD_FILTER_LEAD : 0;
}

static int check_reading(const Job *job)
{
    const InputConfig *input = job->inputs;
    if (job->live || input->read_rate)
        return USAGE(
            "%s cannot run in segments, which are not made in real time; leave out -resume",
            job->live               ? "-live"
            : input->read_rate == 1 ? "-re"
                                    : "-readrate");
    if (input->loops)
        return USAGE("-stream_loop cannot run in segments; " WAY_OUT);
    return STATUS_OK;
}

int seams_check(const Job *job, int *likely_lead)
{
    TRY(check_reading(job));
    if (job->outputs[0].fps_mode == FPS_VARIABLE)
        return USAGE("-fps_mode vfr cannot run in segments, since it drops frames according to "
                     "earlier ones; " WAY_OUT);
    const int sets_rate = job->outputs[0].file.rate.num || job->outputs[0].fps_mode == FPS_CONSTANT;
    if (job->outputs[0].max_frames != INT64_MAX &&
        (sets_rate || (job->deinterlacing.is_on && job->deinterlacing.keeps_fields)))
        return refuse_count(sets_rate ? "a new frame rate" : "the deinterlacer");
    *likely_lead =
        (job->deinterlacing.is_on ? FIELD_FILTER_LEAD : 0) + (sets_rate ? guess_lead("fps") : 0);
    for (int i = 0; i < job->chain.count; i++) {
        const ChainEntry *entry = &job->chain.entries[i];
        if (entry->name) {
            TRY(check_filter(job, entry));
            *likely_lead += guess_lead(entry->name);
        }
    }
    return STATUS_OK;
}
