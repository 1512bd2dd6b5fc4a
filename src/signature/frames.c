/* Divides the picture inputs' channels into frames, and what follows them. */
#include "base/error.h"
#include "base/numbers.h"
#include "signature/steps.h"

enum { GRID_CHANNELS = 4 };

/* One way to read a count of channels. It does not fit if `frames` is 0. */
typedef struct ChannelReading {
    int frames, colours;
    ExtraChannels extra;
} ChannelReading;

/* As `frames` frames; for 0, as many as fit. */
static ChannelReading read_as(const Signature *signature, int channels, int colours, int frames)
{
    const bool interpolates = signature->config.purpose == PURPOSE_INTERPOLATION;
    frames = frames ? frames : channels / colours;
    const int left = channels - frames * colours;
    if (!left)
        return (ChannelReading){frames, colours, EXTRA_NONE};
    if (left == 1)
        return (ChannelReading){frames, colours, interpolates ? EXTRA_TIME : EXTRA_STRENGTH};
    if (left == 1 + GRID_CHANNELS && interpolates)
        return (ChannelReading){frames, colours, EXTRA_TIME_AND_GRID};
    return (ChannelReading){0};
}

static int channels_in(const VinferTensor *output, int window_channels)
{
    if (output->rank < 3)
        return output->rank == 2;
    const int64_t first = output->shape[output->rank - 3], last = output->shape[output->rank - 1];
    if (first == 1 || first == 3 || first == window_channels)
        return (int)first;
    return last == 1 || last == 3 || last == window_channels ? (int)last : 0;
}

/* The channels of the picture that comes out, or 0 if no trial shows them. */
static int output_channels(const Signature *signature, int window_channels, VinferError *error)
{
    const NetworkInfo *info = network_info(signature->network);
    int channels = channels_in(&info->outputs[signature->picture_output], window_channels);
    if (channels)
        return channels;
    static const int sides[] = {64, 192};
    NetworkContext *context;
    TRY(network_open_trial(&context, signature->network, error));
    for (int i = 0; i < COUNT_OF(sides) && !channels; i++) {
        Ports ports;
        Measurement measurement;
        const int status = measure_at(signature, context, sides[i], &ports, &measurement, error);
        if (status >= 0)
            channels =
                channels_in(&ports.outputs[signature->picture_output].tensor, window_channels);
        else if (!measurement.refused || status == VINFER_ERROR_UNSUPPORTED)
            channels = status;
    }
    network_close_context(&context);
    return channels;
}

/* Where no option says how many frames there are, they are taken to be like the output. */
static int read_unaided(const Signature *signature, const ModelInput *input,
                        ChannelReading *reading, VinferError *error)
{
    const int channels = input->channels;
    const ChannelReading colour = read_as(signature, channels, 3, 0);
    const ChannelReading luma = read_as(signature, channels, 1, channels == 2 ? 1 : 0);
    *reading = colour.frames ? colour : luma;
    if (channels <= MAX_PLAIN_CHANNELS || signature->config.purpose == PURPOSE_MATTE)
        return VINFER_OK;
    const int made = output_channels(signature, channels, error);
    TRY(made);
    if (made == 3)
        *reading = colour;
    if (made != 1)
        return VINFER_OK;
    *reading = luma;
    if (colour.frames && !colour.extra && channels <= MAX_WINDOW)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s: the %d channels of the input '%s' could be %d frames of luma "
                           "(frames=%d) or %d of RGB (frames=%d); add the one that is right",
                           signature->path, channels, input->declared.name, channels, channels,
                           colour.frames, colour.frames);
    return VINFER_OK;
}

/* For an input that holds `frames` frames; 0 if nothing says how many. */
static int read_channels(const Signature *signature, const ModelInput *input, int frames,
                         ChannelReading *reading, VinferError *error)
{
    if (signature->config.picture->planes == PLANES_YUV420) {
        *reading = read_as(signature, input->channels, MAX_FRAME_CHANNELS, frames);
    } else if (frames) {
        *reading = read_as(signature, input->channels, 3, frames);
        if (!reading->frames)
            *reading = read_as(signature, input->channels, 1, frames);
    } else {
        TRY(read_unaided(signature, input, reading, error));
    }
    if (reading->frames && reading->frames <= MAX_WINDOW)
        return VINFER_OK;
    vinfer_describe(error, "%s: the input '%s' %s has %d channels, which are not ", signature->path,
                    input->declared.name, tensor_shape_text(&input->declared).text,
                    input->channels);
    if (frames)
        error_append(error, "%d frame%s", frames, frames == 1 ? "" : "s");
    else
        error_append(error, "up to %d frames", MAX_WINDOW);
    error_append(error,
                 " of RGB or luma, with or without one more channel; set frames= to the number "
                 "that it takes, or layout= if that is not the channel axis");
    return VINFER_ERROR_INVALID;
}

static int settle_lookahead(Signature *signature, VinferError *error)
{
    const int asked = signature->config.picture->lookahead, frames = signature->frames;
    const int least = signature->config.purpose == PURPOSE_INTERPOLATION;
    signature->lookahead = asked >= 0 ? asked : (frames - 1 + least) / 2;
    if (least && frames < 2)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s takes one frame, and an interpolator takes two; use dnn_processing",
                           signature->path);
    if (signature->lookahead < least || signature->lookahead >= frames)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s sees %d frame%s, so lookahead must be from %d to %d, not %d",
                           signature->path, frames, frames == 1 ? "" : "s", least, frames - 1,
                           asked);
    return VINFER_OK;
}

int frames_divide(Signature *signature, VinferError *error)
{
    ModelInput *input = &signature->inputs[signature->picture_input];
    signature->frames = 1;
    signature->channels = input->channels;
    if (signature->config.purpose == PURPOSE_ANALYSIS)
        return VINFER_OK;

    int holders = 0;
    for (int i = 0; i < signature->input_count; i++)
        holders += signature->inputs[i].role == INPUT_FRAMES;
    const int asked = signature->config.picture->frames;
    int frames = asked;
    if (holders > 1 || input->declared.rank == 5)
        frames = input->frame_count;
    else if (!asked && signature->config.purpose == PURPOSE_INTERPOLATION)
        frames = input->channels == 3 ? 1 : input->channels / 3 == 4 ? 4 : 2;
    ChannelReading reading;
    TRY(read_channels(signature, input, frames, &reading, error));
    input->frame_count = reading.frames;
    signature->frames = holders * reading.frames;
    signature->channels = reading.colours;
    signature->extra = reading.extra;
    signature->has_time |= reading.extra >= EXTRA_TIME;
    if (asked && asked != signature->frames)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s takes %d frames, not %d; leave out the frames option",
                           signature->path, signature->frames, asked);
    return settle_lookahead(signature, error);
}
