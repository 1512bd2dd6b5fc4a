#include "execute/vulkan/program.h"

#include <stdlib.h>
#include <string.h>

#include "execute/vulkan/shuttle.h"

static void free_program(Gpu *gpu, GpuProgram *program)
{
    for (int i = 0; i < program->passage_count; i++)
        gpu_free_commands(gpu, &program->passages[i].commands);
    for (int i = 0; i < program->buffer_count; i++)
        gpu_free_buffer(gpu, &program->buffers[i]);
    gpu_free_buffer(gpu, &program->constants);
    gpu_free_buffer(gpu, &program->tables);
    pthread_mutex_destroy(&program->turn);
    free(program->passages);
    free(program->buffers);
    free(program);
}

static int place_pictures(GpuProgram *program, Gpu *gpu, GpuSteps *steps, StepEncoder *encoder,
                          VinferError *error)
{
    Address *addresses;
    ARENA_NEW(&steps->arena, addresses, steps->buffer_count);
    if (!(program->buffers = calloc(steps->buffer_count + 1, sizeof *program->buffers)))
        return OUT_OF_MEMORY(error);
    program->buffer_count = steps->buffer_count;
    for (int i = 0; i < steps->buffer_count; i++) {
        TRY(gpu_create_buffer(gpu, &program->buffers[i], steps->buffer_sizes[i], MEMORY_ON_DEVICE,
                              error));
        addresses[i] = program->buffers[i].address;
    }
    encoder->buffers = addresses;
    if (!steps->constant_bytes)
        return VINFER_OK;
    uint8_t *constants = calloc(steps->constant_bytes, 1);
    if (!constants)
        return OUT_OF_MEMORY(error);
    encode_constants(steps, constants);
    const int status =
        upload_for_good(gpu, &program->constants, constants, steps->constant_bytes, error);
    free(constants);
    encoder->constants = program->constants.address;
    return status;
}

static int record_passages(GpuProgram *program, Pipelines *pipelines, const Script *script,
                           VinferError *error)
{
    Gpu *gpu = pipelines->gpu;
    if (!script->count)
        return VINFER_OK;
    TRY(upload_for_good(gpu, &program->tables, script->tables, script->size, error));
    if (!(program->passages = calloc(script->count, sizeof *program->passages)))
        return OUT_OF_MEMORY(error);
    for (int first = 0, end = 0; first < script->count; first = end) {
        Passage *passage = &program->passages[program->passage_count++];
        do
            passage->cost += script->dispatches[end++].cost;
        while (end < script->count &&
               passage->cost + script->dispatches[end].cost <= watchdog_cost(&gpu->physical));
        TRY(gpu_begin_commands(gpu, &passage->commands, QUEUE_COMPUTE, error));
        TRY(pipelines_record(pipelines, &passage->commands, script->dispatches + first, end - first,
                             program->tables.address, error));
        TRY(gpu_end_commands(gpu, &passage->commands, error));
    }
    return VINFER_OK;
}

static int build(GpuProgram *program, Pipelines *pipelines, const Graph *graph, GpuSteps *steps,
                 Script *script, VinferError *error)
{
    TRY(steps_plan(steps, graph, program->path < PATH_TILED, error));
    if (!steps->uses_halves && program->path < PATH_TILED)
        program->path = PATH_TILED;
    StepEncoder encoder = {
        .steps = steps, .device = &pipelines->gpu->physical, .path = program->path};
    TRY(place_pictures(program, pipelines->gpu, steps, &encoder, error));
    for (int n = 0; n < graph->node_count; n++)
        if (graph->nodes[n].op == OP_INPUT)
            program->inputs[graph->nodes[n].port] = encode_view(&encoder, &steps->views[n]);
    for (const GraphOutput *output = graph->outputs; output < graph->outputs + graph->output_count;
         output++)
        program->outputs[output->port] = encode_view(&encoder, &steps->views[output->node]);
    TRY(encode_steps(script, &encoder, error));
    return record_passages(program, pipelines, script, error);
}

static uint32_t wanted_outputs(const Ports *ports)
{
    uint32_t wanted = 0;
    for (int i = ports->output_count - 1; i >= 0; i--)
        wanted = wanted << 1 | (ports->outputs[i].layout != LAYOUT_UNKNOWN);
    return wanted;
}

static int add_program(GpuPrograms *programs, const Ports *ports, GpuPath path, VinferError *error)
{
    GpuProgram *program = malloc(sizeof *program);
    if (!program)
        return OUT_OF_MEMORY(error);
    *program = (GpuProgram){.ports = *ports, .path = path, .wanted_path = path};
    pthread_mutex_init(&program->turn, NULL);
    Ports lowered = *ports;
    Graph *graph = NULL;
    GpuSteps steps = {0};
    Script script = {0};
    int status = model_lower_ports(&graph, programs->model, &lowered, wanted_outputs(ports), error);
    if (status >= 0)
        status = build(program, programs->pipelines, graph, &steps, &script, error);
    script_free(&script);
    steps_free(&steps);
    graph_free(&graph);
    if (status < 0) {
        free_program(programs->pipelines->gpu, program);
        return status;
    }
    program->next = programs->list;
    programs->list = program;
    return VINFER_OK;
}

static bool same_input(const Port *a, const Port *b)
{
    return a->layout == b->layout && a->tensor.rank == b->tensor.rank &&
           !memcmp(a->tensor.shape, b->tensor.shape, a->tensor.rank * sizeof *a->tensor.shape) &&
           a->is_constant == b->is_constant && (!a->is_constant || a->value == b->value);
}

static GpuProgram *find_program(const GpuPrograms *programs, const Ports *ports, GpuPath path)
{
    for (GpuProgram *program = programs->list; program; program = program->next) {
        bool suits = program->wanted_path == path &&
                     wanted_outputs(&program->ports) == wanted_outputs(ports);
        for (int i = 0; suits && i < ports->input_count; i++)
            suits = same_input(&program->ports.inputs[i], &ports->inputs[i]);
        if (suits)
            return program;
    }
    return NULL;
}

/* From this link of the list on. */
static void free_unused(Gpu *gpu, GpuProgram **link)
{
    while (*link) {
        GpuProgram *program = *link;
        if (program->users) {
            link = &program->next;
        } else {
            *link = program->next;
            free_program(gpu, program);
        }
    }
}

int programs_acquire(GpuPrograms *programs, const Ports *ports, GpuPath path, GpuProgram **program,
                     VinferError *error)
{
    Gpu *gpu = programs->pipelines->gpu;
    int status = VINFER_OK;
    pthread_mutex_lock(&programs->lock);
    if (!(*program = find_program(programs, ports, path))) {
        /* The newest stays, for a model that runs at two sizes in turn. */
        if (programs->list)
            free_unused(gpu, programs->list->wanted_path == path ? &programs->list->next
                                                                 : &programs->list);
        status = add_program(programs, ports, path, error);
        *program = status < 0 ? NULL : programs->list;
    }
    if (*program)
        (*program)->users++;
    pthread_mutex_unlock(&programs->lock);
    return status;
}

void programs_release(GpuPrograms *programs, GpuProgram *program)
{
    pthread_mutex_lock(&programs->lock);
    program->users--;
    pthread_mutex_unlock(&programs->lock);
}

void programs_free(GpuPrograms *programs)
{
    free_unused(programs->pipelines->gpu, &programs->list);
    pthread_mutex_destroy(&programs->lock);
}
