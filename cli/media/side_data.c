#include "media/side_data.h"

#include "media/compat.h"
#include "message.h"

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
};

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

int side_data_to_stream(AVStream *stream, const AVFrame *frame)
{
    for (int i = 0; i < COUNT(kinds); i++) {
        const AVFrameSideData *entry = av_frame_get_side_data(frame, kinds[i].of_frame);
        if (entry && stream_set_side_data(stream, kinds[i].of_stream, entry->data, entry->size) < 0)
            return OUT_OF_MEMORY();
    }
    return STATUS_OK;
}
