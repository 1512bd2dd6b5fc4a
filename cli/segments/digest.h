/* Checksums of content: 128 bits of MurmurHash3, as hex. They find accidents, not forgeries, and
 * keep up with a disk. */
#pragma once

#include <libavutil/murmur3.h>

enum { DIGEST_LENGTH = 32 };

typedef struct Digest {
    char text[DIGEST_LENGTH + 1];
} Digest;

typedef struct AVMurMur3 Hasher;

/* Free it with av_free. */
int hasher_create(Hasher **hasher);
void hasher_add_text(Hasher *hasher, const char *text);
void hasher_add_number(Hasher *hasher, int64_t number);

/* Ends a digest, and starts the next. */
Digest hasher_finish(Hasher *hasher);

/* A sample is the size and 4 MiB from all over the file: its cost does not grow. */
typedef enum Extent { WHOLE_FILE, SAMPLE_OF_FILE } Extent;

int hasher_add_file(Hasher *hasher, const char *path, Extent extent);
