// Convolution on the matrix units: f16 products, summed in f32. A workgroup holds K channels of its
// patch in shared memory, pixel after pixel, so that M pixels of a row are a matrix for any tap.
// Each subgroup sums ROWS rows of M pixels, for COLUMNS times N output channels.
// Weights: [workgroup's z][K inputs][tap][column][N outputs][K], in f16.
#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#pragma use_vulkan_memory_model
#include "step.glsl"

layout(local_size_x_id = CONSTANT_THREADS) in;
layout(constant_id = CONSTANT_ROWS) const int ROWS = 1;
layout(constant_id = CONSTANT_COLUMNS) const int COLUMNS = 1;
layout(constant_id = CONSTANT_M) const int M = 16;
layout(constant_id = CONSTANT_N) const int N = 16;
layout(constant_id = CONSTANT_K) const int K = 16;
const int TILE_WIDTH = M, TILE_HEIGHT = MATRIX_SUBGROUPS * ROWS;
#include "patch.glsl"

// In units of 16 bytes. Odd pitches spread a matrix's rows over the banks of shared memory.
const int K_UNITS = K / 8, PIXEL_PITCH = K_UNITS | 1;
const int SUM_QUADS = COLUMNS * N / 4, SUM_PITCH = SUM_QUADS | 1;

#define Inputs coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA>
#define Weights coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>

ARRAY(restrict readonly, Units, uvec4, 16);

shared uvec4 units[SHARED]; // the patch, and in the end a row of sums for each subgroup

uvec2 load_halves(Quads from, ivec2 place, int plane)
{
    if (min(place.x, place.y) < 0 || 4 * plane >= from.channels)
        return uvec2(0);
    const int index = quad_index(from, place.x, place.y, plane);
    return from.is_half != 0 ? HalfVectors(from.address).at[index]
                             : pack_halves(Vectors(from.address).at[index]);
}

void load_patch(Quads from, ivec2 tap, int plane)
{
    [[dont_unroll]] for (int pixel = int(gl_LocalInvocationIndex); pixel < PATCH_PIXELS;
                         pixel += int(gl_WorkGroupSize.x)) {
        const ivec2 place = fold_place(from, patch_source(tap, pixel), P.border);
        [[unroll]] for (int unit = 0; unit < K_UNITS; unit++)
            units[pixel * PIXEL_PITCH + unit] = uvec4(load_halves(from, place, plane + 2 * unit),
                                                      load_halves(from, place, plane + 2 * unit + 1));
    }
}

void main()
{
    const Quads from = P.from;
    const ivec2 kernel = ivec2(P.kernel_width, P.kernel_height);
    const int chunks = (from.channels + K - 1) / K, first_row = int(gl_SubgroupID) * ROWS;
    Units weights = Units(table_address(P.weights));
    int first = workgroup().z * chunks * kernel.x * kernel.y * COLUMNS * N * K_UNITS;

    Sums sums[ROWS * COLUMNS];
    [[unroll]] for (int i = 0; i < ROWS * COLUMNS; i++)
        sums[i] = Sums(0);
    for (int chunk = 0; chunk < chunks; chunk++)
        for (int y = 0; y < kernel.y; y += WINDOW_HEIGHT)
            for (int x = 0; x < kernel.x; x += WINDOW_WIDTH) {
                barrier();
                load_patch(from, ivec2(x, y), chunk * (K / 4));
                barrier();
                for (int tap = 0; tap < WINDOW_WIDTH * WINDOW_HEIGHT; tap++) {
                    Inputs inputs[ROWS];
                    [[unroll]] for (int row = 0; row < ROWS; row++)
                        coopMatLoad(inputs[row], units,
                                    patch_pixel(0, first_row + row, tap) * PIXEL_PITCH,
                                    STEP_X * PIXEL_PITCH, gl_CooperativeMatrixLayoutRowMajor);
                    [[unroll]] for (int column = 0; column < COLUMNS; column++) {
                        Weights weight;
                        coopMatLoad(weight, weights.at, first, K_UNITS,
                                    gl_CooperativeMatrixLayoutColumnMajor);
                        first += N * K_UNITS;
                        [[unroll]] for (int row = 0; row < ROWS; row++)
                            sums[row * COLUMNS + column] =
                                coopMatMulAdd(inputs[row], weight, sums[row * COLUMNS + column]);
                    }
                }
            }

    // Which thread holds which sum is the device's secret, so they pass through shared memory. The
    // rows move up past one copy of the finishing code.
    const int own = int(gl_SubgroupID) * M * SUM_PITCH;
    [[dont_unroll]] for (int row = 0; row < ROWS; row++) {
        barrier();
        [[unroll]] for (int column = 0; column < COLUMNS; column++)
            coopMatStore(sums[column], units, own + column * (N / 4), SUM_PITCH,
                         gl_CooperativeMatrixLayoutRowMajor);
        [[unroll]] for (int i = COLUMNS; i < ROWS * COLUMNS; i++)
            sums[i - COLUMNS] = sums[i];
        barrier();
        [[dont_unroll]] for (int i = int(gl_SubgroupInvocationID); i < M * SUM_QUADS;
                             i += int(gl_WorkGroupSize.x) / MATRIX_SUBGROUPS)
            finish_sums(uintBitsToFloat(units[own + i % M * SUM_PITCH + i / M]),
                        ivec3(tile_corner() + ivec2(i % M, first_row + row),
                              workgroup().z * SUM_QUADS + i / M));
    }
}
