#include "segments/seams.h"

#include <libavutil/avstring.h>
#include <string.h>

#include "chain/entry_options.h"
#include "message.h"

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

/* Each looks at the frame before and the frame after. The second field of the frame before may
 * belong to the segment too, hence two. */
static const char deinterlacers[] = "bwdif,yadif,w3fdif,estdif";
enum { DEINTERLACER_OVERLAP = 2 };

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
    static const char counters[] = "n,frame_num,pos,ld,rand,random,randomi,time,localtime,gmtime";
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
    return has_word(value, counters);
}

static int doubles_frames(const char *filter, const AVDictionary *options)
{
    const AVDictionaryEntry *mode = av_dict_get(options, "mode", NULL, 0);
    if (!mode)
        return strcmp(filter, "yadif") != 0;
    return !av_match_name(mode->value, "0,2,frame,send_frame,send_frame_nospatial");
}

static int check_options(const Job *job, const char *filter, const AVDictionary *options)
{
    for (const AVDictionaryEntry *option = NULL; (option = next_option(options, option));)
        if (depends_on_history(filter, option->key, option->value))
            return USAGE("%s cannot run in segments with %s=%s, which may depend on the frames "
                         "before; write it with the time t, or run without -resume",
                         filter, option->key, option->value);
    if (job->max_frames != INT64_MAX && av_match_name(filter, deinterlacers) &&
        doubles_frames(filter, options))
        return USAGE("in segments, -frames cannot count the fields that %s makes into frames; "
                     "use -t",
                     filter);
    return STATUS_OK;
}

static int check_filter(const Job *job, const ChainEntry *entry, int *overlap)
{
    if (av_match_name(entry->name, deinterlacers))
        *overlap += DEINTERLACER_OVERLAP;
    else if (!is_vinfer_filter(entry->name) && !av_match_name(entry->name, stateless))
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

int seams_check(const Job *job, int *overlap)
{
    if (job->output.rate.num || job->fps_mode == FPS_CONSTANT || job->fps_mode == FPS_VARIABLE)
        return USAGE("%s cannot run in segments, since it drops or repeats frames according to "
                     "earlier ones; " WAY_OUT,
                     job->output.rate.num ? "-r" : "-fps_mode");
    if (job->max_frames != INT64_MAX && job->deinterlace && job->keeps_fields)
        return USAGE("in segments, -frames cannot count the fields that become frames; use -t");
    *overlap = job->deinterlace ? DEINTERLACER_OVERLAP : 0;
    for (int i = 0; i < job->chain.count; i++)
        if (job->chain.entries[i].name)
            TRY(check_filter(job, &job->chain.entries[i], overlap));
    if (*overlap > MAX_OVERLAP)
        return USAGE("a job in segments can have %d deinterlacers",
                     MAX_OVERLAP / DEINTERLACER_OVERLAP);
    return STATUS_OK;
}
