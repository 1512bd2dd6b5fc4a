#include "graph/follow.h"

#include <stdatomic.h>
#include <string.h>

#include <libavutil/avstring.h>

#include "base/message.h"
#include "detections/move.h"

static const char READERS[] = "drawbox,drawtext,showinfo,sidedata";
/* These make new frames, without the properties of the old. */
static const char FORGETTERS[] = "tmix,tmedian,maskfun,mergeplanes,zoompan";

/* The filter before this one, on the way of the frames whose properties go on. NULL for a source.
 */
static const AVFilterContext *before(const AVFilterContext *filter)
{
    const AVFilterContext *source = filter->nb_inputs ? filter->inputs[0]->src : NULL;
    return source && source->nb_inputs && source->inputs[0]->type == AVMEDIA_TYPE_VIDEO ? source
                                                                                        : NULL;
}

const AVFilterContext *main_source_of(const AVFilterContext *sink)
{
    const AVFilterContext *filter = sink;
    for (unsigned steps = 0; filter->nb_inputs && steps < sink->graph->nb_filters; steps++)
        filter = filter->inputs[0]->src;
    return filter;
}

static int reads_boxes(const AVFilterContext *filter)
{
    return av_match_name(filter->filter->name, READERS);
}

/* One notice is enough for a run. */
static int is_first_notice(void)
{
    static atomic_flag given = ATOMIC_FLAG_INIT;
    return !atomic_flag_test_and_set(&given);
}

static void tell_of_dropping(const AVFilterContext *filter)
{
    if (is_first_notice())
        notice("the boxes are dropped, since they cannot follow what %s does to the picture; put "
               "it before the detector",
               filter->filter->name);
}

int boxes_hold(AVFrame *frame, const AVFilterContext *sink)
{
    const AVFrameSideData *boxes = av_frame_get_side_data(frame, AV_FRAME_DATA_DETECTION_BBOXES);
    const AVFilterContext *mover = NULL, *reader = NULL, *misled = NULL;
    for (const AVFilterContext *at = before(sink); at && boxes && !misled; at = before(at)) {
        if (av_match_name(at->filter->name, FORGETTERS)) {
            tell_of_dropping(at);
        } else if (filter_moves(at)) {
            mover = at;
            misled = reader;
        } else if (reads_boxes(at)) {
            reader = at;
        }
    }
    if (!mover)
        return STATUS_OK;
    if (av_buffer_replace(&frame->opaque_ref, boxes->buf) < 0)
        return OUT_OF_MEMORY();
    if (misled) {
        av_frame_remove_side_data(frame, AV_FRAME_DATA_DETECTION_BBOXES);
        if (is_first_notice())
            notice("%s gets no boxes, since they cannot follow %s inside this graph; put it "
                   "before %s, or write the chain without [labels]",
                   misled->filter->name, mover->filter->name, mover->filter->name);
    }
    return STATUS_OK;
}

/* Through the filters up to `filter`, first to last. */
static int follow_to(Movable *movable, const AVFilterContext *filter)
{
    if (!filter)
        return STATUS_OK;
    TRY(follow_to(movable, before(filter)));
    if (!movable->detections->count || !filter_moves(filter))
        return STATUS_OK;
    Move move;
    if (filter_find_move(filter, &move))
        return movable_move(movable, &move, filter->outputs[0]->w, filter->outputs[0]->h);
    movable->detections->count = 0;
    tell_of_dropping(filter);
    return STATUS_OK;
}

static int move_on_frame(Movable *movable, AVFrame *frame, const AVFilterContext *sink)
{
    VinferError error;
    int result = vinfer_detections_read(&movable->detections, frame, &error);
    if (result >= 0) {
        TRY(follow_to(movable, before(sink)));
        result = vinfer_detections_write_shapes(
            frame, movable->detections, vinfer_detections_shapes(movable->detections), &error);
    }
    return result < 0 ? fail_with(NULL, result, &error) : STATUS_OK;
}

int boxes_follow(AVFrame *frame, const AVFilterContext *sink)
{
    if (!frame->opaque_ref)
        return STATUS_OK;
    av_frame_remove_side_data(frame, AV_FRAME_DATA_DETECTION_BBOXES);
    if (!av_frame_new_side_data_from_buf(frame, AV_FRAME_DATA_DETECTION_BBOXES, frame->opaque_ref))
        return OUT_OF_MEMORY();
    frame->opaque_ref = NULL;

    Movable movable = {0};
    const int status = move_on_frame(&movable, frame, sink);
    movable_free(&movable);
    return status;
}

int boxes_limit_graph(const Chain *chain, int first, int count)
{
    const ChainEntry *entries = chain->entries + first;
    int has_boxes = 0;
    for (int i = 0; i < first; i++)
        has_boxes |= av_match_name(chain->entries[i].name, "dnn_detect,dnn_classify");
    if (!has_boxes)
        return count;
    for (int i = 0; i < count; i++)
        if (entries[i].inputs || entries[i].outputs)
            return count;
    int moved = 0, read = 0;
    for (int i = 0; i < count; i++) {
        moved |= filter_may_move(entries[i].name);
        read |= av_match_name(entries[i].name, READERS);
        if (moved && read)
            return i;
    }
    return count;
}
