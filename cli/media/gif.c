#include "media/gif.h"

#include <libavutil/intreadwrite.h>
#include <string.h>

enum { SCREEN_FLAGS_AT = 10, EXTENSION = 0x21, IMAGE = 0x2c };

static int palette_bytes(int flags)
{
    return flags & 0x80 ? 6 << (flags & 7) : 0;
}

/* Data comes in pieces, each after its length, up to an empty one. */
static void read_pieces(AVIOContext *io, GifFacts *facts)
{
    uint8_t piece[255];
    int is_loop = 0;
    for (int size; (size = avio_r8(io)) && avio_read(io, piece, size) == size;) {
        if (is_loop && size == 3 && piece[0] == 1) /* it counts the repeats */
            facts->plays = AV_RL16(piece + 1) ? AV_RL16(piece + 1) + 1 : 0;
        is_loop = size == 11 && !memcmp(piece, "NETSCAPE2.0", 11);
    }
}

GifFacts gif_survey(AVIOContext *io)
{
    GifFacts facts = {.plays = 1};
    avio_seek(io, SCREEN_FLAGS_AT, SEEK_SET);
    avio_skip(io, 2 + palette_bytes(avio_r8(io)));
    for (int kind; !facts.is_cut_short && ((kind = avio_r8(io)) == EXTENSION || kind == IMAGE);) {
        if (kind == IMAGE) {
            avio_skip(io, 8);
            avio_skip(io, palette_bytes(avio_r8(io)));
        }
        avio_r8(io); /* an extension's kind, or an image's code size */
        read_pieces(io, &facts);
        facts.is_cut_short = io->eof_reached;
    }
    return facts;
}
