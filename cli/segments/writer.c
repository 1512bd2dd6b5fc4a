/* The writer's thread: each wanted segment gets an encoder and a file of its own. */
#include "base/message.h"
#include "media/compat.h"
#include "segments/long_job.h"
#include "segments/stored_lines.h"
#include "segments/stored_video.h"

typedef struct Writer {
    LongJob *self;
    const Cuts *cuts;
    AVFrame *first; /* of the job */
    int segment;    /* of the last frame */
    RecordWriter records;
    LineStore lines;
    Encoder encoder; /* open from a segment's first frame to its end */
    int has_encoded;
    int64_t damage; /* that is already recorded */
} Writer;

/* A PacketSink. */
static int take_packet(void *opaque, AVPacket *packet)
{
    Writer *writer = opaque;
    writer->self->pipeline.summary.bytes_out += packet->size;
    const int status = store_packet(&writer->records, writer->encoder.codec, packet);
    av_packet_unref(packet);
    return status;
}

static int open_encoder(Writer *writer, Muxer *trial)
{
    LongJob *self = writer->self;
    const Pipeline *pipeline = &self->pipeline;
    const VideoSource source = {pipeline->renditions->runner.context.matrix,
                                self->matrix_was_guessed, 0};
    const Told told = writer->encoder.told;
    TRY(encoder_create(&writer->encoder, self->job->outputs,
                       pipeline->targets->output.muxer.file->oformat,
                       pipeline->renditions->runner.context.threads, take_packet, writer));
    writer->encoder.told = told;
    /* Its headers tell whether it had threads, and the next segment's machine may differ. */
    if (writer->encoder.codec->codec_id == AV_CODEC_ID_MPEG4)
        writer->encoder.codec->thread_count = 1;
    TRY(encoder_open(&writer->encoder, writer->first, pipeline->renditions->rate, source));
    TRY(long_job_try_video(self, trial, &writer->encoder, writer->first));
    return store_description(&writer->records, &writer->encoder, trial->file->streams[0]);
}

static int encode(Writer *writer, AVFrame *frame)
{
    if (!writer->encoder.codec) {
        Muxer trial = {0};
        message_hush(writer->has_encoded); /* what there is to say was said of the first */
        const int status = open_encoder(writer, &trial);
        message_hush(0);
        muxer_close(&trial);
        writer->has_encoded = 1;
        TRY(status);
    }
    return encoder_send(&writer->encoder, frame);
}

static int begin_segment(Writer *writer)
{
    const LongJob *self = writer->self;
    if (writer->records.hasher)
        return STATUS_OK;
    TRY(records_create(&writer->records, &self->folder, &self->manifest, writer->segment));
    return line_store_begin_segment(&writer->lines, &writer->records);
}

static int end_segment(Writer *writer)
{
    TRY(begin_segment(writer));
    if (writer->encoder.codec)
        TRY(encoder_finish(&writer->encoder, NULL));
    encoder_close(&writer->encoder);
    const int64_t damage = writer->self->pipeline.sources->input.damage - writer->damage;
    if (damage > 0) {
        writer->damage += damage;
        TRY(records_add_numbers(&writer->records, RECORD_DAMAGE, &damage, 1));
    }
    if (writer->self->course.decide)
        TRY(decisions_store(&writer->self->decisions, &writer->records));
    TRY(fingerprint_check_file(&writer->self->fingerprint));
    TRY(records_commit(&writer->records));
    records_close_writer(&writer->records);
    message(AV_LOG_VERBOSE, "segment %d is finished", writer->segment);
    return STATUS_OK;
}

static int advance(Writer *writer, int segment)
{
    for (; writer->segment < segment; writer->segment++)
        TRY(writer->cuts->segments[writer->segment].is_wanted
                ? end_segment(writer)
                : line_store_skip_segment(&writer->lines, writer->segment));
    return STATUS_OK;
}

static int write_frame(Writer *writer, AVFrame *frame)
{
    const Job *job = writer->self->job;
    Summary *summary = &writer->self->pipeline.summary;
    if (!writer->first && !(writer->first = av_frame_clone(frame)))
        return OUT_OF_MEMORY();
    TRY(advance(writer, cuts_follow(writer->cuts, writer->segment, frame)));
    if (!writer->cuts->segments[writer->segment].is_wanted)
        return line_store_add(&writer->lines, NULL, writer->segment, frame);

    TRY(begin_segment(writer));
    TRY(line_store_add(&writer->lines, &writer->records, writer->segment, frame));
    for (int i = 0; i < job->observer_count; i++)
        TRY(job->observers[i].frame(job->observers[i].opaque, frame));
    summary->time_out =
        ticks_to_time(av_sat_add64(frame->pts, frame_duration(frame)), frame->time_base);
    summary->frames_out++;
    return job->outputs[0].file.name ? encode(writer, frame) : STATUS_OK;
}

static int write_all(Writer *writer, AVFrame *frame)
{
    QueueEvent event;
    while ((event = queue_pop(&writer->self->pipeline.renditions->filtered, frame)) ==
           QUEUE_FRAME) {
        TRY(write_frame(writer, frame));
        av_frame_unref(frame);
    }
    return event == QUEUE_ENDED ? advance(writer, writer->cuts->count) : STATUS_OK;
}

int write_segments(void *rendition, AVFrame *frame, av_unused AVPacket *packet)
{
    Pipeline *pipeline = ((Rendition *)rendition)->pipeline;
    Cuts cuts = *pipeline->course->cuts;
    cuts.time_base = av_mul_q(cuts.time_base, av_make_q(pipeline->job->outputs[0].slowdown, 1));
    Writer writer = {.self = (LongJob *)pipeline, .cuts = &cuts};
    writer.lines.self = writer.self;
    const int status = write_all(&writer, frame);
    line_store_free(&writer.lines);
    encoder_close(&writer.encoder);
    records_close_writer(&writer.records);
    av_frame_free(&writer.first);
    return status;
}
