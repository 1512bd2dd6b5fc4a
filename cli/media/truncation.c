#include "media/truncation.h"

#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/opt.h>

static int index_passes(const AVFormatContext *file, int64_t size)
{
    for (unsigned i = 0; i < file->nb_streams; i++) {
        const int count = avformat_index_get_entries_count(file->streams[i]);
        const AVIndexEntry *last = avformat_index_get_entry(file->streams[i], count - 1);
        if (last && last->pos + last->size > size)
            return 1;
    }
    return 0;
}

/* An AVI file is a row of RIFF chunks. One that was written to a pipe does not know their size. */
static int chunks_pass(AVIOContext *io, int64_t size)
{
    const int64_t place = avio_tell(io);
    int64_t end = 0;
    while (end < size && avio_seek(io, end + end % 2, SEEK_SET) >= 0 &&
           avio_rl32(io) == MKTAG('R', 'I', 'F', 'F')) {
        const uint32_t length = avio_rl32(io);
        if (length == UINT32_MAX)
            break;
        end += end % 2 + 8 + length;
    }
    avio_seek(io, place, SEEK_SET);
    return end > size;
}

int is_cut_short(const Input *input)
{
    const AVFormatContext *file = input->file;
    const char *demuxer = file->iformat->name;
    if (!file->pb)
        return 0;
    const int64_t size = input->is_live ? avio_tell(file->pb) : avio_size(file->pb);
    int64_t packet_size;
    if (av_match_name(demuxer, "yuv4mpegpipe,dv"))
        return input->video_bytes_end && size != input->video_bytes_end;
    if (!strcmp(demuxer, "mpegts") &&
        av_opt_get_int(file->priv_data, "ts_packetsize", 0, &packet_size) >= 0 && packet_size)
        return size % packet_size != 0;
    if (input->is_live)
        return 0;
    if (!strcmp(demuxer, "avi"))
        return chunks_pass(file->pb, size);
    if (av_match_name("mov", demuxer))
        return index_passes(file, size);
    return input->gif.is_cut_short;
}

/* Segments, which may hold a whole thumbnail, come before the scan. No byte of that looks like the
 * marker of the end. */
static int lacks_jpeg_end(const uint8_t *data, int64_t size)
{
    enum { START_OF_SCAN = 0xffda, END_OF_IMAGE = 0xffd9 };
    int64_t at = 2;
    while (at + 4 <= size && data[at] == 0xff && AV_RB16(data + at) != START_OF_SCAN)
        at += data[at + 1] == 0xff ? 1 : 2 + AV_RB16(data + at + 2);
    for (; at + 2 <= size; at++)
        if (AV_RB16(data + at) == END_OF_IMAGE)
            return 0;
    return 1;
}

int is_partial_picture(const Input *input, const AVPacket *packet)
{
    const AVFormatContext *file = input->file;
    return file->streams[packet->stream_index]->codecpar->codec_id == AV_CODEC_ID_MJPEG &&
           av_match_name(file->iformat->name, "image2,image2pipe,jpeg_pipe,mjpeg") &&
           packet->size && lacks_jpeg_end(packet->data, packet->size);
}
