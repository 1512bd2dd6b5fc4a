#include "execute/vulkan/slot.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"

/* The results begin with the alarms of shaders/interface.h. */
enum { ALARM_BYTES = 64 };

static size_t float_bytes(const Quads *picture)
{
    return sizeof(float) * picture->channels * picture->height * picture->width;
}

static const TilePlanes *tile_of(const JobSlot *slot, const SlotSetting *setting)
{
    return slot->job->direct && setting->converts_frames ? slot->job->direct->planes : NULL;
}

static bool is_state(const JobSlot *slot, int input)
{
    return slot->state && slot->job->direct->state_outputs[input] >= 0;
}

static bool is_written_as_frame(const JobSlot *slot, const SlotSetting *setting, int output)
{
    const TilePlanes *tile = tile_of(slot, setting);
    return tile && tile->canvas && output == slot->job->direct->picture_output;
}

/* ---- Inputs ---- */

static int describe_feeds(JobSlot *slot, const SlotSetting *setting, int input,
                          const Address *frames, ReadParameters *parameters, VinferError *error)
{
    const RowJob *job = slot->job;
    const int channels = parameters->to.channels;
    TRY(parameters->feeds = script_reserve(&slot->script, sizeof(DeviceFeed) * channels, error));
    DeviceFeed *feeds = script_at(&slot->script, parameters->feeds);
    for (int c = 0; c < channels; c++) {
        const ChannelFeed feed = job->direct->feed(job->opaque, input, c);
        feeds[c] = (DeviceFeed){.address = feed.frame < 0 ? 0 : frames[feed.frame],
                                .frame = feed.frame,
                                .channel = feed.channel,
                                .value = feed.value,
                                .per_x = feed.per_x,
                                .per_y = feed.per_y};
    }
    const TilePlanes *tile = tile_of(slot, setting);
    return tile ? frames_describe_reading(&slot->script, tile, parameters, error) : PORT_PIXELS;
}

static void read_rows(const RowJob *job, int input, const Quads *picture, float *values)
{
    for (int y = 0; y < picture->height; y++)
        job->read(job->opaque, input, 0, y, picture->width, values + (size_t)y * picture->width,
                  picture->width * picture->height);
}

static int add_inputs(JobSlot *slot, const SlotSetting *setting, const Address *frames,
                      VinferError *error)
{
    const Quads *inputs = setting->program->inputs;
    const bool has_frames = tile_of(slot, setting);
    size_t size = 0, offset = 0;
    for (int i = 0; i < MAX_PORTS && !has_frames; i++)
        size += inputs[i].channels && !is_state(slot, i) ? float_bytes(&inputs[i]) : 0;
    if ((slot->has_floats = size))
        TRY(shuttle_reserve(setting->pipelines->gpu, &slot->floats, size, QUEUE_UPLOAD, error));

    for (int i = 0; i < MAX_PORTS; i++) {
        if (!inputs[i].channels)
            continue;
        ReadParameters parameters = {.to = inputs[i]};
        int kind = PORT_FLOATS;
        if (is_state(slot, i) && !slot->state->is_blank && !slot->job->direct->starts_state) {
            parameters.floats = slot->state->buffers[i][slot->state->last].address;
        } else if (has_frames || is_state(slot, i)) {
            TRY(kind = describe_feeds(slot, setting, i, frames, &parameters, error));
        } else {
            read_rows(slot->job, i, &inputs[i], (float *)(slot->floats.host.data + offset));
            parameters.floats = slot->floats.device.address + offset;
            offset += float_bytes(&inputs[i]);
        }
        const Dispatch dispatch = plain_dispatch(SHADER_READ, kind, inputs[i].width,
                                                 inputs[i].height, plane_count(inputs[i].channels));
        TRY(script_add(&slot->script, dispatch, &parameters, sizeof parameters, INFINITY, error));
    }
    return VINFER_OK;
}

/* ---- Outputs ---- */

static int reserve_results(JobSlot *slot, const SlotSetting *setting, VinferError *error)
{
    Gpu *gpu = setting->pipelines->gpu;
    const Quads *outputs = setting->program->outputs;
    size_t size = ALARM_BYTES;
    slot->layout = (ResultLayout){0};
    for (int i = 0; i < MAX_PORTS; i++) {
        const bool comes_down =
            outputs[i].channels && (!slot->state || i == slot->job->direct->picture_output);
        slot->output_offsets[i] = comes_down ? size : 0;
        if (comes_down && is_written_as_frame(slot, setting, i)) {
            frames_lay_out_result(&slot->layout, tile_of(slot, setting));
            size += slot->layout.size;
        } else if (comes_down) {
            size += float_bytes(&outputs[i]);
        }
    }
    if (size > slot->results.host.size)
        slot->recorded.count = 0;
    TRY(shuttle_reserve(gpu, &slot->results, size, QUEUE_DOWNLOAD, error));
    if (slot->layout.full_chroma_size <= slot->full_chroma.size)
        return VINFER_OK;
    gpu_free_buffer(gpu, &slot->full_chroma);
    return gpu_create_buffer(gpu, &slot->full_chroma, slot->layout.full_chroma_size,
                             MEMORY_ON_DEVICE, error);
}

static int add_floats(JobSlot *slot, const Quads *output, Address to, VinferError *error)
{
    const WriteParameters parameters = {
        .from = *output, .to = {to}, .alarms = slot->results.device.address};
    const Dispatch dispatch = plain_dispatch(SHADER_WRITE, PORT_FLOATS, output->width,
                                             output->height, plane_count(output->channels));
    return script_add(&slot->script, dispatch, &parameters, sizeof parameters, INFINITY, error);
}

static int add_outputs(JobSlot *slot, const SlotSetting *setting, const Address *frames,
                       VinferError *error)
{
    const Quads *outputs = setting->program->outputs;
    const DirectJob *direct = slot->job->direct;
    TRY(reserve_results(slot, setting, error));
    for (int i = 0; i < setting->ports->input_count; i++)
        if (is_state(slot, i))
            TRY(add_floats(slot, &outputs[direct->state_outputs[i]],
                           slot->state->buffers[i][!slot->state->last].address, error));
    for (int i = 0; i < MAX_PORTS; i++) {
        const Address results = slot->results.device.address,
                      to = results + slot->output_offsets[i];
        if (is_written_as_frame(slot, setting, i))
            TRY(frames_add_writing(&slot->script, direct, outputs[i], &slot->layout,
                                   &(ResultAddresses){to, slot->full_chroma.address, results,
                                                      frames[direct->planes->middle]},
                                   error));
        else if (slot->output_offsets[i])
            TRY(add_floats(slot, &outputs[i], to, error));
    }
    return VINFER_OK;
}

/* ---- Commands ---- */

static void clear_alarms(const Gpu *gpu, const JobSlot *slot, VkCommandBuffer commands)
{
    const VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                     .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                     .dstAccessMask = VK_ACCESS_SHADER_WRITE_BIT};
    gpu->vk.CmdFillBuffer(commands, slot->results.device.handle, 0, ALARM_BYTES, 0);
    gpu->vk.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                               VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1, &barrier, 0, NULL, 0,
                               NULL);
}

static int record(JobSlot *slot, Pipelines *pipelines, Passage *passage, int first, int end,
                  VinferError *error)
{
    const Dispatch *dispatches = slot->script.dispatches;
    TRY(gpu_begin_commands(pipelines->gpu, &passage->commands, QUEUE_COMPUTE, error));
    if (passage == &slot->reading)
        clear_alarms(pipelines->gpu, slot, passage->commands.handle);
    passage->cost = 0;
    for (int i = first; i < end; i++)
        passage->cost += dispatches[i].cost;
    TRY(pipelines_record(pipelines, &passage->commands, dispatches + first, end - first,
                         slot->tables.device.address, error));
    return gpu_end_commands(pipelines->gpu, &passage->commands, error);
}

static int record_if_changed(JobSlot *slot, Pipelines *pipelines, VinferError *error)
{
    Script *script = &slot->script;
    if (script->size > slot->tables.host.size)
        slot->recorded.count = 0;
    TRY(shuttle_reserve(pipelines->gpu, &slot->tables, script->size, QUEUE_UPLOAD, error));
    memcpy(slot->tables.host.data, script->tables, script->size);
    if (script->count == slot->recorded.count &&
        !memcmp(script->dispatches, slot->recorded.dispatches, script->count * sizeof(Dispatch)))
        return VINFER_OK;
    slot->recorded.count = 0;
    TRY(record(slot, pipelines, &slot->reading, 0, slot->reading_count, error));
    TRY(record(slot, pipelines, &slot->writing, slot->reading_count, script->count, error));
    const Script spare = slot->recorded;
    slot->recorded = *script;
    *script = spare;
    return VINFER_OK;
}

int slot_fill(JobSlot *slot, const SlotSetting *setting, const RowJob *job, VinferError *error)
{
    Script *script = &slot->script;
    slot->job = job;
    slot->state = NULL;
    script->size = script->count = 0;
    if (job->direct && job->direct->state)
        TRY(gpu_state_get(setting->pipelines->gpu, job->direct->state, setting->ports,
                          job->direct->state_outputs, &slot->state, error));
    const TilePlanes *tile = tile_of(slot, setting);
    Address frames[MAX_SHARED_FRAMES] = {0};
    for (int i = 0; tile && i < tile->frame_count; i++)
        TRY(frame_copy_get(setting->copies, &tile->frames[i], frame_components(tile), &frames[i],
                           error));

    TRY(add_inputs(slot, setting, frames, error));
    slot->reading_count = script->count;
    TRY(add_outputs(slot, setting, frames, error));
    /* For the job before, whose buffers these are too, and for the network. */
    script->dispatches[0].waits = script->dispatches[slot->reading_count].waits = true;
    return record_if_changed(slot, setting->pipelines, error);
}

bool slot_is_finite(const JobSlot *slot)
{
    return !((const uint32_t *)slot->results.host.data)[ALARM_NOT_FINITE];
}

void slot_deliver(JobSlot *slot, const SlotSetting *setting)
{
    const RowJob *job = slot->job;
    for (int i = 0; i < MAX_PORTS; i++) {
        uint8_t *data = slot->results.host.data + slot->output_offsets[i];
        const Quads *output = &setting->program->outputs[i];
        if (is_written_as_frame(slot, setting, i)) {
            frames_deliver(job->direct->planes, &slot->layout, data);
            if (((const uint32_t *)slot->results.host.data)[ALARM_NAN_IN_FRAME])
                atomic_store(job->direct->planes->met_nan, true);
            continue;
        }
        for (int y = 0; slot->output_offsets[i] && y < output->height; y++)
            job->write(job->opaque, i, 0, y, output->width,
                       (const float *)data + (size_t)y * output->width,
                       output->width * output->height);
    }
    if (slot->state) {
        slot->state->last = !slot->state->last;
        slot->state->is_blank = false;
    }
}

void slot_free(Gpu *gpu, JobSlot *slot)
{
    gpu_free_commands(gpu, &slot->reading.commands);
    gpu_free_commands(gpu, &slot->writing.commands);
    shuttle_free(gpu, &slot->tables);
    shuttle_free(gpu, &slot->floats);
    shuttle_free(gpu, &slot->results);
    gpu_free_buffer(gpu, &slot->full_chroma);
    script_free(&slot->script);
    script_free(&slot->recorded);
}
