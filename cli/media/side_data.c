#include "media/side_data.h"

#include <libavutil/pixdesc.h>
#include <libavutil/stereo3d.h>

#include "base/message.h"
#include "media/compat.h"

static const struct {
    enum AVPacketSideDataType of_stream;
    enum AVFrameSideDataType of_frame;
} kinds[] = {
    {AV_PKT_DATA_DISPLAYMATRIX, AV_FRAME_DATA_DISPLAYMATRIX},
    {AV_PKT_DATA_MASTERING_DISPLAY_METADATA, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA},
    {AV_PKT_DATA_CONTENT_LIGHT_LEVEL, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL},
    {AV_PKT_DATA_ICC_PROFILE, AV_FRAME_DATA_ICC_PROFILE},
    {AV_PKT_DATA_SPHERICAL, AV_FRAME_DATA_SPHERICAL},
    {AV_PKT_DATA_STEREO3D, AV_FRAME_DATA_STEREO3D},
#ifdef HAS_AMBIENT_SIDE_DATA
    {AV_PKT_DATA_AMBIENT_VIEWING_ENVIRONMENT, AV_FRAME_DATA_AMBIENT_VIEWING_ENVIRONMENT},
#endif
};

int side_data_rides_on_frames(enum AVPacketSideDataType type)
{
    for (int i = 0; i < COUNT(kinds); i++)
        if (kinds[i].of_stream == type)
            return 1;
    return 0;
}

int side_data_is_trivial(const AVFrameSideData *entry)
{
    if (entry->type == AV_FRAME_DATA_STEREO3D)
        return ((const AVStereo3D *)entry->data)->type == AV_STEREO3D_2D;
    if (entry->type != AV_FRAME_DATA_A53_CC)
        return 0;
    /* Broadcasts keep the captions' channel open with triples that are invalid or hold no text. */
    for (size_t at = 0; at + 3 <= entry->size; at += 3)
        if (entry->data[at] & 4 && (entry->data[at + 1] | entry->data[at + 2]) & 0x7f)
            return 0;
    return 1;
}

int side_data_to_frame(AVFrame *frame, const AVStream *stream)
{
    for (int i = 0; i < COUNT(kinds); i++) {
        size_t size;
        const uint8_t *data = stream_side_data(stream, kinds[i].of_stream, &size);
        if (!data || av_frame_get_side_data(frame, kinds[i].of_frame))
            continue;
        AVFrameSideData *entry = av_frame_new_side_data(frame, kinds[i].of_frame, size);
        if (!entry)
            return OUT_OF_MEMORY();
        memcpy(entry->data, data, size);
    }
    return STATUS_OK;
}

int profile_fits(const AVFrameSideData *profile, enum AVPixelFormat format)
{
    enum { COLOUR_SPACE_AT = 16 };
    const int is_gray = av_pix_fmt_desc_get(format)->nb_components < 3 && format != AV_PIX_FMT_PAL8;
    return profile->size >= COLOUR_SPACE_AT + 4 &&
           !memcmp(profile->data + COLOUR_SPACE_AT, is_gray ? "GRAY" : "RGB ", 4);
}

int side_data_to_stream(AVStream *stream, const AVFrame *frame)
{
    for (int i = 0; i < COUNT(kinds); i++) {
        const AVFrameSideData *entry = av_frame_get_side_data(frame, kinds[i].of_frame);
        if (!entry || (entry->type == AV_FRAME_DATA_ICC_PROFILE &&
                       !profile_fits(entry, stream->codecpar->format)))
            continue;
        if (stream_set_side_data(stream, kinds[i].of_stream, entry->data, entry->size) < 0)
            return OUT_OF_MEMORY();
    }
    return STATUS_OK;
}
