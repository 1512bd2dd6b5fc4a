#include "media/sequence.h"

#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/mem.h>

#include "base/message.h"
#include "files/names.h"

int sequence_open(Sequence *sequence, const char *pattern, int first_number, int loops)
{
    Listing *listing = &sequence->listing;
    sequence->loops = loops;
    TRY(list_numbered(listing, pattern, first_number));
    const ListedFile *files = listing->files;
    int before_gap = 0;
    while (before_gap + 1 < listing->count &&
           files[before_gap + 1].number == files[before_gap].number + 1)
        before_gap++;
    if (before_gap + 1 >= listing->count) {
        listing_free(listing);
        return STATUS_OK;
    }
    const int missing = files[listing->count - 1].number - files[0].number + 1 - listing->count;
    notice("%s has a gap after %s (%d missing in all): the %d pictures that exist follow one "
           "another, and are numbered afresh",
           pattern, av_basename(files[before_gap].path), missing, listing->count);
    return STATUS_OK;
}

static int read_whole(const char *path, AVPacket *packet)
{
    AVIOContext *io = NULL;
    char *url = url_of(path, 0);
    int result = url ? avio_open(&io, url, AVIO_FLAG_READ) : AVERROR(ENOMEM);
    av_free(url);
    if (result < 0)
        return result;
    const int64_t size = avio_size(io);
    result =
        size > 0 && size < INT_MAX ? av_get_packet(io, packet, (int)size) : AVERROR_INVALIDDATA;
    avio_closep(&io);
    return result;
}

int sequence_read(Sequence *sequence, AVPacket *packet, const char **name)
{
    const Listing *listing = &sequence->listing;
    if (sequence->next >= listing->count && !sequence->loops)
        return AVERROR_EOF;
    const int64_t frame = sequence->next++;
    const char *path = listing->files[frame % listing->count].path;
    const int result = read_whole(path, packet);
    if (result < 0)
        return result;
    *name = av_basename(path);
    packet->pts = packet->dts = frame;
    packet->duration = 1;
    packet->pos = -1;
    packet->flags |= AV_PKT_FLAG_KEY;
    return 0;
}

void sequence_close(Sequence *sequence)
{
    listing_free(&sequence->listing);
}
