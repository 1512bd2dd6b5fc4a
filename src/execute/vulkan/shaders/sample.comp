// The operators that fetch each quad of their result from a few places, with a thread for each.
#version 450
#include "step.glsl"

layout(local_size_x = PLAIN_WIDTH, local_size_y = PLAIN_HEIGHT) in;

ARRAY(restrict readonly, Pictures, Quads, 8);

// `weights` lists the inputs. The table has, for each plane, four inputs and then four channels.
vec4 selected(ivec3 place)
{
    Pictures inputs = Pictures(table_address(P.weights));
    Vectors table = Vectors(table_address(P.table));
    const ivec4 from = floatBitsToInt(table.at[2 * place.z]);
    const ivec4 channels = floatBitsToInt(table.at[2 * place.z + 1]);
    if (from == from.xxxx && channels == (channels.x & ~3) + ivec4(0, 1, 2, 3))
        return load_quad(inputs.at[from.x], place.x, place.y, channels.x >> 2);
    vec4 values;
    [[unroll]] for (int lane = 0; lane < 4; lane++)
        values[lane] = load_channel(inputs.at[from[lane]], place.x, place.y, channels[lane]);
    return values;
}

vec4 shuffled(ivec3 place)
{
    const int block = P.block;
    vec4 values;
    [[unroll]] for (int lane = 0; lane < 4; lane++) {
        const int c = min(4 * place.z + lane, P.to.channels - 1);
        values[lane] = KIND == SAMPLE_DEPTH_TO_SPACE
                           ? load_channel(P.from, place.x / block, place.y / block,
                                          (c * block + place.y % block) * block + place.x % block)
                           : load_channel(P.from, place.x * block + c % block,
                                          place.y * block + c / block % block, c / (block * block));
    }
    return values;
}

vec4 pooled(ivec3 place)
{
    const ivec2 corner = place.xy * P.stride - ivec2(P.left, P.top);
    vec4 largest = vec4(uintBitsToFloat(0xff800000u));
    for (int y = 0; y < P.kernel_height; y++)
        for (int x = 0; x < P.kernel_width; x++)
            largest = max(largest, load_padded(P.from, corner + ivec2(x, y), place.z, P.border));
    return largest;
}

// The table has, for each column and then for each row, four places and then their weights.
vec4 resized(ivec3 place)
{
    Vectors table = Vectors(table_address(P.table));
    const int row = P.to.width + place.y, taps = P.kernel_width;
    const ivec4 xs = floatBitsToInt(table.at[2 * place.x]), ys = floatBitsToInt(table.at[2 * row]);
    const vec4 across = table.at[2 * place.x + 1], down = table.at[2 * row + 1];
    vec4 sum = vec4(0);
    for (int i = 0; i < taps; i++)
        for (int j = 0; j < taps; j++)
            sum += down[i] * across[j] * load_quad(P.from, xs[j], ys[i], place.z);
    return sum;
}

vec4 warped(ivec3 place)
{
    const int flags = P.flags;
    const vec2 size = vec2(P.from.width, P.from.height);
    const vec2 wanted = load_quad(P.second, place.x, place.y, 0).xy;
    if (any(are_nan(wanted.xyxy)))
        return vec4(wanted.x + wanted.y);
    precise vec2 at = (flags & WARP_ALIGNS_CORNERS) != 0 ? (wanted + 1) * 0.5 * (size - 1)
                                                         : ((wanted + 1) * size - 1) * 0.5;
    at = (flags & WARP_REPEATS_EDGE) != 0 ? clamp(at, vec2(0), size - 1) : clamp(at, vec2(-1), size);
    if ((flags & WARP_IS_NEAREST) != 0)
        at = roundEven(at);
    const vec2 part = at - floor(at);
    vec4 sum = vec4(0);
    [[unroll]] for (int i = 0; i < 4; i++) {
        const ivec2 side = ivec2(i & 1, i >> 1);
        const vec2 weights = mix(1 - part, part, bvec2(side));
        sum += weights.x * weights.y *
               load_padded(P.from, ivec2(floor(at)) + side, place.z, BORDER_ZEROS);
    }
    return sum;
}

vec4 sampled(ivec3 place)
{
    if (KIND == SAMPLE_SELECT)
        return selected(place);
    if (KIND == SAMPLE_DEPTH_TO_SPACE || KIND == SAMPLE_SPACE_TO_DEPTH)
        return shuffled(place);
    if (KIND == SAMPLE_MAX_POOL)
        return pooled(place);
    if (KIND == SAMPLE_RESIZE)
        return resized(place);
    if (KIND == SAMPLE_WARP)
        return warped(place);
    return load_padded(P.from, place.xy - ivec2(P.left, P.top), place.z, P.border);
}

void main()
{
    const ivec3 place = plain_place();
    if (place.x < P.to.width && place.y < P.to.height)
        finish(sampled(place), place);
}
