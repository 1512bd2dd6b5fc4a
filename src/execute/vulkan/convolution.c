#include "execute/vulkan/convolution.h"

#include "base/numbers.h"
#include "half.h"

enum {
    /* Sums that a thread or a subgroup keeps: 64 to 128 registers, which every GPU has. */
    TILE_ROWS = 4,
    MOST_COLUMNS = 4,
    /* Up to here, groups are filled out with zeros, since the plain shader is slower still. */
    MOST_DENSE_GROUPS = 4,
};

/* A step as the shaders see it: an ordinary convolution, whose outputs are slots. Four slots are a
 * quad of the result, at one place in its block. */
typedef struct GpuConv {
    const GpuStep *step;
    const Conv *conv;
    StepParameters *parameters;
    int inputs, taps;
} GpuConv;

int border_code(PadMode mode)
{
    static const int codes[] = {[PAD_ZERO] = BORDER_ZEROS,
                                [PAD_EDGE] = BORDER_REPEATS,
                                [PAD_REFLECT] = BORDER_REFLECTS,
                                [PAD_SYMMETRIC] = BORDER_MIRRORS};
    return codes[mode];
}

/* A transposed convolution is an ordinary one for each place in a block of its stride. */
static void describe(const GpuStep *step, StepParameters *to)
{
    const Conv *conv = &step->node.conv;
    const Padding *padding = &conv->padding;
    const int block = to->block = step->block;
    to->width = divide_up(step->result.width, block);
    to->height = divide_up(step->result.height, block);
    to->planes = plane_count(step->result.channels) * block * block;
    to->depth = step->inputs[0].channels / conv->groups;
    if (step->node.op == OP_CONV) {
        to->kernel_width = conv->kernel_width;
        to->kernel_height = conv->kernel_height;
        to->dilation_x = conv->dilation_x;
        to->dilation_y = conv->dilation_y;
        to->stride = conv->stride;
        to->left = padding->left;
        to->top = padding->top;
        to->border = border_code(padding->mode);
        return;
    }
    to->dilation_x = to->dilation_y = to->stride = 1;
    to->left = divide_down((conv->kernel_width - 1) * conv->dilation_x - padding->left, block);
    to->top = divide_down((conv->kernel_height - 1) * conv->dilation_y - padding->top, block);
    to->kernel_width = to->left + divide_up(padding->left, block) + 1;
    to->kernel_height = to->top + divide_up(padding->top, block) + 1;
}

/* Which of the node's outputs a slot is; -1 for one that only fills a quad. */
static int output_of(const GpuConv *layer, int slot)
{
    const GpuStep *step = layer->step;
    const int slots = 4 * plane_count(step->result.channels), phases = step->block * step->block;
    const int channel = slot % slots, phase = slot / slots;
    if (channel >= step->result.channels || phase >= phases)
        return -1;
    return step->node.op == OP_CONV ? channel * phases + phase : channel;
}

static int first_input_of(const GpuConv *layer, int output)
{
    return output / (layer->step->node.channels / layer->conv->groups) * layer->parameters->depth;
}

/* The tap of a transposed kernel that lies `distance` from its first, or -1. */
static int tap_at(int distance, int dilation, int size)
{
    return distance >= 0 && distance % dilation == 0 && distance / dilation < size
               ? distance / dilation
               : -1;
}

/* 0 for whatever is not in the node. */
static float weight_of(const GpuConv *layer, int slot, int input, int tap)
{
    const Conv *conv = layer->conv;
    const StepParameters *shape = layer->parameters;
    const int output = output_of(layer, slot);
    const int within = output < 0 ? -1 : input - first_input_of(layer, output);
    if (within < 0 || within >= shape->depth)
        return 0;
    if (layer->step->node.op == OP_CONV)
        return conv->weights[((size_t)output * shape->depth + within) * layer->taps + tap];

    const int block = shape->block, outputs = layer->step->node.channels / conv->groups;
    const int phase = slot / (4 * plane_count(layer->step->result.channels));
    const int y =
        tap_at(phase / block + conv->padding.top + (shape->top - tap / shape->kernel_width) * block,
               conv->dilation_y, conv->kernel_height);
    const int x = tap_at(phase % block + conv->padding.left +
                             (shape->left - tap % shape->kernel_width) * block,
                         conv->dilation_x, conv->kernel_width);
    const size_t kernel = (size_t)input * outputs + output % outputs;
    return x < 0 || y < 0
               ? 0
               : conv->weights[(kernel * conv->kernel_height + y) * conv->kernel_width + x];
}

/* ---- Tiles ---- */

/* As in shaders/patch.glsl. */
static int64_t patch_side(int tile, int window, int stride, int dilation)
{
    return (int64_t)(tile - 1) * (window > 1 ? stride : 1) + (int64_t)(window - 1) * dilation + 1;
}

/* Sets the widest window whose patch has room in so many pixels, and is smaller than a tile for
 * each of its taps would be. Gives the patch's pixels. */
static int choose_window(const StepParameters *shape, int tile_width, int tile_height, int room,
                         int *constants)
{
    const int windows[][2] = {{shape->kernel_width, shape->kernel_height},
                              {shape->kernel_width, 1}};
    int width = 1, height = 1, pixels = tile_width * tile_height;
    for (int i = 0; i < COUNT_OF(windows) && width * height == 1; i++) {
        const int64_t size =
            patch_side(tile_width, windows[i][0], shape->stride, shape->dilation_x) *
            patch_side(tile_height, windows[i][1], shape->stride, shape->dilation_y);
        if (size <= room && size <= (int64_t)pixels * windows[i][0] * windows[i][1]) {
            width = windows[i][0];
            height = windows[i][1];
            pixels = (int)size;
        }
    }
    constants[CONSTANT_WINDOW_WIDTH] = width;
    constants[CONSTANT_WINDOW_HEIGHT] = height;
    constants[CONSTANT_STRIDE] = shape->stride;
    constants[CONSTANT_DILATION_X] = width > 1 ? shape->dilation_x : 1;
    constants[CONSTANT_DILATION_Y] = height > 1 ? shape->dilation_y : 1;
    return pixels;
}

/* Shares columns of `width` slots evenly among the fewest workgroups. Gives how many each has. */
static int share_columns(const StepParameters *shape, int width, int tile_width, int tile_height,
                         Dispatch *dispatch)
{
    const int all = divide_up(4 * shape->planes, width), shares = divide_up(all, MOST_COLUMNS);
    dispatch->groups[0] = divide_up(shape->width, tile_width);
    dispatch->groups[1] = divide_up(shape->height, tile_height);
    dispatch->groups[2] = shares;
    dispatch->variant.constants[CONSTANT_ROWS] = TILE_ROWS;
    return dispatch->variant.constants[CONSTANT_COLUMNS] = divide_up(all, shares);
}

/* In units of 16 bytes. More than this would leave room for too few workgroups at once. */
static int shared_room(const PhysicalDevice *device)
{
    return (int)(device->properties.limits.maxComputeSharedMemorySize < 32768
                     ? device->properties.limits.maxComputeSharedMemorySize
                     : 32768) /
           16;
}

/* ---- The shaders, whose comments give the order of the weights ---- */

static int encode_matrix(Script *script, const GpuConv *layer, const PhysicalDevice *device,
                         Dispatch *dispatch, VinferError *error)
{
    StepParameters *shape = layer->parameters;
    const MatrixShape matrix = device->matrix;
    int *constants = dispatch->variant.constants;
    dispatch->variant.shader = SHADER_CONV_MATRIX;
    const int rows = MATRIX_SUBGROUPS * TILE_ROWS, pitch = matrix.k / 8 | 1;
    const int slots = matrix.n * share_columns(shape, matrix.n, matrix.m, rows, dispatch);
    const int pixels = choose_window(shape, matrix.m, rows, shared_room(device) / pitch, constants);
    constants[CONSTANT_M] = matrix.m;
    constants[CONSTANT_N] = matrix.n;
    constants[CONSTANT_K] = matrix.k;
    constants[CONSTANT_THREADS] = MATRIX_SUBGROUPS * device->subgroup_size;
    constants[CONSTANT_SHARED] =
        max_int(pixels * pitch, MATRIX_SUBGROUPS * matrix.m * (slots / 4 | 1));

    const int all_slots = dispatch->groups[2] * slots, inputs = round_up(layer->inputs, matrix.k);
    TRY(shape->weights =
            script_reserve(script, sizeof(uint16_t) * all_slots * inputs * layer->taps, error));
    uint16_t *weight = script_at(script, shape->weights);
    for (int first = 0; first < all_slots; first += slots)
        for (int chunk = 0; chunk < inputs; chunk += matrix.k)
            for (int tap = 0; tap < layer->taps; tap++)
                for (int slot = first; slot < first + slots; slot++)
                    for (int input = chunk; input < chunk + matrix.k; input++)
                        *weight++ = float_to_half(weight_of(layer, slot, input, tap));
    return VINFER_OK;
}

static int encode_tiled(Script *script, const GpuConv *layer, const PhysicalDevice *device,
                        Dispatch *dispatch, VinferError *error)
{
    StepParameters *shape = layer->parameters;
    int *constants = dispatch->variant.constants;
    dispatch->variant.shader = SHADER_CONV_TILED;
    constants[CONSTANT_K] = min_int(layer->inputs, 4);
    const int rows = TILED_HEIGHT * TILE_ROWS;
    const int slots = 4 * share_columns(shape, 4, TILED_WIDTH, rows, dispatch);
    constants[CONSTANT_SHARED] =
        choose_window(shape, TILED_WIDTH, rows, shared_room(device), constants);

    const int all_slots = dispatch->groups[2] * slots, inputs = round_up(layer->inputs, 4);
    TRY(shape->weights =
            script_reserve(script, sizeof(float) * all_slots * inputs * layer->taps, error));
    float *weight = script_at(script, shape->weights);
    for (int first = 0; first < all_slots; first += slots)
        for (int quad = 0; quad < inputs; quad += 4)
            for (int tap = 0; tap < layer->taps; tap++)
                for (int input = quad; input < quad + 4; input++)
                    for (int slot = first; slot < first + slots; slot++)
                        *weight++ = weight_of(layer, slot, input, tap);
    return VINFER_OK;
}

static int encode_plain(Script *script, const GpuConv *layer, Dispatch *dispatch,
                        VinferError *error)
{
    StepParameters *shape = layer->parameters;
    const int slots = 4 * shape->planes;
    if (shape->depth == 1 && shape->block == 1 && layer->inputs == layer->step->node.channels)
        dispatch->variant.constants[CONSTANT_KIND] = CONV_DEPTHWISE;
    TRY(shape->table = script_reserve(script, sizeof(int) * slots, error));
    TRY(shape->weights =
            script_reserve(script, sizeof(float) * slots * shape->depth * layer->taps, error));
    int *firsts = script_at(script, shape->table);
    for (int slot = 0; slot < slots; slot++)
        firsts[slot] = first_input_of(layer, max_int(output_of(layer, slot), 0));
    float *weight = script_at(script, shape->weights);
    for (int first = 0; first < slots; first += 4)
        for (int k = 0; k < shape->depth; k++)
            for (int tap = 0; tap < layer->taps; tap++)
                for (int slot = first; slot < first + 4; slot++)
                    *weight++ = weight_of(layer, slot, firsts[slot] + k, tap);
    return VINFER_OK;
}

int convolution_encode(Script *script, const GpuStep *step, const PhysicalDevice *device,
                       GpuPath path, Dispatch *dispatch, StepParameters *parameters,
                       VinferError *error)
{
    describe(step, parameters);
    const GpuConv layer = {step, &step->node.conv, parameters, step->inputs[0].channels,
                           parameters->kernel_width * parameters->kernel_height};
    TRY(parameters->bias = script_reserve(script, 4 * sizeof(float) * parameters->planes, error));
    float *bias = script_at(script, parameters->bias);
    for (int slot = 0; layer.conv->bias && slot < 4 * parameters->planes; slot++)
        if (output_of(&layer, slot) >= 0)
            bias[slot] = layer.conv->bias[output_of(&layer, slot)];

    const int groups = layer.conv->groups;
    const bool is_plain = path == PATH_PLAIN ||
                          (parameters->width == 1 && parameters->height == 1) ||
                          (groups > 1 && (groups > MOST_DENSE_GROUPS || parameters->depth < 4));
    *dispatch = plain_dispatch(SHADER_CONV_PLAIN, CONV_GROUPED, parameters->width,
                               parameters->height, parameters->planes);
    /* The plain shader makes a load for each product. */
    dispatch->cost += 4.0f * (float)parameters->planes * (float)parameters->width *
                      (float)parameters->height * (float)layer.taps *
                      (float)(is_plain ? 8 * parameters->depth : layer.inputs);
    if (is_plain)
        return encode_plain(script, &layer, dispatch, error);
    return path == PATH_MATRIX && step->may_use_halves
               ? encode_matrix(script, &layer, device, dispatch, error)
               : encode_tiled(script, &layer, device, dispatch, error);
}
