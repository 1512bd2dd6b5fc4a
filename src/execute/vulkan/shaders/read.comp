// Fills an input of the network, with a thread for each quad: from planes of floats, or from the
// frames of a window in their own samples.
#version 450
#define PARAMETERS ReadParameters
#include "common.glsl"
#include "frame.glsl"

layout(local_size_x = PLAIN_WIDTH, local_size_y = PLAIN_HEIGHT) in;

ARRAY(restrict readonly, Feeds, DeviceFeed, 8);

// Luma's four phases, U and V. A gray frame's encoders ignore what is read for the last two.
float read_phase(Address frame, int channel, ivec2 place)
{
    const int component = channel < 4 || P.reading.count == 1 ? 0 : channel - 3;
    if (channel < 4)
        place = 2 * place + ivec2(channel & 1, channel >> 1);
    return load_sample(frame, P.reading.planes[component], place);
}

void main()
{
    const ivec3 place = plain_place();
    const Quads to = P.to;
    if (place.x >= to.width || place.y >= to.height)
        return;
    const ivec2 inside =
        clamp(place.xy + ivec2(P.left, P.top), ivec2(0), ivec2(P.width, P.height) - 1);
    vec4 values = vec4(0);
    vec3 colour = vec3(0);
    int frame = -1; // whose colour that is
    [[dont_unroll]] for (int lane = 0; lane < min(4, to.channels - 4 * place.z); lane++) {
        const int channel = 4 * place.z + lane;
        if (KIND == PORT_FLOATS) {
            values[lane] = Floats(P.floats).at[(channel * to.height + place.y) * to.width + place.x];
            continue;
        }
        const DeviceFeed feed = Feeds(table_address(P.feeds)).at[channel];
        if (feed.frame < 0) {
            values[lane] = feed.value + feed.per_x * place.x + feed.per_y * place.y;
            continue;
        }
        if (KIND == PORT_PHASES) {
            colour.x = read_phase(feed.address, feed.channel, inside);
        } else if (feed.frame != frame) {
            frame = feed.frame;
            colour = read_colour(feed.address, inside);
            colour = P.clips != 0 ? clamp(colour, 0, 1) : colour;
        }
        values[lane] = apply_mix(P.encoders[feed.channel], colour);
    }
    store_quad(to, place.x, place.y, place.z, values);
}
