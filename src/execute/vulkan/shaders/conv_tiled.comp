// Convolution in f32 arithmetic. A workgroup holds one plane of its patch in shared memory at a
// time, and each thread sums ROWS pixels of COLUMNS quads in registers. All threads want the same
// weight at once.
// Weights: [workgroup's z][input plane][tap][input lane][column], each a vec4 of outputs.
#version 450
#include "step.glsl"

layout(local_size_x = TILED_WIDTH, local_size_y = TILED_HEIGHT) in;
layout(constant_id = CONSTANT_ROWS) const int ROWS = 1;
layout(constant_id = CONSTANT_COLUMNS) const int COLUMNS = 1;
layout(constant_id = CONSTANT_K) const int LANES = 4; // fewer for a first layer of luma or RGB
const int TILE_WIDTH = TILED_WIDTH, TILE_HEIGHT = TILED_HEIGHT * ROWS;
#include "patch.glsl"

shared vec4 inputs[SHARED];

vec4 sums[ROWS * COLUMNS];

void add_window(Vectors weights, int first)
{
    const ivec2 thread = ivec2(gl_LocalInvocationID);
    for (int tap = 0; tap < WINDOW_WIDTH * WINDOW_HEIGHT; tap++, first += 4 * COLUMNS) {
        vec4 pixels[ROWS];
        [[unroll]] for (int row = 0; row < ROWS; row++)
            pixels[row] = inputs[patch_pixel(thread.x, thread.y + row * TILED_HEIGHT, tap)];
        [[unroll]] for (int lane = 0; lane < LANES; lane++)
            [[unroll]] for (int column = 0; column < COLUMNS; column++) {
                const vec4 weight = weights.at[first + lane * COLUMNS + column];
                [[unroll]] for (int row = 0; row < ROWS; row++)
                    sums[row * COLUMNS + column] += weight * pixels[row][lane];
            }
    }
}

void main()
{
    const Quads from = P.from;
    const ivec2 kernel = ivec2(P.kernel_width, P.kernel_height);
    const int planes = (from.channels + 3) >> 2, border = P.border;
    Vectors weights = Vectors(table_address(P.weights));
    int first = workgroup().z * planes * kernel.x * kernel.y * 4 * COLUMNS;

    [[unroll]] for (int i = 0; i < ROWS * COLUMNS; i++)
        sums[i] = vec4(0);
    for (int plane = 0; plane < planes; plane++)
        for (int y = 0; y < kernel.y; y += WINDOW_HEIGHT)
            for (int x = 0; x < kernel.x; x += WINDOW_WIDTH) {
                barrier();
                [[dont_unroll]] for (int pixel = int(gl_LocalInvocationIndex); pixel < PATCH_PIXELS;
                                     pixel += TILED_WIDTH * TILED_HEIGHT)
                    inputs[pixel] = load_padded(from, patch_source(ivec2(x, y), pixel), plane, border);
                barrier();
                add_window(weights, first);
                first += WINDOW_WIDTH * WINDOW_HEIGHT * 4 * COLUMNS;
            }

    // The sums move up past one copy of the finishing code. Unrolled, that would be most of the
    // shader, and indexed by a variable, they would leave the registers.
    const ivec2 corner = tile_corner() + ivec2(gl_LocalInvocationID);
    [[dont_unroll]] for (int i = 0; i < ROWS * COLUMNS; i++) {
        finish_sums(sums[0], ivec3(corner.x, corner.y + i / COLUMNS * TILED_HEIGHT,
                                   workgroup().z * COLUMNS + i % COLUMNS));
        [[unroll]] for (int k = 1; k < ROWS * COLUMNS; k++)
            sums[k - 1] = sums[k];
    }
}
