#include "segments/digest.h"

#include <errno.h>
#include <fcntl.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/mem.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"
#include "base/signals.h"

enum { BLOCK = 1 << 16, SAMPLED_BLOCKS = 64 };

int hasher_create(Hasher **hasher)
{
    if (!(*hasher = av_murmur3_alloc()))
        return OUT_OF_MEMORY();
    av_murmur3_init(*hasher);
    return STATUS_OK;
}

void hasher_add_text(Hasher *hasher, const char *text)
{
    av_murmur3_update(hasher, (const uint8_t *)text, strlen(text) + 1);
}

void hasher_add_number(Hasher *hasher, int64_t number)
{
    uint8_t bytes[8];
    AV_WL64(bytes, number);
    av_murmur3_update(hasher, bytes, sizeof bytes);
}

Digest hasher_finish(Hasher *hasher)
{
    /* libavutil gives another result if the last piece is short and just fills a block. */
    static const uint8_t long_piece[32];
    av_murmur3_update(hasher, long_piece, sizeof long_piece);
    uint8_t bytes[DIGEST_LENGTH / 2];
    av_murmur3_final(hasher, bytes);
    av_murmur3_init(hasher);
    Digest digest;
    for (int i = 0; i < COUNT(bytes); i++)
        snprintf(digest.text + 2 * i, 3, "%02x", bytes[i]);
    return digest;
}

/* Gives 0 or an errno. */
static int add_blocks(Hasher *hasher, int file, Extent extent)
{
    struct stat facts;
    if (fstat(file, &facts) != 0)
        return errno;
    if (!S_ISREG(facts.st_mode))
        return ESPIPE;
    hasher_add_number(hasher, facts.st_size);
    off_t gap = 0;
    if (extent == SAMPLE_OF_FILE && facts.st_size > BLOCK * SAMPLED_BLOCKS)
        gap = (facts.st_size - BLOCK * SAMPLED_BLOCKS) / (SAMPLED_BLOCKS - 1);
    uint8_t block[BLOCK];
    for (off_t at = 0; at < facts.st_size;) {
        if (signals_caught())
            return EINTR;
        const ssize_t size = pread(file, block, BLOCK, at);
        if (size <= 0)
            return size ? errno : EIO;
        av_murmur3_update(hasher, block, size);
        at += size + gap;
    }
    return 0;
}

int hasher_add_file(Hasher *hasher, const char *path, Extent extent)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const int error = file < 0 ? errno : add_blocks(hasher, file, extent);
    if (file >= 0)
        close(file);
    if (error == EINTR)
        return STATUS_FAILED;
    if (error == ESPIPE)
        return FAIL("%s is a folder, pipe or device; a job in segments needs a file there", path);
    return error ? FAIL("cannot read %s: %s", path, strerror(error)) : STATUS_OK;
}
