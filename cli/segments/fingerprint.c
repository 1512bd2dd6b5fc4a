#include "segments/fingerprint.h"

#include <libavutil/avstring.h>
#include <libavutil/crc.h>

#include "base/message.h"
#include "base/signals.h"

enum { SAMPLED_PACKETS = 8 };

void fingerprint_begin(Fingerprint *print, const char *path)
{
    *print = (Fingerprint){.path = path, .next = -1};
    if (path)
        stat(path, &print->facts);
}

static int fail_as_changed(const Fingerprint *print)
{
    return FAIL("%s has changed during this run; put it back as it was and run again, which keeps "
                "the finished segments, or delete their folder to start again",
                print->path);
}

/* ---- Reading the input ---- */

static int64_t packet_checksum(const AVPacket *packet)
{
    const AVCRC *table = av_crc_get_table(AV_CRC_32_IEEE_LE);
    const uint64_t content = av_crc(table, packet->size, packet->data, packet->size);
    return (int64_t)(content ^ (uint64_t)packet->pts << 32);
}

/* Reads on from the input's place. Adds to `video`, unless that is NULL. */
static int hash_packets(Pipeline *pipeline, Hasher *hasher, int64_t count, Times *video)
{
    Input *input = &pipeline->sources->input;
    AVPacket *packet = av_packet_alloc();
    int status = packet ? STATUS_OK : OUT_OF_MEMORY();
    for (; status == STATUS_OK && !input->ended && count; count--) {
        status = input_read(input, packet);
        hasher_add_number(hasher, packet->pts);
        av_murmur3_update(hasher, packet->data, packet->size);
        if (status == STATUS_OK && video && !input->ended &&
            packet->stream_index == pipeline->feeds->decoder.stream->index)
            status = times_add(video, packet_checksum(packet));
        av_packet_unref(packet);
    }
    av_packet_free(&packet);
    return signals_caught() ? STATUS_FAILED : status;
}

/* The pipeline is needed only for an input of many files. */
static int hash_input(const Fingerprint *print, Pipeline *pipeline, Extent extent, Times *video,
                      Digest *digest)
{
    Hasher *hasher;
    TRY(hasher_create(&hasher));
    const int64_t count = extent == WHOLE_FILE ? INT64_MAX : SAMPLED_PACKETS;
    const int status = pipeline && print->has_many_files
                           ? hash_packets(pipeline, hasher, count, video)
                           : hasher_add_file(hasher, print->path, extent);
    *digest = hasher_finish(hasher);
    av_free(hasher);
    return status;
}

/* ---- The copy in the folder ---- */

typedef struct Stamp {
    char text[128];
} Stamp;

/* Without the device and inode, which differ between machines that share the file. */
static Stamp stamp_of(const Fingerprint *print)
{
    const struct stat *facts = &print->facts;
    Stamp stamp = {"many files"};
    if (!print->has_many_files)
        snprintf(stamp.text, sizeof stamp.text, "%lld %lld.%09ld %lld.%09ld",
                 (long long)facts->st_size, (long long)facts->st_mtim.tv_sec,
                 facts->st_mtim.tv_nsec, (long long)facts->st_ctim.tv_sec, facts->st_ctim.tv_nsec);
    return stamp;
}

/* A copy that is missing, damaged or stale is passed over. */
static int load(Fingerprint *print, const Folder *folder)
{
    json_t *root = folder_read_fingerprint(folder), *packets;
    const char *stamp, *whole;
    int status = STATUS_OK;
    if (!json_unpack(root, "{ss ss so}", "stamp", &stamp, "checksum", &whole, "packets",
                     &packets) &&
        !strcmp(stamp, stamp_of(print).text)) {
        av_strlcpy(print->whole.text, whole, sizeof print->whole.text);
        for (size_t i = 0; status == STATUS_OK && i < json_array_size(packets); i++)
            status = times_add(&print->packets, json_integer_value(json_array_get(packets, i)));
        print->is_saved = 1;
    }
    json_decref(root);
    return status;
}

int fingerprint_save(Fingerprint *print, const Folder *folder)
{
    TRY(fingerprint_check_file(print));
    if (print->is_saved)
        return STATUS_OK;
    json_t *packets = json_array();
    int failed = 0;
    for (int i = 0; i < print->packets.count; i++)
        failed |= json_array_append_new(packets, json_integer(print->packets.items[i]));
    json_t *root = json_pack("{ss ss so}", "stamp", stamp_of(print).text, "checksum",
                             print->whole.text, "packets", packets);
    const int status = root && !failed ? folder_write_fingerprint(folder, root) : OUT_OF_MEMORY();
    json_decref(root);
    print->is_saved = 1;
    return status;
}

int fingerprint_take(Fingerprint *print, Pipeline *pipeline, const Folder *folder,
                     int (*rewind)(Pipeline *pipeline))
{
    const AVFormatContext *file = pipeline->sources->input.file;
    print->has_many_files = !file->pb || av_match_name(file->iformat->name, "concat,hls,dash,imf");
    if (folder)
        TRY(load(print, folder));
    if (!print->is_saved) {
        TRY(hash_input(print, pipeline, WHOLE_FILE, &print->packets, &print->whole));
        TRY(print->has_many_files ? rewind(pipeline) : STATUS_OK);
    }
    TRY(hash_input(print, pipeline, SAMPLE_OF_FILE, NULL, &print->sample));
    return print->has_many_files ? rewind(pipeline) : STATUS_OK;
}

/* ---- Checks ---- */

static int is_same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static int compare_file(Fingerprint *print)
{
    struct stat now, *then = &print->facts;
    if (stat(print->path, &now) != 0 || now.st_ino != then->st_ino ||
        now.st_size != then->st_size || !is_same_time(now.st_mtim, then->st_mtim))
        return fail_as_changed(print);
    if (is_same_time(now.st_ctim, then->st_ctim))
        return STATUS_OK;
    /* A new mode or link changes only this time, but so does a rewrite that covers its tracks. */
    Digest whole;
    TRY(hash_input(print, NULL, WHOLE_FILE, NULL, &whole));
    *then = now;
    return strcmp(whole.text, print->whole.text) ? fail_as_changed(print) : STATUS_OK;
}

int fingerprint_check_file(Fingerprint *print)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (print->has_many_files)
        return STATUS_OK;
    pthread_mutex_lock(&lock);
    const int status = compare_file(print);
    pthread_mutex_unlock(&lock);
    return status;
}

void fingerprint_note_seek(Fingerprint *print)
{
    print->next = -1;
}

int fingerprint_check_packet(Fingerprint *print, const AVPacket *packet)
{
    const Times *known = &print->packets;
    if (!print->has_many_files)
        return STATUS_OK;
    if (!packet)
        return print->next == known->count ? STATUS_OK : fail_as_changed(print);
    const int64_t checksum = packet_checksum(packet);
    if (print->next < 0)
        for (print->next = 0; print->next < known->count && known->items[print->next] != checksum;)
            print->next++;
    if (print->next == known->count || known->items[print->next] != checksum)
        return fail_as_changed(print);
    print->next++;
    return STATUS_OK;
}

int fingerprint_check_many_files(Fingerprint *print, Pipeline *pipeline)
{
    Digest whole;
    TRY(hash_input(print, pipeline, WHOLE_FILE, NULL, &whole));
    return strcmp(whole.text, print->whole.text) ? fail_as_changed(print) : STATUS_OK;
}

void fingerprint_free(Fingerprint *print)
{
    av_freep(&print->packets.items);
}
