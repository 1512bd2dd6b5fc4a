/* Joins the parts of a pipeline once its inputs are open: which streams are decoded, and where
 * their frames go. */
#include "base/message.h"
#include "media/colours.h"
#include "pipeline/pipeline.h"

/* Beside a model, decoding is the lighter work, and each of its threads holds frames. */
static int decoder_threads(const Job *job)
{
    enum { MOST = 16 };
    int has_model = !job_is_simple(job);
    for (int i = 0; i < job->chain.count; i++)
        has_model |= is_vinfer_filter(job->chain.entries[i].name);
    return FFMIN(has_model ? (job_threads(job) + 2) / 3 : job_threads(job), MOST);
}

/* ---- Feeds ---- */

static Source *source_of(const Pipeline *pipeline, const Input *input)
{
    Source *source = pipeline->sources;
    while (&source->input != input)
        source++;
    return source;
}

static int open_decoder(StreamFeed *feed, AVStream *stream)
{
    Input *input = &feed->source->input;
    if (feed->type == AVMEDIA_TYPE_VIDEO)
        return decoder_open(&feed->decoder, input, stream,
                            decoder_threads(feed->source->pipeline->job));
    int result = stream_decoder_open(&feed->others, input, stream);
    if (result >= 0 && feed->type == AVMEDIA_TYPE_AUDIO && feed->others.codec->sample_rate <= 0)
        result = AVERROR_INVALIDDATA;
    if (result < 0)
        return FAIL("%s: cannot decode stream %d (%s): %s", input->name, stream->index,
                    avcodec_get_name(stream->codecpar->codec_id), av_err2str(result));
    return feed->type == AVMEDIA_TYPE_SUBTITLE ? cue_canvas_open(&feed->canvas, &feed->others)
                                               : STATUS_OK;
}

/* The link that holds a stream's feed, or the empty one at the end of the list. */
static StreamFeed **find_feed(Pipeline *pipeline, const Input *input, int index)
{
    StreamFeed **link = &pipeline->feeds;
    while (*link && (&(*link)->source->input != input || (*link)->index != index))
        link = &(*link)->next;
    return link;
}

static int feed_for(Pipeline *pipeline, const Choice *choice, StreamFeed **found)
{
    StreamFeed **link = find_feed(pipeline, choice->input, choice->stream->index);
    choice->stream->discard = AVDISCARD_DEFAULT;
    if ((*found = *link))
        return STATUS_OK;
    StreamFeed *feed = *found = *link = av_mallocz(sizeof *feed);
    if (!feed)
        return OUT_OF_MEMORY();
    feed->source = source_of(pipeline, choice->input);
    feed->index = choice->stream->index;
    feed->type = choice->type;
    feed->is_wanted = 1;
    return open_decoder(feed, choice->stream);
}

/* ---- The graph's inputs ---- */

/* An input with no label takes the first stream of its type that no other has taken. */
static int find_unused_stream(Pipeline *pipeline, const GraphWire *wire, Choice *found)
{
    for (int i = 0; i < pipeline->source_count; i++) {
        Input *input = &pipeline->sources[i].input;
        for (unsigned j = 0; j < input->file->nb_streams; j++) {
            *found = (Choice){input, input->file->streams[j], .type = wire->type};
            if (found->stream->codecpar->codec_type == wire->type &&
                !is_dropped(wire->type, &input->config->file) &&
                !*find_feed(pipeline, input, (int)j))
                return STATUS_OK;
        }
    }
    const char *filter = pipeline->job->graph.entries[wire->to].name;
    return USAGE("-filter_complex: no %s stream is left for input %d of %s; add an -i, or label it "
                 "as in [0:%c]",
                 av_get_media_type_string(wire->type), wire->to_pad + 1, filter ? filter : "a step",
                 *av_get_media_type_string(wire->type));
}

/* Each would be guessed by its own size, and the graph would then convert between the guesses: a
 * small copy could no longer be compared with its original. So the largest decides for all. */
static void guess_shared_matrix(Pipeline *pipeline)
{
    int64_t largest = 0;
    for (int i = 0; i < pipeline->inlet_count; i++) {
        const AVStream *stream = pipeline->inlets[i].feed->decoder.stream;
        const AVCodecParameters *video = stream ? stream->codecpar : NULL;
        if (video && video->format != AV_PIX_FMT_NONE && is_yuv(video->format) &&
            video->color_space == AVCOL_SPC_UNSPECIFIED &&
            (int64_t)video->width * video->height > largest) {
            largest = (int64_t)video->width * video->height;
            pipeline->untagged_matrix = usual_matrix(video->width, video->height);
        }
    }
}

static int join_inlets(Pipeline *pipeline)
{
    for (int i = 0; i < pipeline->inlet_count; i++) {
        const GraphWire *wire = &mesh_wiring(pipeline->mesh)->wires[i];
        Inlet *inlet = &pipeline->inlets[i];
        Choice choice;
        TRY(wire->label ? find_labelled_stream(&pipeline->offer, wire->label, wire->type, &choice)
                        : find_unused_stream(pipeline, wire, &choice));
        const int is_new = !*find_feed(pipeline, choice.input, choice.stream->index);
        inlet->pipeline = pipeline;
        TRY(feed_for(pipeline, &choice, &inlet->feed));
        TRY(inlet_create(inlet, is_new && choice.type == AVMEDIA_TYPE_VIDEO));
    }
    guess_shared_matrix(pipeline);
    return STATUS_OK;
}

/* ---- The outputs' streams ---- */

static int check_outlets(const Offer *offer)
{
    for (int i = 0; i < offer->outlet_count; i++)
        if (!offer->outlets[i].is_taken)
            return USAGE("-filter_complex: nothing takes the output [%s]; add -map '[%s]' before "
                         "an output's name, or check its spelling",
                         offer->outlets[i].label, offer->outlets[i].label);
    return STATUS_OK;
}

static int choose_streams(Pipeline *pipeline)
{
    for (int i = 0; i < pipeline->target_count; i++) {
        Target *target = &pipeline->targets[i];
        const AVFormatContext *file = target->config->file.name ? target->output.muxer.file : NULL;
        TRY(select_streams(&target->selection, &pipeline->offer, target->config,
                           file ? file->oformat : NULL));
    }
    for (int i = 0; i < pipeline->source_count; i++) {
        const AVFormatContext *file = pipeline->sources[i].input.file;
        for (unsigned j = 0; j < file->nb_streams; j++)
            file->streams[j]->discard = AVDISCARD_ALL;
    }
    return STATUS_OK;
}

static int join_rendition(Rendition *rendition, const Choice *from)
{
    Pipeline *pipeline = rendition->pipeline;
    if (from->stream) {
        TRY(feed_for(pipeline, from, &rendition->feed));
        rendition->main_feed = rendition->feed;
        rendition->uses[rendition->feed->source - pipeline->sources] = 1;
        return STATUS_OK;
    }
    const Wiring *wiring = mesh_wiring(pipeline->mesh);
    const int wire = wiring->input_count + from->outlet, main = wiring_main_input(wiring, wire);
    rendition->outlet = from->outlet;
    if (main != OPEN_END && pipeline->inlets[main].feed->type == AVMEDIA_TYPE_VIDEO)
        rendition->main_feed = pipeline->inlets[main].feed;
    uint8_t *leads = wiring_find_upstream(wiring, wire);
    if (!leads)
        return OUT_OF_MEMORY();
    for (int i = 0; i < pipeline->inlet_count; i++)
        rendition->uses[pipeline->inlets[i].feed->source - pipeline->sources] |= leads[i];
    av_free(leads);
    return STATUS_OK;
}

int pipeline_open_inputs(Pipeline *pipeline)
{
    for (int i = 0; i < pipeline->source_count; i++)
        TRY(input_open(&pipeline->sources[i].input, &pipeline->job->inputs[i]));
    TRY(choose_streams(pipeline));
    TRY(join_inlets(pipeline));
    TRY(check_outlets(&pipeline->offer));
    return job_is_simple(pipeline->job)
               ? join_rendition(pipeline->renditions, pipeline->targets->selection.video)
               : STATUS_OK;
}

int pipeline_rewind(Pipeline *pipeline)
{
    TRY(input_reopen(&pipeline->sources->input));
    TRY(choose_streams(pipeline));
    AVStream *video = pipeline->targets->selection.video->stream;
    video->discard = AVDISCARD_DEFAULT;
    return decoder_restart(&pipeline->feeds->decoder, video, decoder_threads(pipeline->job));
}

static int add_rendition(Pipeline *pipeline, Target *target, const Choice *from, Track *track)
{
    Rendition *rendition = pipeline->renditions;
    if (!job_is_simple(pipeline->job)) {
        const RenditionPlan plan = {
            track ? &track->place : &target->config->place,
            from->input ? from->input->config : NULL,
            .counts_input = from->stream && !*find_feed(pipeline, from->input, from->stream->index),
        };
        TRY(rendition_create(&rendition, pipeline, target, &plan));
        TRY(join_rendition(rendition, from));
    }
    rendition->track = track;
    return STATUS_OK;
}

int pipeline_plan_target(Pipeline *pipeline, Target *target)
{
    Output *output = &target->output;
    if (!target->config->file.name)
        return add_rendition(pipeline, target, target->selection.video, NULL);
    TRY(output_plan(output, &pipeline->offer, &target->selection, target->config));
    for (Track *track = output->tracks; track < output->tracks + output->track_count; track++)
        if (track->is_made)
            TRY(add_rendition(pipeline, target, &track->from, track));
    return STATUS_OK;
}

void pipeline_seek(Pipeline *pipeline)
{
    for (Source *source = pipeline->sources; source < pipeline->sources + pipeline->source_count;
         source++) {
        int counts_frames = 0; /* under -r, from the file's first */
        for (const StreamFeed *feed = pipeline->feeds; feed; feed = feed->next)
            counts_frames |= feed->source == source && feed->decoder.retimes;
        if (!counts_frames)
            input_seek(&source->input);
    }
}
