#include <libavutil/avstring.h>
#include <libavutil/mem.h>

#include "base/message.h"
#include "graph/piece.h"

/* ---- Joints ---- */

static int is_any_live(Joint *const *joints, int count)
{
    for (int i = 0; i < count; i++)
        if (joint_is_live(joints[i]))
            return 1;
    return 0;
}

/* A piece that has nobody left to work for wants no frames itself. */
static void retire_if_idle(MeshPiece *piece)
{
    if (!piece || is_any_live(piece->outputs, piece->output_count))
        return;
    for (int i = 0; i < piece->input_count; i++)
        joint_spurn(piece->inputs[i]);
}

void joint_spurn(Joint *joint)
{
    if (joint->is_spurned)
        return;
    joint->is_spurned = 1;
    frame_list_clear(&joint->early);
    retire_if_idle(joint->from);
}

static int catch_up(MeshPiece *piece, Joint *input)
{
    AVFrame *frame = av_frame_alloc();
    int status = frame ? STATUS_OK : OUT_OF_MEMORY();
    while (status == STATUS_OK && frame_list_take(&input->early, frame)) {
        status = piece->class->send(piece, input, frame);
        av_frame_unref(frame);
    }
    av_frame_free(&frame);
    TRY(status);
    return input->has_ended ? piece->class->send(piece, input, NULL) : STATUS_OK;
}

static Joint *first_unknown_input(const MeshPiece *piece)
{
    for (int i = 0; i < piece->input_count; i++)
        if (!piece->inputs[i]->like)
            return piece->inputs[i];
    return NULL;
}

static int start_if_known(MeshPiece *piece)
{
    if (!piece || piece->has_started || first_unknown_input(piece))
        return STATUS_OK;
    piece->has_started = 1;
    TRY(piece->class->start(piece));
    for (int i = 0; i < piece->input_count; i++)
        TRY(catch_up(piece, piece->inputs[i]));
    return STATUS_OK;
}

int joint_describe(Joint *joint, const AVFrame *like, AVRational rate)
{
    if (joint->like)
        return STATUS_OK;
    joint->rate = rate;
    TRY(frame_describe(&joint->like, like));
    return start_if_known(joint->to);
}

static int pass_out(Joint *joint, AVFrame *frame)
{
    const Mesh *mesh = joint->mesh;
    int enough = 0;
    TRY(mesh->sink(mesh->opaque, joint->wire - mesh->wiring.input_count, frame, joint->rate,
                   &enough));
    if (enough)
        joint_spurn(joint);
    return STATUS_OK;
}

static int deliver(Joint *joint, AVFrame *frame)
{
    if (!joint->to)
        return pass_out(joint, frame);
    if (joint->to->has_started)
        return joint->to->class->send(joint->to, joint, frame);
    return frame ? frame_list_add(&joint->early, frame) : STATUS_OK;
}

int joint_send(Joint *joint, AVFrame *frame, AVRational rate)
{
    int status = joint_describe(joint, frame, rate);
    if (status == STATUS_OK && joint_is_live(joint))
        status = deliver(joint, frame);
    av_frame_unref(frame);
    return status;
}

int joint_end(Joint *joint)
{
    if (!joint_is_live(joint))
        return STATUS_OK;
    joint->has_ended = 1;
    retire_if_idle(joint->from);
    return deliver(joint, NULL);
}

/* ---- Building ---- */

static MeshPiece *piece_of(const Mesh *mesh, int entry)
{
    for (int i = 0; entry != OPEN_END && i < mesh->piece_count; i++)
        if (mesh->pieces[i].first == mesh->wiring.pieces[entry])
            return &mesh->pieces[i];
    return NULL;
}

static int attach(Joint ***list, int *count, Joint *joint)
{
    return av_dynarray_add_nofree((void *)list, count, joint) < 0 ? OUT_OF_MEMORY() : STATUS_OK;
}

static int make_joints(Mesh *mesh)
{
    for (int i = 0; i < mesh->wiring.wire_count; i++) {
        const GraphWire *wire = &mesh->wiring.wires[i];
        MeshPiece *from = piece_of(mesh, wire->from), *to = piece_of(mesh, wire->to);
        Joint *joint = &mesh->joints[i];
        *joint = (Joint){mesh, i, from, to, .last_pts = AV_NOPTS_VALUE};
        if (from && from != to)
            TRY(attach(&from->outputs, &from->output_count, joint));
        if (to && from != to)
            TRY(attach(&to->inputs, &to->input_count, joint));
    }
    return STATUS_OK;
}

static int make_pieces(Mesh *mesh, const Chain *chain)
{
    if (!(mesh->pieces = av_calloc(chain->count, sizeof *mesh->pieces)) ||
        !(mesh->joints = av_calloc(mesh->wiring.wire_count + 1, sizeof *mesh->joints)))
        return OUT_OF_MEMORY();
    for (int i = 0; i < chain->count; i++)
        if (mesh->wiring.pieces[i] == i)
            mesh->pieces[mesh->piece_count++] = (MeshPiece){&graph_piece_class, mesh, .first = i};
    TRY(make_joints(mesh));
    for (MeshPiece *piece = mesh->pieces; piece < mesh->pieces + mesh->piece_count; piece++) {
        if (!(piece->frame = av_frame_alloc()))
            return OUT_OF_MEMORY();
        if (entry_is_own(&chain->entries[piece->first]))
            TRY(row_piece_create(piece));
    }
    return STATUS_OK;
}

int mesh_create(Mesh **made, const Chain *chain, const StageContext *context, MeshSink sink,
                void *opaque)
{
    Mesh *mesh = *made = av_mallocz(sizeof *mesh);
    if (!mesh)
        return OUT_OF_MEMORY();
    mesh->context = context;
    mesh->sink = sink;
    mesh->opaque = opaque;
    AVBPrint name;
    av_bprint_init_for_buffer(&name, mesh->name, sizeof mesh->name);
    chain_print(&name, chain->entries, chain->count);
    const GraphSettings settings = stage_graph_settings(context);
    TRY(wiring_find(&mesh->wiring, chain, &settings));
    return make_pieces(mesh, chain);
}

const Wiring *mesh_wiring(const Mesh *mesh)
{
    return &mesh->wiring;
}

int mesh_open(Mesh *mesh)
{
    for (MeshPiece *piece = mesh->pieces; piece < mesh->pieces + mesh->piece_count; piece++)
        if (piece->row.count)
            TRY(runner_open(&piece->runner, ALL_TIME));
    for (int i = 0; i < mesh->piece_count; i++)
        TRY(start_if_known(&mesh->pieces[i])); /* those that make their own frames */
    return STATUS_OK;
}

void mesh_free(Mesh **made)
{
    Mesh *mesh = *made;
    if (!mesh)
        return;
    for (MeshPiece *piece = mesh->pieces; piece && piece < mesh->pieces + mesh->piece_count;
         piece++) {
        runner_close(&piece->runner);
        av_free(piece->row.entries);
        avfilter_graph_free(&piece->filters);
        av_frame_free(&piece->frame);
        av_free((void *)piece->inputs);
        av_free((void *)piece->outputs);
    }
    for (int i = 0; mesh->joints && i < mesh->wiring.wire_count; i++) {
        av_frame_free(&mesh->joints[i].like);
        av_free(mesh->joints[i].upstream);
        frame_list_clear(&mesh->joints[i].early);
        graph_close(&mesh->joints[i].conformer.graph);
    }
    av_free(mesh->pieces);
    av_free(mesh->joints);
    wiring_free(&mesh->wiring);
    av_freep((void *)made);
}

/* ---- Running ---- */

int mesh_send(Mesh *mesh, int input, AVFrame *frame, AVRational rate)
{
    return joint_send(&mesh->joints[input], frame, rate);
}

int mesh_end(Mesh *mesh, int input, const AVFrame *like, AVRational rate)
{
    Joint *joint = &mesh->joints[input];
    if (!joint_is_live(joint))
        return STATUS_OK;
    TRY(joint_describe(joint, like, rate));
    return joint_end(joint);
}

int mesh_wants(const Mesh *mesh, int input)
{
    return joint_is_live(&mesh->joints[input]);
}

int mesh_pull(Mesh *mesh, int output, int *needed)
{
    Joint *joint = &mesh->joints[mesh->wiring.input_count + output];
    while (joint && joint->from) {
        MeshPiece *piece = joint->from;
        if (piece->has_started)
            TRY(piece->class->pull(piece, joint, &joint));
        else
            joint = first_unknown_input(piece);
    }
    *needed = joint ? joint->wire : OPEN_END;
    return STATUS_OK;
}

int mesh_poll(Mesh *mesh)
{
    for (int i = 0; i < mesh->piece_count; i++)
        TRY(runner_poll(&mesh->pieces[i].runner));
    return STATUS_OK;
}

const AVFrame *mesh_output_like(const Mesh *mesh, int output)
{
    return mesh->joints[mesh->wiring.input_count + output].like;
}
