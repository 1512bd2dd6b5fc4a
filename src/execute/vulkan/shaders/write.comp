// Takes an output of the network: as planes of floats, or as the samples of a frame, made as
// picture/mapping.c and picture/planes.c make them on the host. A thread makes four samples of a
// row, so that it stores whole words.
#version 450
#define PARAMETERS WriteParameters
#include "common.glsl"
#include "frame.glsl"

layout(local_size_x = PLAIN_WIDTH, local_size_y = PLAIN_HEIGHT) in;

const vec3 LUMA_OF_RGB = vec3(0.299, 0.587, 0.114);

bool has(int flag)
{
    return (P.flags & flag) != 0;
}

void watch(vec4 values)
{
    if (any(equal(floatBitsToUint(values) & 0x7f800000u, uvec4(0x7f800000u))))
        WordsOut(P.alarms).at[ALARM_NOT_FINITE] = 1;
}

// A value of the network at a place in the result, as a colour or a sample.
float decode(int channel, int decoder, ivec2 place)
{
    place -= ivec2(P.origin_x, P.origin_y);
    const float value = load_channel(P.from, place.x, place.y, P.channels[channel]);
    watch(vec4(value));
    if (are_nan(vec4(value)).x)
        WordsOut(P.alarms).at[ALARM_NAN_IN_FRAME] = 1;
    return value * P.gains[decoder] + P.biases[decoder];
}

vec3 pixel_codes(ivec2 place)
{
    vec3 colour = vec3(decode(0, 0, place), decode(1, 1, place), decode(2, 2, place));
    const vec3 original = has(WRITE_READS_ORIGINAL) ? read_colour(P.original, place) : vec3(0);
    if (has(WRITE_ADDS_ORIGINAL))
        colour += original;
    if (has(WRITE_ADDS_COLOUR))
        colour += original - dot(original, LUMA_OF_RGB);
    if (has(WRITE_CLIPS))
        colour = clamp(colour, 0, 1);
    // What lay beyond black or white comes back where the network left the colour at that limit.
    [[unroll]] for (int c = 0; c < 3; c++)
        if (has(WRITE_KEEPS_HEADROOM) && ((original[c] > 1 && colour[c] > 1 - 0.5 / 255) ||
                                          (original[c] < 0 && colour[c] < 0.5 / 255)))
            colour[c] = original[c];
    if (P.amount < 1)
        colour = P.amount * colour + (1 - P.amount) * original;
    return vec3(apply_mix(P.from_rgb[0], colour), apply_mix(P.from_rgb[1], colour),
                apply_mix(P.from_rgb[2], colour));
}

float phase_code(int component, ivec2 place)
{
    const float code = component == 0 ? decode(2 * (place.y & 1) + (place.x & 1), 0, place >> 1)
                                      : decode(3 + component, component, place);
    if (P.amount < 1)
        return P.amount * code + (1 - P.amount) * resample(P.original, component, place);
    return code;
}

// The rows have room for whole groups of four.
void store_codes(int component, ivec2 place, vec4 codes)
{
    const DevicePlane plane = P.planes[component];
    WordsOut words = WordsOut(P.to[component]);
    const int at = (place.y * plane.stride + place.x * plane.size) >> 2;
    const uvec4 samples = uvec4(roundEven(clamp(codes, 0, plane.highest))) << plane.shift;
    if (plane.size == 1) {
        words.at[at] = samples.x | samples.y << 8 | samples.z << 16 | samples.w << 24;
    } else if (plane.size == 2) {
        words.at[at] = samples.x | samples.y << 16;
        words.at[at + 1] = samples.z | samples.w << 16;
    } else {
        [[unroll]] for (int i = 0; i < 4; i++)
            words.at[at + i] = floatBitsToUint(codes[i]);
    }
}

void write_floats(ivec3 place)
{
    const Quads from = P.from;
    if (place.x >= from.width || place.y >= from.height)
        return;
    const vec4 values = load_quad(from, place.x, place.y, place.z);
    const uvec4 bits = floatBitsToUint(values);
    watch(values);
    for (int lane = 0, c = 4 * place.z; lane < 4 && c < from.channels; lane++, c++)
        WordsOut(P.to[0]).at[(c * from.height + place.y) * from.width + place.x] = bits[lane];
}

void main()
{
    const ivec3 thread = plain_place();
    if (KIND == PORT_FLOATS) {
        write_floats(thread);
        return;
    }
    // Pixels have their components made together; otherwise each has threads of its own.
    const int component = thread.z + (KIND == PORT_CHROMA ? 1 : 0);
    const DevicePlane plane = P.planes[component];
    const ivec2 place = ivec2(4 * thread.x, thread.y);
    if (place.x >= plane.width || place.y >= plane.height)
        return;
    const ivec2 corner = ivec2(P.left, P.top) * (KIND == PORT_PHASES && component == 0 ? 2 : 1);
    mat3x4 codes = mat3x4(0);
    [[dont_unroll]] for (int i = 0; i < 4; i++) {
        const ivec2 at = corner + ivec2(min(place.x + i, plane.width - 1), place.y);
        const vec3 made = KIND == PORT_PIXELS   ? pixel_codes(at)
                          : KIND == PORT_PHASES ? vec3(phase_code(component, at))
                                                : vec3(resample(P.original, component, at) * P.gains[0]);
        [[unroll]] for (int c = 0; c < 3; c++)
            codes[c] = vec4(codes[c].yzw, made[c]);
    }
    store_codes(component, place, codes[0]);
    if (KIND == PORT_PIXELS && P.count == 3) {
        store_codes(1, place, codes[1]);
        store_codes(2, place, codes[2]);
    }
}
