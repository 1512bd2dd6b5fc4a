/* Seeded random numbers. */
#pragma once

#include <stdint.h>

/* SplitMix64: any seed will do. */
static inline uint32_t random_bits(uint64_t *state)
{
    uint64_t mixed = *state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return (uint32_t)((mixed ^ (mixed >> 31)) >> 32);
}

/* Both ends included. */
static inline int random_int(uint64_t *state, int low, int high)
{
    return low + (int)(random_bits(state) % (uint32_t)(high - low + 1));
}

static inline float random_float(uint64_t *state, float low, float high)
{
    return low + (high - low) * (float)(random_bits(state) >> 8) * 0x1p-24f;
}
