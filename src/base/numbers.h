/* Small integer helpers. */
#pragma once

#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

static inline int min_int(int a, int b)
{
    return a < b ? a : b;
}

static inline int max_int(int a, int b)
{
    return a > b ? a : b;
}

static inline int clamp_int(int value, int low, int high)
{
    return min_int(max_int(value, low), high);
}

/* These take any value and a positive divisor, and round as on the number line. */
static inline int divide_down(int value, int divisor)
{
    return value / divisor - (value % divisor < 0);
}

static inline int divide_up(int value, int divisor)
{
    return value / divisor + (value % divisor > 0);
}

static inline int round_down(int value, int multiple)
{
    return divide_down(value, multiple) * multiple;
}

static inline int round_up(int value, int multiple)
{
    return divide_up(value, multiple) * multiple;
}
