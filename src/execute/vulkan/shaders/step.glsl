// What the steps of a network share: padding, and the links that finish a result.
#define PARAMETERS StepParameters
#include "common.glsl"

layout(constant_id = 1) const int LINK_0 = 0; // from CONSTANT_LINKS
layout(constant_id = 2) const int LINK_1 = 0;
layout(constant_id = 3) const int LINK_2 = 0;
layout(constant_id = 4) const int LINK_3 = 0;

// The place inside the picture that a padded one stands for, or -1 for a zero.
int fold(int position, int size, int border)
{
    if (position >= 0 && position < size)
        return position;
    if (border == BORDER_ZEROS)
        return -1;
    if (border == BORDER_REPEATS || size == 1)
        return clamp(position, 0, size - 1);
    const int edge = border == BORDER_MIRRORS ? 1 : 0, period = 2 * (size - 1 + edge);
    position = (position < 0 ? -position - edge : position) % period;
    return position < size ? position : period - edge - position;
}

ivec2 fold_place(Quads picture, ivec2 place, int border)
{
    return ivec2(fold(place.x, picture.width, border), fold(place.y, picture.height, border));
}

vec4 load_padded(Quads picture, ivec2 place, int plane, int border)
{
    place = fold_place(picture, place, border);
    return min(place.x, place.y) < 0 ? vec4(0) : load_quad(picture, place.x, place.y, plane);
}

vec4 below_zero(vec4 x, vec4 replacement)
{
    return mix(x, replacement, lessThan(x, vec4(0)));
}

// Unlike clamp, this keeps a NaN, which must reach the output to be reported.
vec4 clip(vec4 x, float low, float high)
{
    x = mix(x, vec4(low), lessThan(x, vec4(low)));
    return mix(x, vec4(high), greaterThan(x, vec4(high)));
}

// By formula 7.1.26 of Abramowitz and Stegun, whose erf is within 1.5e-7.
vec4 gelu(vec4 x)
{
    const vec4 z = abs(x) * 0.70710678, t = 1 / (1 + 0.3275911 * z);
    const vec4 tail =
        t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
    const vec4 chance = 0.5 * tail * exp(-z * z);
    return x * mix(1 - chance, chance, lessThan(x, vec4(0)));
}

vec4 sigmoid(vec4 x)
{
    return 1 / (1 + exp(-clip(x, -80, 80)));
}

vec4 combine(const int code, vec4 x, vec4 operand)
{
    return code == LINK_ADD             ? x + operand
           : code == LINK_SUBTRACT      ? x - operand
           : code == LINK_SUBTRACT_FROM ? operand - x
           : code == LINK_MULTIPLY      ? x * operand
           : code == LINK_DIVIDE        ? x / operand
           : code == LINK_DIVIDE_INTO   ? operand / x
           : code == LINK_MIN           ? min(x, operand)
                                        : max(x, operand);
}

// The code is a constant, so only one branch is left in the pipeline.
vec4 apply_link(const int code, const int index, vec4 x, ivec3 place)
{
    const int function = code % LINK_AFFINE;
    if (code == 0)
        return x;
    if (function >= LINK_ADD)
        return combine(function, x, load_quad(P.links[index].operand, place.x, place.y, place.z));
    Vectors table = Vectors(table_address(P.links[index].table));
    if (code >= LINK_AFFINE)
        x = x * table.at[3 * place.z] + table.at[3 * place.z + 1];
    if (function == LINK_PRELU)
        return below_zero(x, x * table.at[3 * place.z + 2]);
    if (function == LINK_CLIP)
        return clip(x, P.links[index].low, P.links[index].high);
    if (function == LINK_TANH)
        return tanh(clip(x, -10, 10));
    if (function == LINK_SIGMOID)
        return sigmoid(x);
    if (function == LINK_SILU)
        return x * sigmoid(x);
    if (function == LINK_ELU)
        return below_zero(x, (exp(x) - 1) * table.at[3 * place.z + 2]);
    if (function == LINK_GELU)
        return gelu(x);
    if (function == LINK_SQRT)
        return below_zero(sqrt(abs(x)) * sign(x), vec4(uintBitsToFloat(0x7fc00000u)));
    if (function == LINK_EXP)
        return exp(clip(x, -80, 80));
    if (function == LINK_ROUND)
        return roundEven(clip(x, P.links[index].low, P.links[index].high));
    return x;
}

// Applies the links to a quad of the result, and stores it.
void finish(vec4 x, ivec3 place)
{
    x = apply_link(LINK_0, 0, x, place);
    x = apply_link(LINK_1, 1, x, place);
    x = apply_link(LINK_2, 2, x, place);
    x = apply_link(LINK_3, 3, x, place);
    store_quad(P.to, place.x, place.y, place.z, x);
}

// The same for the sums of a convolution, which may lie outside its result.
void finish_sums(vec4 sums, ivec3 place)
{
    if (place.z >= P.planes)
        return;
    sums += Vectors(table_address(P.bias)).at[place.z];
    const int block = P.block;
    if (block > 1) {
        const int planes = (P.to.channels + 3) >> 2, phase = place.z / planes;
        place = ivec3(place.xy * block + ivec2(phase % block, phase / block), place.z % planes);
    }
    if (place.x < P.to.width && place.y < P.to.height)
        finish(sums, place);
}
