/* IEEE 754 half-precision floats, as models store weights and some picture formats store samples.
 */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

static inline float float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t bits_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float half_to_float(uint16_t half)
{
    const uint32_t sign = (uint32_t)(half & 0x8000) << 16, magnitude = half & 0x7fff;
    if (magnitude >= 0x7c00)
        return float_of_bits(sign | 0x7f800000 | magnitude << 13);
    if (magnitude < 0x400)
        return float_of_bits(sign | bits_of_float((float)magnitude * 0x1p-24f));
    return float_of_bits(sign | ((magnitude << 13) + ((127 - 15) << 23)));
}

/* Rounds to nearest, ties to even. */
static inline uint16_t float_to_half(float value)
{
    const uint16_t sign = bits_of_float(value) >> 16 & 0x8000;
    const float magnitude = fabsf(value);
    if (isnan(value))
        return sign | 0x7e00;
    if (magnitude >= 65520)
        return sign | 0x7c00;
    if (magnitude < 0x1p-14f) /* beside 0.5, a float's last bit is worth 2^-24, as a subnormal's */
        return sign | (bits_of_float(magnitude + 0.5f) - bits_of_float(0.5f));
    const uint32_t bits = bits_of_float(magnitude) - ((127 - 15) << 23);
    return sign | (bits + 0xfff + (bits >> 13 & 1)) >> 13;
}
