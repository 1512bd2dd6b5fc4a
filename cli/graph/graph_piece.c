/* A piece of a mesh that is one graph of libavfilter's. */
#include <libavfilter/buffersink.h>
#include <libavutil/pixdesc.h>
#include <stdlib.h>

#include "base/message.h"
#include "graph/follow.h"
#include "graph/piece.h"
#include "media/colours.h"
#include "media/compat.h"
#include "media/hardware/frames.h"

static int fail_to_filter(const MeshPiece *piece, int error)
{
    return FAIL("'%s' failed: %s", piece->mesh->name, av_err2str(error));
}

/* ---- Starting ---- */

static Joint *joint_at(const MeshPiece *piece, const AVFilterInOut *end)
{
    return &piece->mesh->joints[strtol(end->name, NULL, 10)];
}

static int connect_ends(MeshPiece *piece, const GraphEnds *ends)
{
    int result = 0;
    for (const AVFilterInOut *end = ends->inputs; end && result >= 0; end = end->next) {
        Joint *joint = joint_at(piece, end);
        result = graph_add_source(end, joint->like, joint->rate, &joint->source);
    }
    for (const AVFilterInOut *end = ends->outputs; end && result >= 0; end = end->next)
        result = graph_add_sink(end, &joint_at(piece, end)->sink);
    if (result >= 0)
        result = avfilter_graph_config(piece->filters, NULL);
    if (result >= 0)
        return graph_check_conversions(piece->filters);
    AVBPrint inputs;
    av_bprint_init(&inputs, 0, AV_BPRINT_SIZE_AUTOMATIC);
    for (int i = 0; i < piece->input_count; i++) {
        const AVFrame *like = piece->inputs[i]->like;
        av_bprintf(&inputs, "%s", i ? ", " : " on ");
        if (like->width)
            av_bprintf(&inputs, "%dx%d %s", like->width, like->height,
                       av_get_pix_fmt_name(like->format));
        else
            av_bprintf(&inputs, "sound at %d Hz", like->sample_rate);
    }
    return FAIL("cannot run '%s'%s: %s", piece->mesh->name, inputs.str, av_err2str(result));
}

static int build(MeshPiece *piece)
{
    AVBPrint text;
    av_bprint_init(&text, 0, AV_BPRINT_SIZE_UNLIMITED);
    wiring_print_piece(&text, &piece->mesh->wiring, piece->first);
    GraphSettings settings = stage_graph_settings(piece->mesh->context);
    settings.text = text.str;
    GraphEnds ends = {0};
    int status = av_bprint_is_complete(&text)
                     ? graph_make(&piece->filters, &settings, piece->mesh->name, &ends)
                     : OUT_OF_MEMORY();
    if (status == STATUS_OK)
        status = connect_ends(piece, &ends);
    graph_ends_free(&ends);
    av_bprint_finalize(&text, NULL);
    return status;
}

static int is_rate(AVRational rate)
{
    return rate.num > 0 && rate.den > 0;
}

/* Where the filters state none, as after setpts, that of the first video that goes in. */
static AVRational rate_of(const MeshPiece *piece, const Joint *output)
{
    AVRational rate = av_buffersink_get_frame_rate(output->sink);
    for (int i = 0; !is_rate(rate) && i < piece->input_count; i++)
        rate = piece->inputs[i]->rate;
    return is_rate(rate) ? rate : (AVRational){25, 1};
}

/* Before 7.0 a graph does not know its colours: the first input's are taken. With nothing to go by
 * they are BT.601, which is what libavfilter draws in and libswscale converts to. */
static void guess_colours(const MeshPiece *piece, AVFrame *made)
{
    if (!made->width || !is_yuv(made->format))
        return;
    for (int i = piece->input_count - 1; i >= 0 && !filters_negotiate_colours(); i--) {
        const AVFrame *like = piece->inputs[i]->like;
        if (like->width && is_yuv(like->format)) {
            made->colorspace = like->colorspace;
            made->color_range = like->color_range;
        }
    }
    if (made->colorspace == AVCOL_SPC_UNSPECIFIED)
        made->colorspace = AVCOL_SPC_SMPTE170M;
}

static int graph_piece_start(MeshPiece *piece)
{
    TRY(build(piece));
    for (int i = 0; i < piece->output_count; i++) {
        Joint *output = piece->outputs[i];
        if (!(output->upstream = wiring_find_upstream(&piece->mesh->wiring, output->wire)))
            return OUT_OF_MEMORY();
        TRY(sink_describe(output->sink, piece->frame));
        guess_colours(piece, piece->frame);
        TRY(joint_describe(output, piece->frame, rate_of(piece, output)));
        av_frame_unref(piece->frame);
    }
    return STATUS_OK;
}

/* ---- Frames out ---- */

static void complete_picture(Joint *output, AVFrame *frame)
{
    if (!filters_keep_durations() || frame_duration(frame) <= 0)
        frame_set_duration(frame, av_rescale_q(1, av_inv_q(output->rate), frame->time_base));
    if (is_yuv(frame->format) && frame->colorspace == AVCOL_SPC_UNSPECIFIED)
        frame->colorspace = output->like->colorspace;
}

/* Passes on an output's next frame or its end, and tells whether there was a frame. */
static int take(MeshPiece *piece, Joint *output, int flags, int *has_frame)
{
    AVFrame *frame = piece->frame;
    const int result = av_buffersink_get_frame_flags(output->sink, frame, flags);
    *has_frame = result >= 0;
    if (result == AVERROR_EOF)
        return joint_end(output);
    if (result < 0)
        return result == AVERROR(EAGAIN) ? STATUS_OK : fail_to_filter(piece, result);
    frame->time_base = av_buffersink_get_time_base(output->sink);
    if (frame->pts == AV_NOPTS_VALUE)
        frame->pts = output->last_pts == AV_NOPTS_VALUE ? 0 : output->last_pts + 1;
    output->last_pts = frame->pts;
    if (frame->width) {
        TRY(boxes_follow(frame, output->sink));
        complete_picture(output, frame);
    }
    return joint_send(output, frame, output->rate);
}

/* Empties every output, wanted or not. It asks for nothing, since a filter such as `color` would
 * never stop giving. */
static int collect(MeshPiece *piece)
{
    for (int i = 0; i < piece->output_count; i++)
        for (int has_frame = 1; has_frame;)
            TRY(take(piece, piece->outputs[i], AV_BUFFERSINK_FLAG_NO_REQUEST, &has_frame));
    return STATUS_OK;
}

/* Of the inputs that lead to an output and that the filters are waiting for, the one that has gone
 * longest without a frame. */
static Joint *choose_input(const MeshPiece *piece, const Joint *output)
{
    Joint *best = NULL;
    int best_rank = -1;
    for (int i = 0; i < piece->input_count; i++) {
        Joint *input = piece->inputs[i];
        const int is_awaited = av_buffersrc_get_nb_failed_requests(input->source) > 0;
        const int rank = 2 * is_awaited + output->upstream[input->wire];
        if (joint_is_live(input) && (!best || rank > best_rank ||
                                     (rank == best_rank && input->last_turn < best->last_turn))) {
            best = input;
            best_rank = rank;
        }
    }
    return best;
}

static int graph_piece_pull(MeshPiece *piece, Joint *output, Joint **needed)
{
    enum { MAX_IDLE_PULLS = 10000 };
    int has_frame;
    TRY(take(piece, output, 0, &has_frame));
    TRY(collect(piece));
    const int has_moved = has_frame || !joint_is_live(output);
    *needed = has_moved ? NULL : choose_input(piece, output);
    piece->idle_pulls = has_moved || *needed ? 0 : piece->idle_pulls + 1;
    return piece->idle_pulls < MAX_IDLE_PULLS
               ? STATUS_OK
               : FAIL("'%s' is stuck: its inputs have ended, and it gives no frame and no end",
                      piece->mesh->name);
}

/* ---- Frames in ---- */

/* FFmpeg would build its graph anew, and lose the frames and the state in it. */
static int fit_picture(MeshPiece *piece, Joint *input, AVFrame *frame)
{
    const AVFrame *like = input->like;
    if ((frame->width != like->width || frame->height != like->height) && !input->told_of_size++)
        notice("the frame size changes from %dx%d to %dx%d; the graph gets all at the first",
               like->width, like->height, frame->width, frame->height);
    if (like->hw_frames_ctx)
        return STATUS_OK;
    TRY(hardware_download(frame));
    const AVRational time_base = frame->time_base;
    input->conformer.form =
        (PictureForm){like->width, like->height, like->format, like->color_range, like->colorspace};
    input->conformer.scaler_flags = piece->mesh->context->scaler_flags;
    input->conformer.threads = piece->mesh->context->threads;
    if (frame->width != like->width || frame->height != like->height ||
        frame->format != like->format || filters_negotiate_colours()) {
        if (implies_full_range(like->format))
            input->conformer.form.range = AVCOL_RANGE_JPEG;
        TRY(conform(&input->conformer, frame));
        frame->colorspace = like->colorspace;
        frame->color_range = like->color_range;
    }
    frame->time_base = time_base;
    for (int i = 0; i < piece->output_count; i++)
        if (main_source_of(piece->outputs[i]->sink) == input->source)
            TRY(boxes_hold(frame, piece->outputs[i]->sink));
    return STATUS_OK;
}

static int graph_piece_send(MeshPiece *piece, Joint *input, AVFrame *frame)
{
    int result;
    if (frame) {
        const AVRational base = input->like->time_base;
        if (frame->width)
            TRY(fit_picture(piece, input, frame));
        const int64_t length = av_rescale_q(frame_length(frame), frame->time_base, base);
        frame->pts = av_rescale_q(frame->pts, frame->time_base, base);
        frame->time_base = base;
        frame_set_duration(frame, length);
        input->last_turn = ++piece->turns;
        input->end = av_sat_add64(frame->pts, length);
        result = av_buffersrc_add_frame_flags(input->source, frame, AV_BUFFERSRC_FLAG_PUSH);
    } else {
        result = av_buffersrc_close(input->source, input->end, AV_BUFFERSRC_FLAG_PUSH);
    }
    if (result < 0 && result != AVERROR_EOF)
        return fail_to_filter(piece, result);
    if (result == AVERROR_EOF)
        joint_spurn(input);
    return collect(piece);
}

const PieceClass graph_piece_class = {graph_piece_start, graph_piece_send, graph_piece_pull};
