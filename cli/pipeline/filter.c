/* What the filters' thread does: it chooses which input to take a frame from, and runs that frame
 * through the graph and the chains to the writers' queues. */
#include "base/message.h"
#include "media/hardware/frames.h"
#include "pipeline/pipeline.h"

void wake_filter(void *opaque)
{
    const Pipeline *pipeline = opaque;
    for (int i = 0; i < pipeline->source_count; i++)
        queue_wake(&pipeline->sources[i].decoded);
}

/* ---- Into and out of a rendition ---- */

static int queue_frame(Rendition *rendition, AVFrame *frame)
{
    Track *track = rendition->track;
    if (track) {
        track->reached = FFMAX(track->reached, frame_end_time(frame));
        pipeline_note_advance(rendition->pipeline);
    }
    if (track && track->output->ends_at_shortest) {
        TRY(frame_list_add(&rendition->held, frame));
        return shortest_release(rendition, 0);
    }
    rendition->is_done = !queue_push(&rendition->filtered, frame);
    return STATUS_OK;
}

static int end_frames(Rendition *rendition)
{
    rendition->is_done = rendition->has_ended = 1;
    if (rendition->track)
        output_note_end(rendition->track);
    return shortest_release(rendition, 0);
}

int take_filtered(void *opaque, AVFrame *frame, AVRational rate, int *enough)
{
    Rendition *rendition = opaque;
    const AVRational slowdown = {rendition->config->slowdown, 1};
    if (!rendition->rate.num && rate.num)
        rendition->rate = av_div_q(rate, slowdown);
    if (frame && slowdown.num > 1)
        frame->time_base = av_mul_q(frame->time_base, slowdown);
    if (frame && rendition->pipeline->job->observer_count)
        TRY(hardware_download(frame));
    TRY(frame ? queue_frame(rendition, frame) : end_frames(rendition));
    *enough = rendition->is_done;
    return STATUS_OK;
}

/* NULL ends the stream. */
static int rendition_send(Rendition *rendition, AVFrame *frame, AVRational rate)
{
    if (rendition->is_done)
        return STATUS_OK;
    if (frame) {
        rendition->time = ticks_to_time(frame->pts, frame->time_base);
        rendition->silence = 0;
    }
    if (rendition->type == AVMEDIA_TYPE_VIDEO)
        return frame ? runner_send(&rendition->runner, frame, rate)
                     : runner_finish(&rendition->runner);
    return frame && rendition->time < rendition->track->output->end ? queue_frame(rendition, frame)
                                                                    : end_frames(rendition);
}

int take_from_graph(void *pipeline, int outlet, AVFrame *frame, AVRational rate, int *enough)
{
    Rendition *rendition = ((Pipeline *)pipeline)->renditions;
    while (rendition && (rendition->feed || rendition->outlet != outlet))
        rendition = rendition->next;
    if (rendition)
        TRY(rendition_send(rendition, frame, rate));
    *enough = !rendition || rendition->is_done;
    return STATUS_OK;
}

/* ---- Out of a source ---- */

static int count_takers(const Pipeline *pipeline, const StreamFeed *feed)
{
    int count = 0;
    for (int i = 0; i < pipeline->inlet_count; i++)
        count += pipeline->inlets[i].feed == feed && inlet_is_wanted(&pipeline->inlets[i]);
    for (const Rendition *rendition = pipeline->renditions; rendition; rendition = rendition->next)
        count += rendition->feed == feed && !rendition->is_done;
    return count;
}

/* The last taker gets the frame itself, which its filters may then change in place. */
static int share(AVFrame *frame, AVFrame *copy, int *takers, AVFrame **given)
{
    *given = frame && --*takers ? copy : frame;
    av_frame_unref(copy);
    return *given == copy && av_frame_ref(copy, frame) < 0 ? OUT_OF_MEMORY() : STATUS_OK;
}

/* NULL ends the feed. */
static int distribute(Pipeline *pipeline, const StreamFeed *feed, AVFrame *frame, AVFrame *copy)
{
    int takers = count_takers(pipeline, feed);
    AVFrame *given;
    for (Inlet *inlet = pipeline->inlets; inlet < pipeline->inlets + pipeline->inlet_count;
         inlet++) {
        if (inlet->feed == feed && inlet_is_wanted(inlet)) {
            TRY(share(frame, copy, &takers, &given));
            TRY(inlet_send(inlet, given));
        }
    }
    for (Rendition *rendition = pipeline->renditions; rendition; rendition = rendition->next) {
        if (rendition->feed == feed && !rendition->is_done) {
            TRY(share(frame, copy, &takers, &given));
            TRY(rendition_send(rendition, given, feed_rate(feed)));
        }
    }
    return STATUS_OK;
}

/* Takes whichever of its feeds has a frame: the one that is needed may be behind it in the file. */
static int serve(Source *source, AVFrame *frame, AVFrame *copy)
{
    Pipeline *pipeline = source->pipeline;
    const QueueEvent event = queue_pop(&source->decoded, frame);
    if (event == QUEUE_FRAME) {
        StreamFeed *feed = frame->opaque;
        frame->opaque = NULL;
        feed->time = ticks_to_time(frame->pts, frame->time_base);
        source->time = FFMAX(source->time, feed->time);
        const int status = distribute(pipeline, feed, frame, copy);
        av_frame_unref(frame);
        return status;
    }
    for (const StreamFeed *feed = pipeline->feeds; feed && event == QUEUE_ENDED; feed = feed->next)
        if (feed->source == source)
            TRY(distribute(pipeline, feed, NULL, copy));
    return STATUS_OK;
}

static void release_sources(Pipeline *pipeline)
{
    uint8_t is_wanted[MAX_INPUTS] = {0};
    for (StreamFeed *feed = pipeline->feeds; feed; feed = feed->next) {
        if (feed->is_wanted && !count_takers(pipeline, feed))
            feed->is_wanted = 0;
        is_wanted[feed->source - pipeline->sources] |= feed->is_wanted;
    }
    for (int i = 0; i < pipeline->source_count; i++)
        if (!is_wanted[i] && !atomic_exchange(&pipeline->sources[i].is_paced, 1))
            queue_abandon(&pipeline->sources[i].decoded);
}

/* ---- The choice ---- */

/* A stream that ends before its file does is known to have ended only when the file has. Meanwhile
 * it counts as keeping up with the file, or it would be the only one served. */
static Rendition *furthest_behind(const Pipeline *pipeline)
{
    Rendition *best = NULL;
    for (Rendition *rendition = pipeline->renditions; rendition; rendition = rendition->next)
        if (!rendition->is_done && (!best || av_sat_add64(rendition->time, rendition->silence) <
                                                 av_sat_add64(best->time, best->silence)))
            best = rendition;
    return best;
}

/* Sets *feed to what the rendition is waiting for, or to NULL if it has moved on without. */
static int find_need(Rendition *rendition, StreamFeed **feed)
{
    const Pipeline *pipeline = rendition->pipeline;
    int inlet = OPEN_END;
    if (!rendition->feed)
        TRY(mesh_pull(pipeline->mesh, rendition->outlet, &inlet));
    *feed = inlet == OPEN_END ? rendition->feed : pipeline->inlets[inlet].feed;
    return STATUS_OK;
}

static int uses(const Rendition *rendition, const StreamFeed *feed)
{
    return rendition->uses[feed->source - rendition->pipeline->sources];
}

/* Another file's video may take the same input's frames, and be waiting for a different input, as
 * an overlay does. Then that input goes first, or those frames would pile up. */
static int give_way(const Rendition *first, StreamFeed **feed)
{
    const Pipeline *pipeline = first->pipeline;
    for (Rendition *other = pipeline->renditions; other; other = other->next) {
        if (other->is_done || other->feed || other->target == first->target ||
            other->type != AVMEDIA_TYPE_VIDEO || !uses(other, *feed))
            continue;
        StreamFeed *awaited;
        TRY(find_need(other, &awaited));
        if (awaited && !uses(first, awaited))
            *feed = awaited;
    }
    return STATUS_OK;
}

static int step(Rendition *rendition, AVFrame *frame, AVFrame *copy)
{
    StreamFeed *feed;
    TRY(find_need(rendition, &feed));
    if (!feed)
        return STATUS_OK;
    rendition->silence = av_sat_sub64(feed->source->time, feed->time);
    if (rendition->pipeline->source_count > 1)
        TRY(give_way(rendition, &feed));
    return serve(feed->source, frame, copy);
}

/* ---- The thread ---- */

static int open_filters(Pipeline *pipeline)
{
    for (int i = 0; i < pipeline->inlet_count; i++)
        TRY(inlet_open(&pipeline->inlets[i]));
    for (Rendition *rendition = pipeline->renditions; rendition; rendition = rendition->next)
        if (rendition->type == AVMEDIA_TYPE_VIDEO)
            TRY(runner_open(&rendition->runner,
                            rendition->feed ? rendition->feed->source->input.window : ALL_TIME));
    return pipeline->mesh ? mesh_open(pipeline->mesh) : STATUS_OK;
}

static int pass_on_ready_frames(Pipeline *pipeline, int is_last)
{
    if (pipeline->mesh && !is_last)
        TRY(mesh_poll(pipeline->mesh));
    for (Rendition *rendition = pipeline->renditions; rendition; rendition = rendition->next) {
        if (!rendition->is_done)
            TRY(runner_poll(&rendition->runner));
        if (frame_list_peek(&rendition->held))
            TRY(shortest_release(rendition, is_last));
    }
    return STATUS_OK;
}

static int run(Pipeline *pipeline, AVFrame *frame, AVFrame *copy)
{
    TRY(open_filters(pipeline));
    for (Rendition *rendition; !pipeline->is_stopping && (rendition = furthest_behind(pipeline));) {
        release_sources(pipeline);
        TRY(step(rendition, frame, copy));
        TRY(pass_on_ready_frames(pipeline, 0));
    }
    for (int i = 0; i < pipeline->source_count; i++) {
        pipeline->sources[i].is_paced = 1;
        queue_abandon(&pipeline->sources[i].decoded);
    }
    return pipeline->is_stopping ? STATUS_OK : pass_on_ready_frames(pipeline, 1);
}

int filter_frames(void *pipeline, AVFrame *frame, av_unused AVPacket *packet)
{
    AVFrame *copy = av_frame_alloc();
    const int status = copy ? run(pipeline, frame, copy) : OUT_OF_MEMORY();
    av_frame_free(&copy);
    return status;
}
