// Convolution with a thread for each quad of the result, and nothing shared. It runs layers with
// groups, and any layer on a device that gets the other two shaders wrong.
// Weights: [plane][input of the group][tap], each a vec4 of outputs. Table: each output's first
// input.
#version 450
#include "step.glsl"

layout(local_size_x = PLAIN_WIDTH, local_size_y = PLAIN_HEIGHT) in;

void main()
{
    const ivec3 place = plain_place();
    if (place.x >= P.width || place.y >= P.height)
        return;
    const Quads from = P.from;
    const ivec2 kernel = ivec2(P.kernel_width, P.kernel_height);
    const ivec2 corner = place.xy * P.stride - ivec2(P.left, P.top);
    const ivec2 dilation = ivec2(P.dilation_x, P.dilation_y);
    const int depth = P.depth, border = P.border, taps = kernel.x * kernel.y;
    Vectors weights = Vectors(table_address(P.weights));
    const ivec4 first = floatBitsToInt(Vectors(table_address(P.table)).at[place.z]);

    vec4 sums = vec4(0);
    for (int y = 0; y < kernel.y; y++)
        for (int x = 0; x < kernel.x; x++) {
            const ivec2 at = fold_place(from, corner + ivec2(x, y) * dilation, border);
            const int weight = place.z * depth * taps + y * kernel.x + x;
            if (min(at.x, at.y) < 0)
                continue;
            if (KIND == CONV_DEPTHWISE)
                sums += weights.at[weight] * load_quad(from, at.x, at.y, place.z);
            for (int k = 0; KIND == CONV_GROUPED && k < depth; k++)
                [[unroll]] for (int lane = 0; lane < 4; lane++)
                    sums[lane] += weights.at[weight + k * taps][lane] *
                                  load_channel(from, at.x, at.y, first[lane] + k);
        }
    finish_sums(sums, place);
}
