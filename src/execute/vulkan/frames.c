#include "execute/vulkan/frames.h"

#include <math.h>

#include "base/numbers.h"
#include "execute/vulkan/residents.h"

/* Whether the tile's U and V, of a model that sees only luma, are scaled on the device. */
static bool passes_chroma(const TilePlanes *tile)
{
    return tile->result.count >= 3 && tile->pixels && tile->pixels->luma_only;
}

int frame_components(const TilePlanes *tile)
{
    if (tile->phases)
        return tile->frames->picture->count >= 3 ? 3 : 1;
    return passes_chroma(tile) ? 3 : tile->pixels->read_count;
}

static DeviceMix device_mix(const Mix *mix)
{
    return (DeviceMix){{mix->weights[0], mix->weights[1], mix->weights[2]}, mix->bias};
}

/* Takes one of three values. */
static DeviceMix picking(int index, Affine affine)
{
    DeviceMix mix = {.bias = affine.bias};
    mix.weights[index] = affine.gain;
    return mix;
}

static int describe_axis(Script *script, const Polyphase *axis, DevicePolyphase *to,
                         VinferError *error)
{
    *to = (DevicePolyphase){.phases = axis->phases, .advance = axis->advance, .taps = axis->taps};
    TRY(to->starts = script_copy(script, axis->starts, sizeof(int) * axis->phases, error));
    return to->weights =
               script_copy(script, axis->weights, sizeof(float) * axis->phases * axis->taps, error);
}

static int describe_resampler(Script *script, const Resampler *resampler, DeviceResampler *to,
                              VinferError *error)
{
    TRY(describe_axis(script, &resampler->axes[AXIS_X], &to->x, error));
    return describe_axis(script, &resampler->axes[AXIS_Y], &to->y, error);
}

/* The frames as colours, through one of the mapping's two sets of resamplers. */
static int describe_colours(Script *script, const TilePlanes *tile, const Resampler *resamplers,
                            FrameReading *reading, VinferError *error)
{
    const PixelMapping *mapping = tile->pixels;
    lay_out_planes(reading->planes, tile->frames->picture, frame_components(tile));
    reading->count = mapping->read_count;
    for (int c = 0; c < 3; c++)
        reading->to_rgb[c] = reading->count == 3
                                 ? device_mix(&mapping->source.to_rgb[c])
                                 : picking(0, (Affine){1 / reading->planes[0].highest, 0});
    for (int c = 0; c < reading->count; c++)
        TRY(describe_resampler(script, &resamplers[c], &reading->resamplers[c], error));
    return VINFER_OK;
}

/* ---- Reading ---- */

int frames_describe_reading(Script *script, const TilePlanes *tile, ReadParameters *parameters,
                            VinferError *error)
{
    parameters->left = tile->start[AXIS_X];
    parameters->top = tile->start[AXIS_Y];
    parameters->width = tile->size[AXIS_X];
    parameters->height = tile->size[AXIS_Y];
    FrameReading *reading = &parameters->reading;
    if (tile->phases) {
        reading->count = frame_components(tile);
        lay_out_planes(reading->planes, tile->frames->picture, reading->count);
        for (int c = 0; c < MAX_FRAME_CHANNELS; c++)
            parameters->encoders[c] = picking(0, planes_encoder(tile->phases, c, reading->count));
        return PORT_PHASES;
    }
    const PixelMapping *mapping = tile->pixels;
    TRY(describe_colours(script, tile, mapping->to_network, reading, error));
    parameters->clips = mapping->clips;
    for (int c = 0; c < mapping->config.input.channels; c++) {
        const Mix encoder = mapping_encoder(mapping, c);
        parameters->encoders[c] = device_mix(&encoder);
    }
    return PORT_PIXELS;
}

/* ---- Writing ---- */

static Plane part_of(Plane plane, Rect rect)
{
    rect = rect_intersection(rect, (Rect){0, 0, plane.width, plane.height});
    plane.data = plane_at(&plane, rect.x, rect.y);
    plane.width = max_int(rect.width, 0);
    plane.height = max_int(rect.height, 0);
    return plane;
}

void frames_lay_out_result(ResultLayout *layout, const TilePlanes *tile)
{
    const Rect share = tile->share;
    *layout = (ResultLayout){.target = *tile->canvas};
    Picture *target = &layout->target;
    target->count = tile->pixels ? tile->pixels->written_count : target->count >= 3 ? 3 : 1;
    for (int c = 0; c < target->count; c++) {
        const int scale = tile->phases && c == 0 ? 2 : 1;
        target->planes[c] =
            part_of(target->planes[c], (Rect){scale * share.x, scale * share.y, scale * share.width,
                                              scale * share.height});
    }
    const bool reduces = tile->makes_chroma && tile->pixels && tile->pixels->reduces_chroma;
    if (reduces) {
        const Picture chroma = {{target->planes[1], target->planes[2]}, 2};
        layout->full_chroma_size = lay_out_planes(layout->full_chroma + 1, &chroma, 2);
    }
    if ((layout->makes_chroma = reduces || (tile->makes_chroma && passes_chroma(tile)))) {
        *target = tile->result;
        target->count = 3;
    }
    layout->size = lay_out_planes(layout->planes, target, target->count);
}

static int describe_pixels(Script *script, const TilePlanes *tile, WriteParameters *parameters,
                           VinferError *error)
{
    const PixelMapping *mapping = tile->pixels;
    const PixelWriting writing = mapping_writing(mapping, tile->canvas);
    parameters->count = mapping->written_count;
    parameters->amount = mapping->config.amount;
    parameters->flags = (writing.reads_frame ? WRITE_READS_ORIGINAL : 0) |
                        (mapping->config.residual ? WRITE_ADDS_ORIGINAL : 0) |
                        (writing.adds_colour ? WRITE_ADDS_COLOUR : 0) |
                        (mapping->clips ? WRITE_CLIPS : 0) |
                        (mapping->keeps_headroom ? WRITE_KEEPS_HEADROOM : 0);
    for (int c = 0; c < 3; c++) {
        parameters->channels[c] = writing.channels[c];
        parameters->gains[c] = writing.decoders[c].gain;
        parameters->biases[c] = writing.decoders[c].bias;
        parameters->from_rgb[c] = device_mix(&writing.to_codes[c]);
    }
    return describe_colours(script, tile, mapping->to_result, &parameters->reading, error);
}

static int describe_phases(Script *script, const TilePlanes *tile, WriteParameters *parameters,
                           VinferError *error)
{
    const PlanesMapping *mapping = tile->phases;
    FrameReading *reading = &parameters->reading;
    parameters->amount = mapping->amount;
    for (int c = 0; c < MAX_FRAME_CHANNELS; c++)
        parameters->channels[c] = c;
    lay_out_planes(reading->planes, tile->frames->picture, frame_components(tile));
    for (int c = 0; c < frame_components(tile); c++) {
        const Affine decoder = planes_decoder(mapping, c);
        parameters->gains[c] = decoder.gain;
        parameters->biases[c] = decoder.bias;
        TRY(describe_resampler(script, &mapping->planes_to_output[c > 0], &reading->resamplers[c],
                               error));
    }
    return VINFER_OK;
}

static void set_planes(WriteParameters *parameters, const DevicePlane *planes, int first,
                       Address base)
{
    for (int c = first; c < 3; c++) {
        parameters->planes[c] = planes[c];
        parameters->to[c] = base + planes[c].offset;
    }
}

static int add_chroma(Script *script, const TilePlanes *tile, const ResultLayout *layout,
                      const ResultAddresses *addresses, VinferError *error)
{
    const bool reduces = layout->full_chroma_size;
    WriteParameters parameters = {.original =
                                      reduces ? addresses->full_chroma : addresses->original};
    FrameReading *reading = &parameters.reading;
    set_planes(&parameters, layout->planes, 1, addresses->planes);
    lay_out_planes(reading->planes, tile->frames->picture, frame_components(tile));
    for (int c = 1; c < 3; c++) {
        if (reduces)
            reading->planes[c] = layout->full_chroma[c];
        TRY(describe_resampler(
            script, reduces ? &tile->pixels->chroma_reducer : &tile->pixels->to_result[c],
            &reading->resamplers[c], error));
    }
    const DevicePlane *chroma = &layout->planes[1];
    parameters.gains[0] = chroma->highest / reading->planes[1].highest;
    Dispatch dispatch =
        plain_dispatch(SHADER_WRITE, PORT_CHROMA, divide_up(chroma->width, 4), chroma->height, 2);
    dispatch.waits = reduces;
    return script_add(script, dispatch, &parameters, sizeof parameters, INFINITY, error);
}

int frames_add_writing(Script *script, const DirectJob *job, Quads output,
                       const ResultLayout *layout, const ResultAddresses *addresses,
                       VinferError *error)
{
    const TilePlanes *tile = job->planes;
    WriteParameters parameters = {.from = output,
                                  .original = addresses->original,
                                  .alarms = addresses->alarms,
                                  .left = tile->share.x,
                                  .top = tile->share.y,
                                  .origin_x = tile->origin[AXIS_X],
                                  .origin_y = tile->origin[AXIS_Y]};
    set_planes(&parameters, layout->planes, 0, addresses->planes);
    if (layout->full_chroma_size)
        set_planes(&parameters, layout->full_chroma, 1, addresses->full_chroma);
    TRY(tile->pixels ? describe_pixels(script, tile, &parameters, error)
                     : describe_phases(script, tile, &parameters, error));
    for (int c = 0; c < COUNT_OF(parameters.channels); c++)
        parameters.channels[c] = job->first_channel + parameters.channels[c] * job->channel_step;

    /* Threads for the whole output and not just the share, so that all tiles have one recording. */
    const int scale = tile->phases ? 2 : 1;
    const Dispatch dispatch = plain_dispatch(
        SHADER_WRITE, tile->phases ? PORT_PHASES : PORT_PIXELS, divide_up(scale * output.width, 4),
        scale * output.height, tile->phases ? layout->target.count : 1);
    TRY(script_add(script, dispatch, &parameters, sizeof parameters, INFINITY, error));
    return layout->makes_chroma ? add_chroma(script, tile, layout, addresses, error) : VINFER_OK;
}

void frames_deliver(const TilePlanes *tile, const ResultLayout *layout, uint8_t *planes)
{
    for (int c = 0; c < layout->target.count; c++) {
        const Plane from = plane_on_host(&layout->planes[c], planes);
        plane_copy(&layout->target.planes[c], &from, (Rect){0, 0, from.width, from.height});
    }
    if (layout->makes_chroma)
        *tile->has_chroma = true;
}
