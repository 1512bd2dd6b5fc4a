/* One lane at a time, for the compiler to vectorise as it can. */
#include <math.h>

#include "picture/loops/loops.h"

#define NAME portable_loops
#define TARGET
enum { LANES = 1 };
typedef float Vector;
typedef int Flags;

static inline Vector load(const float *from)
{
    return *from;
}

static inline void store(float *to, Vector values)
{
    *to = values;
}

static inline Vector splat(float value)
{
    return value;
}

static inline Vector widen_u8(const uint8_t *from)
{
    return *from;
}

static inline Vector widen_u16(const uint16_t *from)
{
    return *from;
}

static inline void narrow_u8(uint8_t *to, Vector values)
{
    *to = (uint8_t)(int)values;
}

static inline void narrow_four_u8(uint8_t *to, Vector a, Vector b, Vector c, Vector d)
{
    const Vector values[] = {a, b, c, d};
    for (int i = 0; i < 4; i++)
        narrow_u8(to + i, values[i] > 0 ? values[i] : 0);
}

static inline void narrow_u16(uint16_t *to, Vector values)
{
    *to = (uint16_t)(int)values;
}

static inline Vector at_least(Vector values, Vector low)
{
    return values > low ? values : low;
}

static inline Vector at_most(Vector values, Vector high)
{
    return values < high ? values : high;
}

static inline Flags flag_nan(Flags flags, Vector a, Vector b)
{
    return flags | isunordered(a, b);
}

static inline bool any_flag(Flags flags)
{
    return flags;
}

static inline void store_zipped(float *to, Vector even, Vector odd)
{
    to[0] = even;
    to[1] = odd;
}

#include "picture/loops/template.h"
