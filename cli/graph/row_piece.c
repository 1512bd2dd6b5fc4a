/* A piece of a mesh that is a row of vinfer's filters, run as any chain is. */
#include <libavutil/mem.h>

#include "base/message.h"
#include "graph/piece.h"

/* A ChainSink. */
static int pass_on(void *opaque, AVFrame *frame, AVRational rate, int *enough)
{
    const MeshPiece *piece = opaque;
    const Joint *input = piece->inputs[0];
    Joint *output = piece->outputs[0];
    if (frame) {
        TRY(joint_send(output, frame, rate));
    } else {
        TRY(joint_describe(output, input->like, input->rate)); /* if nothing better is known */
        TRY(joint_end(output));
    }
    *enough = !joint_is_live(output);
    return STATUS_OK;
}

/* The next piece should not have to wait for a frame to learn its size: the first may come late,
 * as after a trim, and meanwhile the frames of its other inputs would pile up. */
static int row_start(MeshPiece *piece)
{
    const Joint *input = piece->inputs[0];
    for (int i = 0; i < piece->row.count; i++)
        if (!is_vinfer_filter(piece->row.entries[i].name))
            return STATUS_OK; /* only a frame can tell */
    AVFrame *like;
    AVRational rate = input->rate;
    int status = frame_describe(&like, input->like);
    for (Stage *stage = piece->runner.first; stage && status == STATUS_OK; stage = stage->next)
        if (stage->is_costly)
            status = network_stage_foresee(stage, like, &rate);
    if (status == STATUS_OK)
        status = joint_describe(piece->outputs[0], like, rate);
    av_frame_free(&like);
    return status;
}

static int row_send(MeshPiece *piece, Joint *input, AVFrame *frame)
{
    if (!frame)
        return runner_finish(&piece->runner);
    TRY(runner_send(&piece->runner, frame, input->rate));
    return runner_poll(&piece->runner);
}

/* A model is kept busy: it is given frames until it has no room, and only then waited for. */
static int row_pull(MeshPiece *piece, av_unused Joint *output, Joint **needed)
{
    *needed = piece->inputs[0];
    return STATUS_OK;
}

int row_piece_create(MeshPiece *piece)
{
    static const PieceClass class = {row_start, row_send, row_pull};
    const Wiring *wiring = &piece->mesh->wiring;
    Chain *row = &piece->row;
    int end = piece->first;
    while (end < wiring->chain->count && wiring->pieces[end] == piece->first)
        end++;
    if (!(row->entries = av_calloc(end - piece->first, sizeof *row->entries)))
        return OUT_OF_MEMORY();
    for (int i = piece->first; i < end; i++) {
        ChainEntry *entry = &row->entries[row->count++];
        *entry = wiring->chain->entries[i];
        entry->inputs = entry->outputs = NULL;
        entry->separator = ',';
        entry->is_in_branch = 0;
    }
    piece->class = &class;
    piece->runner.context = *piece->mesh->context;
    return runner_create(&piece->runner, &(ChainPlan){row, .sink = pass_on, .opaque = piece});
}
