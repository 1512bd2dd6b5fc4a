/* What an input's reader does. First it decodes, as fast as the filters take the frames. When they
 * want no more, it reads on as far and as fast as the outputs' copied streams need. */
#include "base/message.h"
#include "base/signals.h"
#include "pipeline/pipeline.h"

AVRational feed_rate(const StreamFeed *feed)
{
    return feed->type == AVMEDIA_TYPE_VIDEO ? feed->decoder.rate : (AVRational){0, 1};
}

int feed_describe(const StreamFeed *feed, AVFrame *frame)
{
    if (feed->type == AVMEDIA_TYPE_AUDIO)
        return stream_decoder_describe_sound(&feed->others, frame);
    if (feed->type == AVMEDIA_TYPE_VIDEO)
        decoder_describe(&feed->decoder, frame);
    else
        cue_canvas_describe(&feed->canvas, frame);
    return STATUS_OK;
}

int take_decoded(void *opaque, AVFrame *frame)
{
    StreamFeed *feed = frame->opaque = opaque;
    feed->source->is_feeding = queue_push(&feed->source->decoded, frame);
    return STATUS_OK;
}

int check_damage(const Pipeline *pipeline)
{
    for (int i = 0; pipeline->job->fail_on_damage && i < pipeline->source_count; i++)
        if (pipeline->sources[i].input.damage && !signals_caught())
            return FAIL("%s is damaged or truncated; without -xerror, the damage is skipped",
                        pipeline->sources[i].input.name);
    return STATUS_OK;
}

/* Takes a packet of any stream, or NULL at the end. */
static int decode(StreamFeed *feed, const AVPacket *packet)
{
    if (feed->type == AVMEDIA_TYPE_SUBTITLE)
        return cue_canvas_send(&feed->canvas, packet, take_decoded, feed);
    if (packet && packet->stream_index != feed->index)
        return STATUS_OK;
    return feed->type == AVMEDIA_TYPE_VIDEO
               ? decoder_send(&feed->decoder, packet, take_decoded, feed)
               : stream_decoder_send_sound(&feed->others, packet, take_decoded, feed);
}

static int read_packet(Source *source, AVPacket *packet)
{
    Pipeline *pipeline = source->pipeline;
    Input *input = &source->input;
    TRY(input_read(input, packet));
    for (StreamFeed *feed = pipeline->feeds; feed && source->is_feeding; feed = feed->next)
        if (feed->source == source && feed->is_wanted)
            TRY(decode(feed, input->ended ? NULL : packet));
    for (int i = 0; !input->ended && i < pipeline->target_count; i++)
        TRY(output_route(&pipeline->targets[i].output, input, packet));
    av_packet_unref(packet);
    pipeline_note_advance(pipeline);
    return check_damage(pipeline);
}

static int check_decoded(const Source *source)
{
    const Input *input = &source->input;
    if (!(input->damage || input->watchdog.has_given_up) || input->stop || signals_caught())
        return STATUS_OK;
    for (const StreamFeed *feed = source->pipeline->feeds; feed; feed = feed->next)
        if (feed->source == source && feed->type == AVMEDIA_TYPE_VIDEO && !feed->decoder.frames &&
            input->ended)
            return input_fail_to_decode(input, feed->decoder.stream);
    return STATUS_OK;
}

/* Waits until an output wants more of the input, or gives 0 if none ever will. */
static int wait_for_demand(Source *source)
{
    Pipeline *pipeline = source->pipeline;
    InputDemand demand;
    pthread_mutex_lock(&pipeline->lock);
    do {
        demand = DEMAND_NEVER;
        for (int i = 0; !pipeline->is_stopping && !signals_caught() && i < pipeline->target_count;
             i++) {
            const InputDemand own = output_demand(&pipeline->targets[i].output, &source->input);
            demand = FFMAX(demand, own);
        }
    } while (demand == DEMAND_LATER && !pthread_cond_wait(&pipeline->advanced, &pipeline->lock));
    pthread_mutex_unlock(&pipeline->lock);
    return demand == DEMAND_NOW;
}

static int serve_outputs(Source *source, AVPacket *packet)
{
    Pipeline *pipeline = source->pipeline;
    const Input *input = &source->input;
    int needs_packets = 0;
    for (int i = 0; i < pipeline->target_count; i++) {
        Output *output = &pipeline->targets[i].output;
        if (!input->ended && output_needs_packets(output, input))
            needs_packets = 1;
        else if (output_demand(output, input) == DEMAND_NOW)
            TRY(output_drain(output, input));
    }
    pipeline_note_advance(pipeline);
    return needs_packets ? read_packet(source, packet) : STATUS_OK;
}

static int has_wanted_feed(const Source *source)
{
    for (const StreamFeed *feed = source->pipeline->feeds; feed; feed = feed->next)
        if (feed->source == source && feed->is_wanted)
            return 1;
    return 0;
}

int read_source(void *part, av_unused AVFrame *frame, AVPacket *packet)
{
    Source *source = part;
    source->is_feeding = 1;
    while (source->is_feeding && has_wanted_feed(source) && !source->input.ended)
        TRY(read_packet(source, packet));
    TRY(check_decoded(source));
    source->is_feeding = 0;
    source->is_paced = 1;
    queue_end(&source->decoded);
    while (wait_for_demand(source))
        TRY(serve_outputs(source, packet));
    return STATUS_OK;
}
