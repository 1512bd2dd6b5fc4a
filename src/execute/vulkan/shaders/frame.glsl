// Reads the planes of a frame, as picture/resample.c and picture/mapping.c do on the host.
// The shader's parameters have a FrameReading named `reading`.

float apply_mix(DeviceMix mixture, vec3 values)
{
    return dot(vec3(mixture.weights[0], mixture.weights[1], mixture.weights[2]), values) +
           mixture.bias;
}

// The edges are repeated.
float load_sample(Address frame, DevicePlane plane, ivec2 place)
{
    place = clamp(place, ivec2(0), ivec2(plane.width, plane.height) - 1);
    const int byte = plane.offset + place.y * plane.stride + place.x * plane.size;
    const uint word = Words(frame).at[byte >> 2];
    if (plane.size == 4)
        return uintBitsToFloat(word);
    return float(bitfieldExtract(word, 8 * (byte & 3), 8 * plane.size) >> plane.shift);
}

int first_input(DevicePolyphase axis, int position)
{
    return position / axis.phases * axis.advance +
           Ints(dispatch.tables).at[axis.starts + position % axis.phases];
}

float resample(Address frame, int component, ivec2 place)
{
    const DevicePlane plane = P.reading.planes[component];
    const DevicePolyphase x = P.reading.resamplers[component].x;
    const DevicePolyphase y = P.reading.resamplers[component].y;
    const ivec2 first = ivec2(first_input(x, place.x), first_input(y, place.y));
    const int across = x.weights + place.x % x.phases * x.taps;
    const int down = y.weights + place.y % y.phases * y.taps;
    Floats weights = Floats(dispatch.tables);
    float sum = 0;
    for (int i = 0; i < y.taps; i++) {
        float row = 0;
        for (int j = 0; j < x.taps; j++)
            row += weights.at[across + j] * load_sample(frame, plane, first + ivec2(j, i));
        sum += weights.at[down + i] * row;
    }
    return sum;
}

// R, G and B, unclipped; or luma three times, if no more is read.
vec3 read_colour(Address frame, ivec2 place)
{
    vec3 codes = vec3(0);
    [[dont_unroll]] for (int c = 0; c < P.reading.count; c++)
        codes[c] = resample(frame, c, place);
    return vec3(apply_mix(P.reading.to_rgb[0], codes), apply_mix(P.reading.to_rgb[1], codes),
                apply_mix(P.reading.to_rgb[2], codes));
}
