/* Reading and writing UTF-8. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <libavutil/avstring.h>
#include <libavutil/common.h>

/* Reads a character before `end` and moves past it, even if it is malformed. */
static inline bool utf8_read(const uint8_t **at, const uint8_t *end, int32_t *code)
{
    return av_utf8_decode(code, at, end, AV_UTF8_FLAG_ACCEPT_NON_CHARACTERS) >= 0;
}

/* Writes up to four bytes, and gives their end. What is no character becomes U+FFFD. */
static inline char *utf8_write(char *to, uint32_t code)
{
    if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
        code = 0xfffd;
    uint8_t byte;
    PUT_UTF8(code, byte, *to++ = (char)byte;)
    return to;
}

static inline bool is_surrogate_pair(uint32_t high, uint32_t low)
{
    return high >> 10 == 0x36 && low >> 10 == 0x37;
}

static inline uint32_t join_surrogates(uint32_t high, uint32_t low)
{
    return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}
