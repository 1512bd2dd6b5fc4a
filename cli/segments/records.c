#include "segments/records.h"

#include <libavcodec/defs.h>
#include <libavutil/avstring.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/mem.h>
#include <string.h>
#include <sys/stat.h>

#include "base/message.h"

enum { HEAD_SIZE = 8, MAX_RECORD_SIZE = INT_MAX - AV_INPUT_BUFFER_PADDING_SIZE };

static int start_checksum(Hasher **hasher, const Manifest *manifest, int index)
{
    TRY(hasher_create(hasher));
    hasher_add_text(*hasher, manifest->checksum.text);
    hasher_add_number(*hasher, index);
    return STATUS_OK;
}

int records_create(RecordWriter *writer, const Folder *folder, const Manifest *manifest, int index)
{
    writer->file.workshop = folder->path;
    TRY(start_checksum(&writer->hasher, manifest, index));
    return destination_open(&writer->file, folder_segment(folder, index).text);
}

static int put(RecordWriter *writer, const void *data, size_t size)
{
    AVIOContext *io = writer->file.io;
    av_murmur3_update(writer->hasher, data, size);
    avio_write(io, data, (int)size);
    return io->error < 0 ? fail_to_write(writer->file.name, io->error) : STATUS_OK;
}

static int put_head(RecordWriter *writer, RecordKind kind, size_t size)
{
    if (size > MAX_RECORD_SIZE)
        return fail_to_write(writer->file.name, AVERROR(ERANGE));
    uint8_t head[HEAD_SIZE];
    AV_WL32(head, kind);
    AV_WL32(head + 4, size);
    return put(writer, head, sizeof head);
}

int records_add(RecordWriter *writer, RecordKind kind, const char *name, const void *data,
                size_t size)
{
    const size_t name_size = name ? strlen(name) + 1 : 0;
    TRY(put_head(writer, kind, name_size + size));
    if (name)
        TRY(put(writer, name, name_size));
    return size ? put(writer, data, size) : STATUS_OK;
}

int records_add_numbers(RecordWriter *writer, RecordKind kind, const int64_t *numbers, int count)
{
    TRY(put_head(writer, kind, count * sizeof *numbers));
    for (int i = 0; i < count; i++) {
        uint8_t bytes[sizeof *numbers];
        AV_WL64(bytes, numbers[i]);
        TRY(put(writer, bytes, sizeof bytes));
    }
    return STATUS_OK;
}

int records_commit(RecordWriter *writer)
{
    const Digest checksum = hasher_finish(writer->hasher);
    avio_write(writer->file.io, (const uint8_t *)checksum.text, DIGEST_LENGTH);
    return destination_commit(&writer->file);
}

void records_close_writer(RecordWriter *writer)
{
    destination_close(&writer->file);
    av_freep(&writer->hasher);
}

int records_open(RecordReader *reader, const Folder *folder, int index)
{
    *reader = (RecordReader){.path = folder_segment(folder, index)};
    char *url = av_asprintf("file:%s", reader->path.text);
    const int result = url ? avio_open(&reader->io, url, AVIO_FLAG_READ) : AVERROR(ENOMEM);
    av_free(url);
    if (result < 0)
        return FAIL("cannot read %s: %s", reader->path.text, av_err2str(result));
    reader->end = avio_size(reader->io) - DIGEST_LENGTH;
    return STATUS_OK;
}

static int has_checksum(RecordReader *reader, Hasher *hasher)
{
    uint8_t block[1 << 16];
    for (int64_t left = reader->end; left > 0;) {
        const int size = avio_read(reader->io, block, (int)FFMIN(left, COUNT(block)));
        if (size <= 0)
            return 0;
        av_murmur3_update(hasher, block, size);
        left -= size;
    }
    return avio_read(reader->io, block, DIGEST_LENGTH) == DIGEST_LENGTH &&
           !memcmp(block, hasher_finish(hasher).text, DIGEST_LENGTH);
}

int records_verify(const Folder *folder, const Manifest *manifest, int index, int *is_sound)
{
    const Path path = folder_segment(folder, index);
    struct stat facts;
    *is_sound = 0;
    if (stat(path.text, &facts) != 0)
        return STATUS_OK;
    if (!S_ISREG(facts.st_mode))
        return FAIL("%s is not a segment's file; remove it", path.text);
    Hasher *hasher;
    RecordReader reader;
    TRY(start_checksum(&hasher, manifest, index));
    const int status = records_open(&reader, folder, index);
    if (status == STATUS_OK && !(*is_sound = has_checksum(&reader, hasher)))
        notice("%s is damaged, or of another job: it must be computed again", path.text);
    records_close_reader(&reader);
    av_free(hasher);
    return status;
}

int records_fail(const RecordReader *reader)
{
    return FAIL("cannot make sense of %s; delete it and run again", reader->path.text);
}

int records_next(RecordReader *reader)
{
    reader->kind = RECORD_END;
    if (reader->next == reader->end)
        return STATUS_OK;
    uint8_t head[HEAD_SIZE];
    if (avio_seek(reader->io, reader->next, SEEK_SET) < 0 ||
        avio_read(reader->io, head, HEAD_SIZE) != HEAD_SIZE)
        return records_fail(reader);
    const int64_t size = AV_RL32(head + 4);
    reader->kind = AV_RL32(head);
    reader->next += HEAD_SIZE + size;
    if (reader->kind == RECORD_END || size > MAX_RECORD_SIZE || reader->next > reader->end)
        return records_fail(reader);
    reader->size = (int)size;
    return STATUS_OK;
}

int records_read(RecordReader *reader, AVBufferRef **data)
{
    if (!(*data = av_buffer_alloc(reader->size + AV_INPUT_BUFFER_PADDING_SIZE)))
        return OUT_OF_MEMORY();
    memset((*data)->data + reader->size, 0, AV_INPUT_BUFFER_PADDING_SIZE);
    if (!reader->size || avio_read(reader->io, (*data)->data, reader->size) == reader->size)
        return STATUS_OK;
    av_buffer_unref(data);
    return records_fail(reader);
}

int records_read_numbers(RecordReader *reader, int64_t *numbers, int count)
{
    for (int i = 0; i < count; i++)
        numbers[i] = (int64_t)avio_rl64(reader->io);
    const int is_whole = reader->size == count * (int)sizeof *numbers && !avio_feof(reader->io);
    return is_whole ? STATUS_OK : records_fail(reader);
}

void records_close_reader(RecordReader *reader)
{
    avio_closep(&reader->io);
}
