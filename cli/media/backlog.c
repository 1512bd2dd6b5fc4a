#include "media/backlog.h"

#include <errno.h>
#include <libavutil/avstring.h>
#include <libavutil/mem.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"

enum { MAX_BYTES = 32 << 20, PACKET_OVERHEAD = 256 };

/* In the file, a packet is this, its data, and then a SideHead and the data of each side data. Only
 * the process that wrote it reads it. */
typedef struct PacketHead {
    int64_t pts, dts, duration;
    AVRational time_base;
    int size, stream_index, flags, side_count;
} PacketHead;

typedef struct SideHead {
    int type, size;
} SideHead;

static int fail_with_file(void)
{
    return FAIL("cannot use a temporary file for the sound that is waiting for the video: %s; free "
                "some space beside the output, or set TMPDIR",
                strerror(errno));
}

static int create_file(Backlog *backlog, const char *neighbour)
{
    const char *folder = getenv("TMPDIR");
    char *path = neighbour ? av_asprintf("%s-XXXXXX", neighbour)
                           : av_asprintf("%s/vinfer-XXXXXX", folder && *folder ? folder : "/tmp");
    if (!path)
        return OUT_OF_MEMORY();
    const int descriptor = mkstemp(path);
    backlog->file = descriptor < 0 ? NULL : fdopen(descriptor, "w+b");
    const int status = backlog->file ? STATUS_OK : fail_with_file();
    if (descriptor >= 0)
        unlink(path);
    av_free(path);
    return status;
}

static int put(FILE *file, const void *data, size_t size)
{
    return !size || fwrite(data, size, 1, file) == 1 ? STATUS_OK : fail_with_file();
}

static int get(FILE *file, void *data, size_t size)
{
    return !size || fread(data, size, 1, file) == 1 ? STATUS_OK : fail_with_file();
}

static int write_packet(Backlog *backlog, const AVPacket *packet)
{
    const PacketHead head = {
        packet->pts,  packet->dts,          packet->duration, packet->time_base,
        packet->size, packet->stream_index, packet->flags,    packet->side_data_elems};
    FILE *file = backlog->file;
    TRY(put(file, &head, sizeof head));
    TRY(put(file, packet->data, packet->size));
    for (int i = 0; i < head.side_count; i++) {
        const AVPacketSideData *side = &packet->side_data[i];
        TRY(put(file, &(SideHead){side->type, (int)side->size}, sizeof(SideHead)));
        TRY(put(file, side->data, side->size));
    }
    backlog->write_at = ftello(file);
    return STATUS_OK;
}

static int read_packet(FILE *file, AVPacket *packet)
{
    PacketHead head;
    TRY(get(file, &head, sizeof head));
    if (av_new_packet(packet, head.size) < 0)
        return OUT_OF_MEMORY();
    packet->pts = head.pts;
    packet->dts = head.dts;
    packet->duration = head.duration;
    packet->time_base = head.time_base;
    packet->stream_index = head.stream_index;
    packet->flags = head.flags;
    TRY(get(file, packet->data, head.size));
    for (int i = 0; i < head.side_count; i++) {
        SideHead side;
        TRY(get(file, &side, sizeof side));
        uint8_t *data = av_packet_new_side_data(packet, side.type, side.size);
        TRY(data ? get(file, data, side.size) : OUT_OF_MEMORY());
    }
    return STATUS_OK;
}

/* Leaves the packet empty, unless it fails. */
static int keep_in_memory(Backlog *backlog, AVPacket *packet)
{
    if (!backlog->first) {
        if (!(backlog->first = av_fifo_alloc2(64, sizeof(AVPacket *), AV_FIFO_FLAG_AUTO_GROW)))
            return OUT_OF_MEMORY();
        av_fifo_auto_grow_limit(backlog->first, SIZE_MAX);
    }
    AVPacket *kept = av_packet_alloc();
    if (!kept || av_fifo_write(backlog->first, (void *)&kept, 1) < 0) {
        av_packet_free(&kept);
        return OUT_OF_MEMORY();
    }
    av_packet_move_ref(kept, packet);
    backlog->bytes += kept->size + PACKET_OVERHEAD;
    return STATUS_OK;
}

/* Moves packets from the file into memory. */
static int refill(Backlog *backlog)
{
    if (fseeko(backlog->file, backlog->read_at, SEEK_SET) != 0)
        return fail_with_file();
    AVPacket *packet = av_packet_alloc();
    int status = packet ? STATUS_OK : OUT_OF_MEMORY();
    while (status == STATUS_OK && backlog->read_at < backlog->write_at &&
           backlog->bytes < MAX_BYTES) {
        status = read_packet(backlog->file, packet);
        if (status == STATUS_OK)
            status = keep_in_memory(backlog, packet);
        backlog->read_at = ftello(backlog->file);
    }
    av_packet_free(&packet);
    if (backlog->read_at == backlog->write_at)
        backlog->read_at = backlog->write_at = 0;
    if (status == STATUS_OK && fseeko(backlog->file, backlog->write_at, SEEK_SET) != 0)
        return fail_with_file();
    return status;
}

int backlog_is_full(const Backlog *backlog)
{
    return backlog->write_at || backlog->bytes >= MAX_BYTES;
}

int backlog_add(Backlog *backlog, AVPacket *packet, const char *neighbour)
{
    int status = STATUS_OK;
    if (backlog_is_full(backlog) && !backlog->file)
        status = create_file(backlog, neighbour);
    if (status == STATUS_OK)
        status = backlog_is_full(backlog) ? write_packet(backlog, packet)
                                          : keep_in_memory(backlog, packet);
    av_packet_unref(packet);
    return status;
}

const AVPacket *backlog_peek(const Backlog *backlog)
{
    AVPacket *packet;
    return backlog->first && av_fifo_peek(backlog->first, (void *)&packet, 1, 0) >= 0 ? packet
                                                                                      : NULL;
}

int backlog_take(Backlog *backlog, AVPacket **packet)
{
    av_fifo_read(backlog->first, (void *)packet, 1);
    backlog->bytes -= (*packet)->size + PACKET_OVERHEAD;
    return !backlog->bytes && backlog->write_at ? refill(backlog) : STATUS_OK;
}

void backlog_free(Backlog *backlog)
{
    for (AVPacket *packet; backlog->first && av_fifo_read(backlog->first, (void *)&packet, 1) >= 0;)
        av_packet_free(&packet);
    av_fifo_freep2(&backlog->first);
    if (backlog->file)
        fclose(backlog->file);
    *backlog = (Backlog){0};
}
