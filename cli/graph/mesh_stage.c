/* A stage for a chain with one way in and one way out, whose branches pass by vinfer's filters. */
#include <libavutil/mem.h>

#include "base/message.h"
#include "graph/mesh.h"

typedef struct MeshStage {
    Stage stage;
    Chain chain; /* its entries are borrowed */
    Mesh *mesh;
    int has_input, has_ended;
} MeshStage;

/* A MeshSink. */
static int pass_on(void *opaque, av_unused int output, AVFrame *frame, AVRational rate, int *enough)
{
    MeshStage *self = opaque;
    if (frame)
        TRY(stage_send(self->stage.next, frame, rate));
    *enough = self->has_ended = !frame || self->stage.next->done;
    return STATUS_OK;
}

static int pull_until_starved(MeshStage *self)
{
    for (int needed = OPEN_END; needed == OPEN_END && !self->has_ended;)
        TRY(mesh_pull(self->mesh, 0, &needed));
    return self->has_ended ? stage_finish(self->stage.next) : STATUS_OK;
}

static int mesh_stage_send(Stage *stage, AVFrame *frame)
{
    MeshStage *self = (MeshStage *)stage;
    self->has_input = 1;
    TRY(mesh_send(self->mesh, 0, frame, stage->rate));
    return pull_until_starved(self);
}

static int mesh_stage_open(Stage *stage)
{
    return mesh_open(((MeshStage *)stage)->mesh);
}

static int mesh_stage_poll(Stage *stage)
{
    return mesh_poll(((MeshStage *)stage)->mesh);
}

static int mesh_stage_drain(Stage *stage)
{
    MeshStage *self = (MeshStage *)stage;
    if (!self->has_input)
        return STATUS_OK;
    TRY(mesh_end(self->mesh, 0, NULL, stage->rate));
    return pull_until_starved(self);
}

static void mesh_stage_close(Stage *stage)
{
    mesh_free(&((MeshStage *)stage)->mesh);
}

int mesh_stage_create(Stage **stage, const StageContext *context, const Chain *chain)
{
    static const StageClass class = {mesh_stage_send, mesh_stage_open, mesh_stage_poll,
                                     mesh_stage_drain, .close = mesh_stage_close};
    MeshStage *self = stage_new(&class, context, sizeof *self);
    if (!(*stage = (Stage *)self))
        return OUT_OF_MEMORY();
    if (context->course)
        return USAGE("-resume cannot work with a branch that passes by one of vinfer's filters; "
                     "run the plain chain with -resume first, and the rest on its result");
    self->chain = *chain;
    self->stage.takes_any_memory = 1;
    TRY(mesh_create(&self->mesh, &self->chain, context, pass_on, self));
    const Wiring *wiring = mesh_wiring(self->mesh);
    if (wiring->input_count != 1 || wiring->output_count != 1 ||
        wiring->wires[0].type != AVMEDIA_TYPE_VIDEO || wiring->wires[1].type != AVMEDIA_TYPE_VIDEO)
        return USAGE("-vf must have one input and one output, both video, and has %d and %d; check "
                     "its labels, or use -filter_complex",
                     wiring->input_count, wiring->output_count);
    return STATUS_OK;
}
