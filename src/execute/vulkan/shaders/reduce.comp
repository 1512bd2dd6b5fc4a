// Brings each row or each column down to one pixel, with a workgroup for each. The order of the
// sums is fixed, so the result is the same every time.
#version 450
#include "step.glsl"

layout(local_size_x = REDUCE_THREADS) in;

shared vec4 parts[REDUCE_THREADS];

vec4 merge(vec4 a, vec4 b)
{
    return KIND == REDUCE_MAX ? max(a, b) : a + b;
}

void main()
{
    const Quads from = P.from;
    const int thread = int(gl_LocalInvocationIndex), line = workgroup().y, plane = workgroup().z;
    const bool along_rows = (P.flags & REDUCE_ALONG_ROWS) != 0;
    const ivec2 start = along_rows ? ivec2(0, line) : ivec2(line, 0);
    const int count = along_rows ? from.width : from.height;
    const vec4 mean = KIND == REDUCE_VARIANCE ? load_quad(P.second, start.x, start.y, plane) : vec4(0);

    vec4 part = vec4(KIND == REDUCE_MAX ? uintBitsToFloat(0xff800000u) : 0);
    for (int i = thread; i < count; i += REDUCE_THREADS) {
        const ivec2 place = start + (along_rows ? ivec2(i, 0) : ivec2(0, i));
        const vec4 x = load_quad(from, place.x, place.y, plane) - mean;
        part = merge(part, KIND == REDUCE_VARIANCE ? x * x : x);
    }
    parts[thread] = part;
    for (int left = REDUCE_THREADS / 2; left > 0; left /= 2) {
        barrier();
        if (thread < left)
            parts[thread] = merge(parts[thread], parts[thread + left]);
    }
    if (thread == 0)
        finish(KIND == REDUCE_MAX ? parts[0] : parts[0] / count, ivec3(start, plane));
}
