#include "execute/vulkan/frame_check.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"

enum { PIECE_WIDTH = 38, PIECE_HEIGHT = 6 };

/* A job whose one input is also its output. */
typedef struct FrameCheck {
    const RowJob *real;
    const SlotSetting *setting;
    JobSlot *slot;
    GpuProgram program;
    TilePlanes tile;
    DirectJob direct;
    RowJob job;
    Rect piece; /* of the real input or output */
    float *row; /* of the piece, with all its channels */
    bool agrees;
} FrameCheck;

/* From the middle, which is seldom blank. */
static Rect piece_of(Rect whole)
{
    const int width = min_int(whole.width, PIECE_WIDTH),
              height = min_int(whole.height, PIECE_HEIGHT);
    return (Rect){whole.x + (whole.width - width) / 2, whole.y + (whole.height - height) / 2, width,
                  height};
}

static int run_piece(FrameCheck *check, int channels, VinferError *error)
{
    const Rect piece = check->piece;
    const int area = piece.width * piece.height;
    Gpu *gpu = check->setting->pipelines->gpu;
    free(check->row);
    if (!(check->row = calloc((size_t)channels * piece.width, sizeof *check->row)))
        return OUT_OF_MEMORY(error);
    GpuBuffer buffer;
    TRY(gpu_create_buffer(gpu, &buffer, quad_size(false) * area * plane_count(channels),
                          MEMORY_ON_DEVICE, error));
    check->program.inputs[0] = check->program.outputs[check->direct.picture_output] =
        (Quads){buffer.address, piece.width, piece.height, channels, 1, piece.width, area, 0, 0};
    SlotSetting setting = *check->setting;
    setting.program = &check->program;
    const int status = request_run(check->slot, &setting, &check->program, &check->job, 1, error);
    gpu_free_buffer(gpu, &buffer);
    return status;
}

static uint8_t *downloaded(const FrameCheck *check)
{
    return check->slot->results.host.data +
           check->slot->output_offsets[check->direct.picture_output];
}

/* ---- Reading ---- */

/* The first input that holds frames. */
static int picture_input(const FrameCheck *check)
{
    const RowJob *real = check->real;
    int input = 0;
    while (input + 1 < check->setting->ports->input_count &&
           real->direct->feed(real->opaque, input, 0).frame < 0)
        input++;
    return input;
}

static ChannelFeed feed_as_real(void *opaque, int input, int channel)
{
    (void)input;
    const FrameCheck *check = opaque;
    return check->real->direct->feed(check->real->opaque, picture_input(check), channel);
}

static int check_reading(FrameCheck *check, VinferError *error)
{
    const RowJob *real = check->real;
    const Port *port = &check->setting->ports->inputs[picture_input(check)];
    const PictureShape shape = port_shape(port);
    const Rect piece = check->piece = piece_of((Rect){0, 0, shape.width, shape.height});
    check->tile.start[AXIS_X] += piece.x;
    check->tile.start[AXIS_Y] += piece.y;
    check->tile.canvas = NULL;
    check->direct.feed = feed_as_real;
    TRY(run_piece(check, shape.channels, error));

    const float *values = (const float *)downloaded(check);
    const float range = fmaxf(fabsf(port->white - port->black), 1);
    for (int y = 0; y < piece.height; y++) {
        real->read(real->opaque, picture_input(check), piece.x, piece.y + y, piece.width,
                   check->row, piece.width);
        for (int c = 0; c < shape.channels; c++)
            for (int x = 0; x < piece.width && feed_as_real(check, 0, c).frame >= 0; x++) {
                const float expected = check->row[c * piece.width + x];
                const float actual = values[(c * piece.height + y) * piece.width + x];
                check->agrees &= !isfinite(expected) ||
                                 fabsf(actual - expected) <= 1e-4f * (range + fabsf(expected));
            }
    }
    return VINFER_OK;
}

/* ---- Writing ---- */

/* In place of the network's output: for each channel, another slope between black and white. */
static ChannelFeed feed_slope(void *opaque, int input, int channel)
{
    (void)input;
    const FrameCheck *check = opaque;
    const Port *port = &check->setting->ports->outputs[check->direct.picture_output];
    const float range = port->white - port->black, share = (float)(channel % 7) / 7;
    return (ChannelFeed){-1, .value = port->black + range * 0.3f * share,
                         .per_x = range * 0.4f * (1 - share) / PIECE_WIDTH,
                         .per_y = range * 0.3f / PIECE_HEIGHT};
}

/* Within a code of the frame, which a canvas's chroma may hold with a fraction. */
static bool planes_agree(const Plane *actual, const Plane *expected, float frame_max)
{
    const float allowed = expected->size == 4 ? 1e-3f : expected->max / frame_max;
    float rows[2][2 * PIECE_WIDTH];
    bool agree = true;
    for (int y = 0; y < actual->height; y++) {
        plane_read(actual, 0, y, actual->width, rows[0], (Affine){1, 0});
        plane_read(expected, 0, y, actual->width, rows[1], (Affine){1, 0});
        for (int x = 0; x < actual->width; x++)
            agree &= !isfinite(rows[1][x]) || fabsf(rows[0][x] - rows[1][x]) <= allowed;
    }
    return agree;
}

static int check_writing(FrameCheck *check, VinferError *error)
{
    const RowJob *real = check->real;
    const TilePlanes *tile = real->direct->planes;
    const int output = check->direct.picture_output;
    const int channels = check->setting->program->outputs[output].channels;
    const Rect piece = check->piece = check->tile.share = piece_of(tile->share);
    if (!tile->canvas || piece.width < 1 || piece.height < 1)
        return VINFER_OK;
    check->tile.canvas = tile->canvas;
    check->tile.origin[AXIS_X] = piece.x;
    check->tile.origin[AXIS_Y] = piece.y;
    check->direct.feed = feed_slope;
    TRY(run_piece(check, channels, error));

    for (int y = 0; y < piece.height; y++) {
        for (int i = 0; i < channels * piece.width; i++) {
            const ChannelFeed slope = feed_slope(check, 0, i / piece.width);
            check->row[i] =
                slope.value + slope.per_x * (float)(i % piece.width) + slope.per_y * (float)y;
        }
        real->write(real->opaque, output, piece.x - tile->origin[AXIS_X],
                    piece.y + y - tile->origin[AXIS_Y], piece.width, check->row, piece.width);
    }
    const ResultLayout *layout = &check->slot->layout;
    for (int c = 0; c < layout->target.count; c++) {
        const Plane actual = plane_on_host(&layout->planes[c], downloaded(check));
        check->agrees &=
            planes_agree(&actual, &layout->target.planes[c], tile->canvas->planes->max);
    }
    return VINFER_OK;
}

int frame_check(JobSlot *slot, const SlotSetting *setting, const RowJob *job, bool *agrees,
                VinferError *error)
{
    FrameCheck check = {.real = job,
                        .setting = setting,
                        .slot = slot,
                        .tile = *job->direct->planes,
                        .direct = *job->direct,
                        .agrees = true};
    check.job = (RowJob){.opaque = &check, .direct = &check.direct};
    check.direct.planes = &check.tile;
    check.direct.state = NULL;
    check.tile.makes_chroma = false;
    pthread_mutex_init(&check.program.turn, NULL);
    int status = check_reading(&check, error);
    if (status >= 0)
        status = check_writing(&check, error);
    pthread_mutex_destroy(&check.program.turn);
    free(check.row);
    *agrees = check.agrees;
    return status;
}
