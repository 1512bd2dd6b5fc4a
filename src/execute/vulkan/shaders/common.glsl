// What every shader has: its parameters, the tables, and pictures as quads.
// Define PARAMETERS as the name of the shader's struct in interface.h first.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require

#include "interface.h"

#define ARRAY(qualifiers, name, type, alignment)                                           \
    layout(buffer_reference, std430, buffer_reference_align = alignment) qualifiers buffer \
        name { type at[]; }

// No dispatch reads what it writes. Saying so lets a driver load what is the same for all threads
// only once.
ARRAY(restrict readonly, Vectors, vec4, 16);
ARRAY(restrict readonly, HalfVectors, uvec2, 8);
ARRAY(restrict readonly, Floats, float, 4);
ARRAY(restrict readonly, Ints, int, 4);
ARRAY(restrict readonly, Words, uint, 4);
ARRAY(restrict writeonly, VectorsOut, vec4, 16);
ARRAY(restrict writeonly, HalfVectorsOut, uvec2, 8);
ARRAY(restrict writeonly, WordsOut, uint, 4);

layout(buffer_reference, std430, buffer_reference_align = 16) restrict readonly buffer Parameters {
    PARAMETERS all;
};

layout(push_constant, std430) uniform Dispatch {
    Address parameters, tables;
    int first_row; // of workgroups: a long step is cut into several dispatches
} dispatch;

#define P Parameters(dispatch.parameters).all

layout(constant_id = CONSTANT_KIND) const int KIND = 0;

ivec3 workgroup()
{
    return ivec3(gl_WorkGroupID) + ivec3(0, dispatch.first_row, 0);
}

// In a shader with a thread for each pixel: its column, its row and its plane.
ivec3 plain_place()
{
    return workgroup() * ivec3(PLAIN_WIDTH, PLAIN_HEIGHT, 1) + ivec3(gl_LocalInvocationID);
}

Address address_after(Address address, uint bytes)
{
    uint carry;
    address.x = uaddCarry(address.x, bytes, carry);
    return Address(address.x, address.y + carry);
}

Address table_address(int table)
{
    return address_after(dispatch.tables, 4u * uint(table));
}

// By the bits, since a compiler may assume that no float is NaN.
bvec4 are_nan(vec4 values)
{
    return greaterThan(floatBitsToUint(values) & 0x7fffffffu, uvec4(0x7f800000u));
}

// Some devices pack by cutting bits off, which would darken the picture a little in every layer,
// and would hide an overflow. So the rounding is done here.
uvec2 pack_halves(vec4 values)
{
    const uvec4 bits = floatBitsToUint(values);
    uvec4 rounded = (bits + 0xfffu + (bits >> 13 & 1u)) & ~0x1fffu;
    rounded = mix(rounded, bits & 0x80000000u | 0x7f800000u, greaterThan(abs(values), vec4(65504)));
    values = mix(uintBitsToFloat(rounded), values, are_nan(values));
    return uvec2(packHalf2x16(values.xy), packHalf2x16(values.zw));
}

int quad_index(Quads picture, int x, int y, int plane)
{
    return plane * picture.plane_step + y * picture.y_step + x * picture.x_step;
}

vec4 load_quad(Quads picture, int x, int y, int plane)
{
    const int index = quad_index(picture, x, y, plane);
    if (picture.is_half == 0)
        return Vectors(picture.address).at[index];
    const uvec2 halves = HalfVectors(picture.address).at[index];
    return vec4(unpackHalf2x16(halves.x), unpackHalf2x16(halves.y));
}

float load_channel(Quads picture, int x, int y, int channel)
{
    const int index = 4 * quad_index(picture, x, y, channel >> 2) + (channel & 3);
    if (picture.is_half == 0)
        return Floats(picture.address).at[index];
    return unpackHalf2x16(Words(picture.address).at[index >> 1] >> 16 * (index & 1)).x;
}

void store_quad(Quads picture, int x, int y, int plane, vec4 values)
{
    values = mix(vec4(0), values, lessThan(4 * plane + ivec4(0, 1, 2, 3), ivec4(picture.channels)));
    const int index = quad_index(picture, x, y, plane);
    if (picture.is_half == 0)
        VectorsOut(picture.address).at[index] = values;
    else
        HalfVectorsOut(picture.address).at[index] = pack_halves(values);
}
