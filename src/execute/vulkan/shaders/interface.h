/* What the host tells the shaders. Both C and GLSL include this file, so it keeps to types that the
 * two lay out alike: int, float, Address, and arrays and structs of those.
 *
 * Shaders reach all memory by its address, so there are no descriptors. A dispatch gets the address
 * of its parameters, and that of the tables: a block of weights and the like, which the parameters
 * point into by the index of a 4-byte word. */
#ifndef VULKAN_SHADER_INTERFACE_H
#define VULKAN_SHADER_INTERFACE_H

#ifdef GL_core_profile
#define Address uvec2
#define STRUCT(name) struct name
#else
#include <stdint.h>
typedef uint64_t Address;
#define STRUCT(name)          \
    typedef struct name name; \
    struct name
#endif

/* Workgroups of the shaders that give each thread one pixel. */
#define PLAIN_WIDTH 32
#define PLAIN_HEIGHT 4

/* ---- Specialisation constants, by their ids ---- */

#define CONSTANT_KIND 0  /* which of its jobs a shader does */
#define CONSTANT_LINKS 1 /* MAX_LINKS of these: the code of each link, or 0 */
#define CONSTANT_WINDOW_WIDTH 5
#define CONSTANT_WINDOW_HEIGHT 6
#define CONSTANT_STRIDE 7
#define CONSTANT_DILATION_X 8
#define CONSTANT_DILATION_Y 9
#define CONSTANT_ROWS 10    /* of pixels that a thread or a subgroup sums */
#define CONSTANT_COLUMNS 11 /* quads, or matrices, of output channels that it sums */
#define CONSTANT_M 12
#define CONSTANT_N 13
#define CONSTANT_K 14 /* input channels that are taken at a time */
#define CONSTANT_THREADS 15
#define CONSTANT_SHARED 16 /* 16-byte units of shared memory */
#define CONSTANT_COUNT 17

/* ---- The network ---- */

/* A picture with channels, as planes of quads. A quad is four channels of one pixel, in f32 or in
 * f16, so that neighbouring threads move neighbouring memory in large pieces. What lies past the
 * last channel is finite, and means nothing. Steps count quads; a step of 0 repeats. */
STRUCT(Quads)
{
    Address address;
    int width, height, channels;
    int x_step, y_step, plane_step;
    int is_half, unused;
};

/* A link is a pointwise operator that a shader applies to its result before it stores that. */
#define MAX_LINKS 4
#define LINK_IDENTITY 1
#define LINK_PRELU 2
#define LINK_CLIP 3
#define LINK_TANH 4
#define LINK_SIGMOID 5
#define LINK_SILU 6
#define LINK_ELU 7
#define LINK_GELU 8
#define LINK_SQRT 9
#define LINK_EXP 10
#define LINK_ROUND 11
#define LINK_ADD 12 /* these and the rest have an operand */
#define LINK_SUBTRACT 13
#define LINK_SUBTRACT_FROM 14
#define LINK_MULTIPLY 15
#define LINK_DIVIDE 16
#define LINK_DIVIDE_INTO 17
#define LINK_MIN 18
#define LINK_MAX 19
#define LINK_AFFINE 32 /* added to a code: scale and bias come first */

STRUCT(Link)
{
    Quads operand;
    int table; /* for each quad of channels: four scales, four biases, four slopes */
    float low, high;
    int unused;
};

#define BORDER_ZEROS 0
#define BORDER_REPEATS 1
#define BORDER_REFLECTS 2
#define BORDER_MIRRORS 3

/* Kinds of sample.comp. */
#define SAMPLE_PAD 0
#define SAMPLE_SELECT 1
#define SAMPLE_DEPTH_TO_SPACE 2
#define SAMPLE_SPACE_TO_DEPTH 3
#define SAMPLE_MAX_POOL 4
#define SAMPLE_RESIZE 5
#define SAMPLE_WARP 6

/* Kinds of reduce.comp, whose workgroups each take one line. */
#define REDUCE_MEAN 0
#define REDUCE_MAX 1
#define REDUCE_VARIANCE 2 /* about the means in `second` */
#define REDUCE_THREADS 64

/* Kinds of conv_plain.comp. */
#define CONV_GROUPED 0
#define CONV_DEPTHWISE 1

/* The tile of conv_tiled.comp is this wide, and CONSTANT_ROWS times this high. */
#define TILED_WIDTH 16
#define TILED_HEIGHT 4

/* A workgroup of conv_matrix.comp has so many subgroups. */
#define MATRIX_SUBGROUPS 4

#define WARP_IS_NEAREST 1
#define WARP_ALIGNS_CORNERS 2
#define WARP_REPEATS_EDGE 4
#define REDUCE_ALONG_ROWS 1

/* One step of the network. Each shader reads the members that it has a use for. */
STRUCT(StepParameters)
{
    Quads from, second, to;
    Link links[MAX_LINKS];
    int kernel_width, kernel_height, dilation_x, dilation_y, stride;
    int left, top, border;
    /* A convolution's own result, which is stored shuffled to `block` times the size. Its planes
     * are those of `to`, for one place in the block after another. */
    int width, height, planes, block;
    int depth; /* input channels of each output */
    int weights, bias, table;
    int flags, unused;
};

/* ---- Frames ---- */

/* One component of a frame, with no gaps between its samples. */
STRUCT(DevicePlane)
{
    int offset, stride; /* in bytes; multiples of 4 */
    int width, height;
    int size, shift; /* as in Plane */
    float highest;
};

/* As Polyphase, with its arrays in the tables. */
STRUCT(DevicePolyphase)
{
    int phases, advance, taps;
    int starts, weights;
};

STRUCT(DeviceResampler)
{
    DevicePolyphase x, y;
};

STRUCT(DeviceMix)
{
    float weights[3];
    float bias;
};

/* How a frame's first three components are read, and become R, G, B from 0 to 1. */
STRUCT(FrameReading)
{
    DevicePlane planes[3];
    DeviceResampler resamplers[3];
    DeviceMix to_rgb[3];
    int count; /* components that are read: 1 or 3 */
};

/* What one channel of an input gets: a channel of a frame, or with `frame` at -1, a ramp. */
STRUCT(DeviceFeed)
{
    Address address; /* of the frame */
    int frame, channel;
    float value, per_x, per_y;
    int unused;
};

/* Kinds of read.comp and write.comp. */
#define PORT_FLOATS 0 /* planes of f32 */
#define PORT_PIXELS 1 /* a frame as luma or RGB */
#define PORT_PHASES 2 /* a frame as the six half-size planes of 4:2:0 */
#define PORT_CHROMA 3 /* only written: U and V, resampled from other planes */

STRUCT(ReadParameters)
{
    Quads to;
    Address floats;
    FrameReading reading;
    int feeds;             /* a DeviceFeed for each channel */
    int left, top;         /* of the tile in the picture, whose edges are repeated */
    int width, height;     /* of the picture */
    int clips;             /* RGB, to 0-1 */
    DeviceMix encoders[6]; /* each channel's value, from RGB or from its own sample */
    int unused;
};

/* Words that a shader sets when it meets such a value. */
#define ALARM_NOT_FINITE 0
#define ALARM_NAN_IN_FRAME 1

#define WRITE_ADDS_ORIGINAL 1
#define WRITE_ADDS_COLOUR 2
#define WRITE_CLIPS 4
#define WRITE_KEEPS_HEADROOM 8
#define WRITE_READS_ORIGINAL 16

STRUCT(WriteParameters)
{
    Quads from;
    Address to[3], original;
    Address alarms;
    FrameReading reading;
    DevicePlane planes[3]; /* the part of each that is written */
    int count;
    int left, top;             /* of that part, in the result */
    int origin_x, origin_y;    /* of `from` there */
    int channels[6];           /* of `from`, for each colour or phase */
    float gains[3], biases[3]; /* from its values to colours or to samples */
    DeviceMix from_rgb[3];
    int flags;
    float amount;
};

#endif
