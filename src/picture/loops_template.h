/* The bodies of Loops, written for the compiler to vectorise. Included once for each instruction
 * set, with NAME and TARGET defined. */

TARGET static void NAME(load_u8)(float *restrict to, const uint8_t *restrict from, int count,
                                 Affine affine)
{
    for (int i = 0; i < count; i++)
        to[i] = from[i] * affine.gain + affine.bias;
}

TARGET static void NAME(load_u16)(float *restrict to, const uint16_t *restrict from, int count,
                                  Affine affine)
{
    for (int i = 0; i < count; i++)
        to[i] = from[i] * affine.gain + affine.bias;
}

TARGET static bool NAME(store_u8)(uint8_t *restrict to, const float *restrict from, int count,
                                  Affine affine)
{
    int invalid = 0;
    for (int i = 0; i < count; i++) {
        const float value = from[i] * affine.gain + (affine.bias + 0.5f);
        invalid |= -isnan(value);
        to[i] = (uint8_t)(int)limit(value, 0, 255);
    }
    return invalid;
}

TARGET static bool NAME(store_u16)(uint16_t *restrict to, const float *restrict from, int count,
                                   Affine affine, float max)
{
    int invalid = 0;
    for (int i = 0; i < count; i++) {
        const float value = from[i] * affine.gain + (affine.bias + 0.5f);
        invalid |= -isnan(value);
        to[i] = (uint16_t)(int)limit(value, 0, max);
    }
    return invalid;
}

TARGET static bool NAME(map)(float *restrict to, const float *restrict from, int count,
                             Affine affine)
{
    int invalid = 0;
    for (int i = 0; i < count; i++) {
        to[i] = from[i] * affine.gain + affine.bias;
        invalid |= -isnan(to[i]);
    }
    return invalid;
}

TARGET static void NAME(clip)(float *values, int count, float low, float high)
{
    for (int i = 0; i < count; i++)
        values[i] = limit(values[i], low, high);
}

TARGET static void NAME(add)(float *restrict to, const float *restrict from, int count,
                             float weight)
{
    for (int i = 0; i < count; i++)
        to[i] += from[i] * weight;
}

TARGET static void NAME(mix)(float *restrict to, const float *restrict from, int stride, int count,
                             const Mix *restrict mix)
{
    const float *second = from + stride, *third = second + stride;
    const Mix m = *mix;
    for (int i = 0; i < count; i++)
        to[i] = limit(from[i] * m.weights[0] + second[i] * m.weights[1] + third[i] * m.weights[2] +
                          m.bias,
                      m.low, m.high);
}

TARGET static void NAME(blend_u8)(float *restrict to, const uint8_t *const *rows, int count,
                                  const float *restrict weights)
{
    const uint8_t *a = rows[0], *b = rows[1], *c = rows[2], *d = rows[3];
    for (int i = 0; i < count; i++)
        to[i] = a[i] * weights[0] + b[i] * weights[1] + c[i] * weights[2] + d[i] * weights[3];
}

TARGET static void NAME(stretch)(float *restrict to, const float *restrict from, int groups,
                                 int factor, const int *restrict starts,
                                 const float *restrict weights)
{
    if (factor == 2)
        stretch_by(to, from, groups, 2, starts, weights);
    else if (factor == 3)
        stretch_by(to, from, groups, 3, starts, weights);
    else
        stretch_by(to, from, groups, 4, starts, weights);
}

TARGET static void NAME(halve)(float *restrict to, const float *restrict from, int count,
                               const float *restrict weights)
{
    for (ptrdiff_t i = 0; i < count; i++)
        to[i] = weigh(from + 2 * i, weights) + weigh(from + 2 * i + 4, weights + 4);
}

static const Loops NAME(loops) = {
    .load_u8 = NAME(load_u8),
    .load_u16 = NAME(load_u16),
    .store_u8 = NAME(store_u8),
    .store_u16 = NAME(store_u16),
    .map = NAME(map),
    .clip = NAME(clip),
    .add = NAME(add),
    .mix = NAME(mix),
    .blend_u8 = NAME(blend_u8),
    .stretch = NAME(stretch),
    .halve = NAME(halve),
};

#undef NAME
#undef TARGET
