// The patch of the input that a convolution's workgroup holds in shared memory: all that its tile
// of TILE_WIDTH x TILE_HEIGHT reads through a window of the kernel's taps. The window is the whole
// kernel where that fits, and otherwise one row of it, or one tap.
layout(constant_id = CONSTANT_WINDOW_WIDTH) const int WINDOW_WIDTH = 1;
layout(constant_id = CONSTANT_WINDOW_HEIGHT) const int WINDOW_HEIGHT = 1;
layout(constant_id = CONSTANT_STRIDE) const int STRIDE = 1;
layout(constant_id = CONSTANT_DILATION_X) const int DILATION_X = 1;
layout(constant_id = CONSTANT_DILATION_Y) const int DILATION_Y = 1;
layout(constant_id = CONSTANT_SHARED) const int SHARED = 1;

// From one pixel of the tile to the next, in the patch. Under a single tap, the pixels that a
// stride skips are left out.
const int STEP_X = WINDOW_WIDTH > 1 ? STRIDE : 1, STEP_Y = WINDOW_HEIGHT > 1 ? STRIDE : 1;
const int PATCH_WIDTH = (TILE_WIDTH - 1) * STEP_X + (WINDOW_WIDTH - 1) * DILATION_X + 1;
const int PATCH_HEIGHT = (TILE_HEIGHT - 1) * STEP_Y + (WINDOW_HEIGHT - 1) * DILATION_Y + 1;
const int PATCH_PIXELS = PATCH_WIDTH * PATCH_HEIGHT;

ivec2 tile_corner()
{
    return workgroup().xy * ivec2(TILE_WIDTH, TILE_HEIGHT);
}

// Where a pixel of the patch is in the padded input, for the window that starts at `tap`.
ivec2 patch_source(ivec2 tap, int pixel)
{
    return tile_corner() * STRIDE + tap * ivec2(P.dilation_x, P.dilation_y) - ivec2(P.left, P.top) +
           ivec2(pixel % PATCH_WIDTH * (STRIDE / STEP_X), pixel / PATCH_WIDTH * (STRIDE / STEP_Y));
}

// The pixel of the patch that one of the tile reads through a tap of the window.
int patch_pixel(int x, int y, int tap)
{
    return (y * STEP_Y + tap / WINDOW_WIDTH * DILATION_Y) * PATCH_WIDTH + x * STEP_X +
           tap % WINDOW_WIDTH * DILATION_X;
}
