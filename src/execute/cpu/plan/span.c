#include "execute/cpu/plan/span.h"

Span span_union(Span a, Span b)
{
    if (span_length(a) <= 0)
        return b;
    if (span_length(b) <= 0)
        return a;
    return (Span){min_int(a.begin, b.begin), max_int(a.end, b.end)};
}

Span mapping_groups(const Mapping *mapping, Span span)
{
    return (Span){mapping->anchor + round_down(span.begin - mapping->anchor, mapping->group),
                  mapping->anchor + round_up(span.end - mapping->anchor, mapping->group)};
}

Span mapping_inputs(const Mapping *mapping, Span span)
{
    if (mapping->up > 1) /* spares most steps the divisions, on every row */
        span = (Span){divide_down(span.begin, mapping->up), divide_up(span.end, mapping->up)};
    return (Span){span.begin * mapping->down - mapping->before,
                  span.end * mapping->down - mapping->before + mapping->reach};
}

int fold_position(int position, int size, PadMode mode)
{
    if (position >= 0 && position < size)
        return position;
    if (mode == PAD_ZERO)
        return -1;
    if (mode == PAD_EDGE || size == 1)
        return clamp_int(position, 0, size - 1);
    const int repeated = mode == PAD_SYMMETRIC;
    const int period = 2 * (size - 1 + repeated);
    const int phase = position - round_down(position, period);
    return phase < size ? phase : period - repeated - phase;
}

Span fold_span(Span span, int size, PadMode mode)
{
    int first = span.begin, last = span.end - 1;
    if (mode == PAD_REFLECT || mode == PAD_SYMMETRIC) {
        const int repeated = mode == PAD_SYMMETRIC;
        if (span.begin < 0)
            last = max_int(last, -span.begin - repeated);
        if (span.end > size)
            first = min_int(first, 2 * size - 1 + repeated - span.end);
    }
    return (Span){clamp_int(first, 0, size - 1), clamp_int(last, 0, size - 1) + 1};
}
