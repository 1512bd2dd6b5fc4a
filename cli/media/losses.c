#include "media/losses.h"

#include <libavutil/adler32.h>
#include <libavutil/avstring.h>
#include <libavutil/bprint.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>

#include "base/message.h"
#include "media/compat.h"
#include "media/container.h"
#include "media/side_data.h"
#include "pictures/caption.h"

/* A mark is an entry of the frame's metadata: this, and the name of its kind. */
#define MARK "vinfer.has."

#define SECOND_VIEW "the second view (only one eye's picture is read)"
#define DOLBY_VISION "Dolby Vision's metadata"
#define HDR10 "HDR10's brightness metadata"
#define MATROSKA "matroska,webm"
#define HDR10_ENCODERS "libx264,libx265,libsvtav1,libaom-av1,hevc_nvenc,av1_nvenc,png,apng"

/* Kinds go by the start of FFmpeg's names for them, since not every version has every constant. */
typedef struct Kind {
    const char *name;
    const char
        *description; /* NULL if it is only about the old coding, or is dealt with elsewhere */
    const char *containers; /* that hold it */
    const char *encoders;   /* that do, from FFmpeg `since` on */
    int since;
    const char *option; /* any encoder holds it that has this turned on */
    int is_in_caption;  /* a picture file that gets notes holds it */
} Kind;

static const Kind kinds[] = {
    {.name = "AVPanScan"},
    {.name = "Motion vectors"},
    {.name = "Video encoding parameters"},
    {.name = "Film grain parameters"},
    {.name = "H.26[45] User Data Unregistered"},
    {.name = "GOP timecode"},
    {.name = "Regions Of Interest"},
    {.name = "Bounding boxes"},
    {.name = "EXIF"},
    {.name = "CPB properties"},
    {.name = "Frame Cropping"},
    {.name = "Palette"},
    {.name = "Encoder Statistics"},
    {"ICC profile", "the ICC profile (colours may look different)", "mp4,mov,avif", "mjpeg,libjxl",
     .is_in_caption = 1},
    {"3x3 displaymatrix", "the rotation tag", MP4_FAMILY ",avif," MATROSKA, .is_in_caption = 1},
    {"Mastering display", HDR10, "mp4,mov," MATROSKA, HDR10_ENCODERS, .since = 7},
    {"Content light level", HDR10, "mp4,mov," MATROSKA, HDR10_ENCODERS, .since = 7},
    {"Ambient viewing", "the viewing environment's metadata", .containers = "mp4,mov"},
    {"HDR Dynamic Metadata SMPTE2094-40", "HDR10+'s metadata", NULL, "libaom-av1", .since = 8},
    {"HDR10+", .description = "HDR10+'s metadata"},
    {"Dolby Vision", .description = DOLBY_VISION},
    {"DOVI", .description = DOLBY_VISION},
    {"View ID", .description = SECOND_VIEW},
    {"3D Reference Displays", .description = SECOND_VIEW},
    {"Spherical", "the 360-degree projection (.mp4 and .mkv hold it)",
     .containers = "mp4," MATROSKA},
    {"Stereo", "the stereo layout", "mp4," MATROSKA, .encoders = "libx264,mpeg2video"},
    {"ATSC A53", "the closed captions (H.264 holds them)", .option = "a53cc"},
    {"SMPTE 12-1 timecode", "the timecodes inside the frames", .option = "s12m_tc"},
    {"timecode tag", "the timecode", .containers = MP4_FAMILY ",mxf,mxf_d10,dv,gxf,nut," MATROSKA},
};

static int mark(AVFrame *frame, const char *name)
{
    char key[96];
    snprintf(key, sizeof key, MARK "%s", name ? name : "side data of an unknown kind");
    return av_dict_set(&frame->metadata, key, "1", 0) < 0 ? OUT_OF_MEMORY() : STATUS_OK;
}

static const Kind *kind_named(const char *name)
{
    for (int i = 0; i < COUNT(kinds); i++)
        if (av_stristart(name, kinds[i].name, NULL))
            return &kinds[i];
    return NULL;
}

/* Where a track has the timecode, tracks.c tells of that. */
static int has_timecode_tag(const AVFormatContext *file, const AVStream *stream)
{
    const AVDictionaryEntry *tag = av_dict_get(stream->metadata, "timecode", NULL, 0);
    tag = tag ? tag : av_dict_get(file->metadata, "timecode", NULL, 0);
    return tag && strpbrk(tag->value, "123456789") && !av_match_name("mov", file->iformat->name);
}

/* H.264's second view, of 3D Blu-rays and camcorders, leaves no trace in what is decoded. */
static int has_hidden_view(const AVCodecParameters *codec)
{
    enum { MULTIVIEW_HIGH = 118, STEREO_HIGH = 128 };
    return codec->codec_id == AV_CODEC_ID_H264 &&
           (codec->profile == MULTIVIEW_HIGH || codec->profile == STEREO_HIGH ||
            bytes_contain((Bytes){codec->extradata, codec->extradata_size}, "mvcC"));
}

int losses_mark_frame(AVFrame *frame, const AVFormatContext *file, const AVStream *stream)
{
    int count;
    const AVPacketSideData *entries = stream_all_side_data(stream, &count);
    for (int i = 0; i < count; i++) {
        const char *name = av_packet_side_data_name(entries[i].type);
        const Kind *kind = name ? kind_named(name) : NULL;
        if (!side_data_rides_on_frames(entries[i].type) && (!kind || kind->description))
            TRY(mark(frame, name));
    }
    if (has_timecode_tag(file, stream))
        TRY(mark(frame, "timecode tag"));
    if (has_hidden_view(stream->codecpar))
        TRY(mark(frame, "View ID"));
    /* One view must not be tagged as two. */
    if (av_dict_get(frame->metadata, MARK "View ID", NULL, 0) || frame_is_one_of_views(frame))
        av_frame_remove_side_data(frame, AV_FRAME_DATA_STEREO3D);
    return STATUS_OK;
}

void losses_prevent(AVCodecContext *encoder)
{
    if (encoder->codec->priv_class)
        av_opt_set_int(encoder->priv_data, "a53cc", 1, 0);
}

static int holds(const Holder *output, const Kind *kind)
{
    const AVCodecContext *encoder = output->encoder;
    int64_t is_on = 0;
    if (kind->option && encoder->codec->priv_class)
        av_opt_get_int(encoder->priv_data, kind->option, 0, &is_on);
    return is_on || (kind->is_in_caption && output->format) ||
           av_match_name(output->container->name, kind->containers) ||
           (av_match_name(encoder->codec->name, kind->encoders) && ffmpeg_major() >= kind->since);
}

typedef struct News {
    Losses *losses;
    AVBPrint text;
} News;

static void add_loss(News *news, const char *description)
{
    Losses *losses = news->losses;
    const uint32_t checksum =
        av_adler32_update(1, (const uint8_t *)description, strlen(description));
    for (int i = 0; i < losses->count; i++)
        if (losses->told[i] == checksum)
            return;
    if (losses->count == COUNT(losses->told))
        return;
    losses->told[losses->count++] = checksum;
    av_bprintf(&news->text, "%s%s", news->text.len ? "; " : "", description);
}

static void compare_kind(News *news, const char *name, const Holder *output)
{
    const Kind *kind = kind_named(name);
    if (!kind || (kind->description && !holds(output, kind)))
        add_loss(news, kind ? kind->description : name);
}

static int compare_notes(News *news, const AVFrame *frame, const Holder *output)
{
    const unsigned held = output->format ? output->format->holds : 0;
    unsigned lost = notes_present(frame->metadata) & ~held, trivial = 0;
    if (lost)
        TRY(find_trivial_notes(frame, &trivial));
    for (int kind = 0; kind < NOTE_KINDS; kind++)
        if (lost & ~trivial & NOTE_BIT(kind))
            add_loss(news, note_description(kind));
    return STATUS_OK;
}

/* Video has tags for these. Of picture files, few do. */
static void compare_colours(News *news, const AVFrame *frame, const Holder *output)
{
    const int is_hdr =
        frame->color_trc == AVCOL_TRC_SMPTE2084 || frame->color_trc == AVCOL_TRC_ARIB_STD_B67;
    const int is_wide = frame->color_primaries == AVCOL_PRI_BT2020 ||
                        frame->color_primaries == AVCOL_PRI_SMPTE431 ||
                        frame->color_primaries == AVCOL_PRI_SMPTE432;
    if ((is_hdr || is_wide) && !av_frame_get_side_data(frame, AV_FRAME_DATA_ICC_PROFILE) &&
        av_match_name(output->container->name, "image2,webp,gif") &&
        av_match_name(avcodec_get_name(output->encoder->codec_id), "mjpeg,webp,tiff,gif,bmp,targa"))
        add_loss(news,
                 is_hdr ? "the HDR tags (the picture will look flat; .avif and .png hold them)"
                        : "the wide gamut's tag (colours will look pale; .avif and .png hold it)");
}

int losses_tell(Losses *losses, const AVFrame *frame, const Holder *output)
{
    if (container_takes_anything(output->container))
        return STATUS_OK;
    News news = {.losses = losses};
    av_bprint_init(&news.text, 0, AV_BPRINT_SIZE_UNLIMITED);
    for (int i = 0; i < frame->nb_side_data; i++) {
        const AVFrameSideData *entry = frame->side_data[i];
        const char *name = av_frame_side_data_name(entry->type);
        if (entry->type == AV_FRAME_DATA_ICC_PROFILE && !profile_fits(entry, frame->format))
            add_loss(&news, "the ICC profile, which is for other channels (colours may differ)");
        else if (!side_data_is_trivial(entry))
            compare_kind(&news, name ? name : "side data of an unknown kind", output);
    }
    for (const AVDictionaryEntry *entry = NULL;
         (entry = av_dict_get(frame->metadata, MARK, entry, AV_DICT_IGNORE_SUFFIX));)
        if (!output->drops_tags || !strstr(entry->key, " tag"))
            compare_kind(&news, entry->key + strlen(MARK), output);
    compare_colours(&news, frame, output);
    const int status = compare_notes(&news, frame, output);
    if (news.text.len)
        notice("left out of the output: %s", news.text.str);
    av_bprint_finalize(&news.text, NULL);
    return status;
}
