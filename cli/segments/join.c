/* Copies the segments' packets and lines into the outputs, with the input's other streams. */
#include <unistd.h>

#include "base/message.h"
#include "base/signals.h"
#include "files/names.h"
#include "media/compat.h"
#include "segments/long_job.h"
#include "segments/stored_video.h"
#include "segments/timeline.h"
#include "segments/track_links.h"

typedef struct Joiner {
    LongJob *self;
    Input *input;
    Output *output; /* NULL if there are only detections */
    DetectionReports reports;
    TrackLinks links;
    RecordReader reader;
    AVPacket *packet, *other;

    AVFormatContext *described; /* holds the stream of the first segment that has video */
    Times times;                /* of one segment's packets */
    int early;                  /* how many of those are decoded before its first frame is shown */
    Timeline timeline;
    int packets;
    int64_t damage;
    int64_t latest, end; /* the last frame's pts, and its end in AV_TIME_BASE units */
} Joiner;

/* ---- The first pass: headers and timestamps ---- */

static int survey_records(Joiner *joiner, AVFormatContext *holder, AVStream **stream)
{
    RecordReader *reader = &joiner->reader;
    TRY(records_next(reader));
    while (reader->kind != RECORD_END) {
        if (reader->kind == RECORD_VIDEO) {
            if (!(*stream = avformat_new_stream(holder, NULL)))
                return OUT_OF_MEMORY();
            TRY(load_description(reader, *stream));
            continue;
        }
        if (reader->kind == RECORD_TIMES) {
            TRY(*stream ? load_packet_times(reader, joiner->packet) : records_fail(reader));
            TRY(times_add(&joiner->times, joiner->packet->pts));
            joiner->early += joiner->packet->dts < joiner->times.items[0];
        }
        TRY(records_next(reader));
    }
    return STATUS_OK;
}

static int survey_into(Joiner *joiner, AVFormatContext *holder)
{
    AVStream *stream = NULL;
    av_freep(&joiner->times.items);
    joiner->times.count = joiner->early = 0;
    TRY(survey_records(joiner, holder, &stream));
    if (!stream)
        return STATUS_OK;
    if (!streams_can_join(joiner->described->streams[0], stream))
        return FAIL("%s has other codec headers than the first segment, as when another FFmpeg "
                    "encoded it; delete the segments that one of the two made, and run again",
                    joiner->reader.path.text);
    /* Lossless x264 states a delay, and has none. */
    return timeline_add(&joiner->timeline, &joiner->times,
                        FFMIN(joiner->early, stream->codecpar->video_delay));
}

/* FFmpeg limits the streams of a context, and cannot remove one. So the later segments' streams,
 * which are only compared with the first, each get a context of their own. */
static int survey_segment(Joiner *joiner)
{
    if (!joiner->described->nb_streams)
        return survey_into(joiner, joiner->described);
    AVFormatContext *holder = avformat_alloc_context();
    const int status = holder ? survey_into(joiner, holder) : OUT_OF_MEMORY();
    avformat_free_context(holder);
    return status;
}

/* ---- The second pass ---- */

static int route_others(Joiner *joiner, int64_t until)
{
    const Inflow *inflow = output_inflow(joiner->output, joiner->input);
    while (inflow && !joiner->input->ended && inflow->read_until <= until &&
           output_needs_packets(joiner->output, joiner->input)) {
        TRY(input_read(joiner->input, joiner->other));
        if (!joiner->input->ended)
            TRY(output_route(joiner->output, joiner->input, joiner->other));
        av_packet_unref(joiner->other);
    }
    return STATUS_OK;
}

static int copy_packet(Joiner *joiner)
{
    AVPacket *packet = joiner->packet;
    const AVStream *stream = joiner->described->streams[0];
    if (joiner->packets == joiner->timeline.stored.count)
        return records_fail(&joiner->reader);
    TRY(load_packet(&joiner->reader, stream->codecpar, packet));
    packet->time_base = stream->time_base;
    packet->pts = joiner->timeline.stored.items[joiner->packets];
    packet->dts = timeline_dts(&joiner->timeline, joiner->packets++, packet->duration);
    if (packet->pts > joiner->latest) {
        joiner->latest = packet->pts;
        joiner->end = ticks_to_time(av_sat_add64(packet->pts, packet->duration), packet->time_base);
    }
    TRY(route_others(joiner, ticks_to_time(packet->dts, packet->time_base)));
    return output_write_video(joiner->output->video, packet);
}

static int copy_detections(Joiner *joiner)
{
    json_t *line;
    TRY(track_links_read(&joiner->links, &joiner->reader, &line));
    const int status = line ? detection_reports_write(&joiner->reports, line) : STATUS_OK;
    json_decref(line);
    return status;
}

static int copy_segment(Joiner *joiner)
{
    RecordReader *reader = &joiner->reader;
    do {
        int64_t damage = 0;
        TRY(signals_caught() ? STATUS_FAILED : records_next(reader));
        if (reader->kind == RECORD_TIMES && joiner->output)
            TRY(copy_packet(joiner));
        else if (reader->kind == RECORD_DECISIONS)
            TRY(decisions_load(&joiner->self->decisions, reader));
        else if (reader->kind == RECORD_DAMAGE)
            TRY(records_read_numbers(reader, &damage, 1));
        else if (first_report_name(joiner->self->job))
            TRY(copy_detections(joiner));
        joiner->damage = av_sat_add64(joiner->damage, damage);
    } while (reader->kind != RECORD_END);
    return STATUS_OK;
}

static int for_each_segment(Joiner *joiner, int (*work)(Joiner *joiner))
{
    for (int i = 0; i < joiner->self->manifest.cuts.count; i++) {
        TRY(records_open(&joiner->reader, &joiner->self->folder, i));
        TRY(work(joiner));
        records_close_reader(&joiner->reader);
    }
    return STATUS_OK;
}

static int start_video(Joiner *joiner)
{
    Pipeline *pipeline = &joiner->self->pipeline;
    Job *job = joiner->self->job;
    Output *output = joiner->output;
    TRY(for_each_segment(joiner, survey_segment));
    if (!joiner->timeline.stored.count)
        return FAIL("no frames came out for %s; check the input, -ss, -t and the filters",
                    job->outputs[0].file.name);
    output->muxer.destination.workshop = joiner->self->folder.path;
    TRY(muxer_open(&output->muxer, 0));
    TRY(output_plan(output, &pipeline->offer, &pipeline->targets->selection, job->outputs));
    settings_report_unused(&job->outputs[0].file.settings);

    const AVStream *stream = joiner->described->streams[0];
    if (stream_copy_parameters(output->video->to, stream) < 0)
        return OUT_OF_MEMORY();
    output->video->to->time_base = stream->time_base;
    output->video->to->avg_frame_rate = stream->avg_frame_rate;
    output->video->to->sample_aspect_ratio = stream->sample_aspect_ratio;
    pipeline_seek(pipeline);
    return output_describe_video(output->video);
}

static int end_video(Joiner *joiner)
{
    const Job *job = joiner->self->job;
    const int is_cut = job->outputs[0].shortest || joiner->packets >= job->outputs[0].max_frames;
    TRY(output_end_made(joiner->output->video, is_cut ? joiner->end : INT64_MAX));
    TRY(route_others(joiner, INT64_MAX));
    return signals_caught() ? STATUS_FAILED : output_finish(joiner->output);
}

/* NULL for what the job does not write. */
typedef struct OutputPaths {
    const char *video, *reports[REPORT_FORMATS];
} OutputPaths;

/* Of the job and its outputs. */
static int make_receipt(const LongJob *self, const OutputPaths *paths, Digest *receipt)
{
    Hasher *hasher;
    TRY(hasher_create(&hasher));
    char *job = json_dumps(self->identity, JSON_SORT_KEYS);
    int status = job ? STATUS_OK : OUT_OF_MEMORY();
    if (job)
        hasher_add_text(hasher, job);
    if (status == STATUS_OK && paths->video)
        status = hasher_add_file(hasher, paths->video, SAMPLE_OF_FILE);
    for (ReportFormat format = 0; format < REPORT_FORMATS; format++)
        if (status == STATUS_OK && paths->reports[format])
            status = hasher_add_file(hasher, paths->reports[format], SAMPLE_OF_FILE);
    *receipt = hasher_finish(hasher);
    free(job);
    av_free(hasher);
    return status;
}

int was_joined(const LongJob *self, int *is_done)
{
    const Job *job = self->job;
    OutputPaths paths = {.video = job->outputs[0].file.name ? local_path(job->outputs[0].file.name)
                                                            : NULL};
    int all_exist = !paths.video || access(paths.video, R_OK) == 0;
    for (ReportFormat format = 0; format < REPORT_FORMATS; format++) {
        if (report_name(job, format)) {
            paths.reports[format] = local_path(report_name(job, format));
            all_exist &= access(paths.reports[format], R_OK) == 0;
        }
    }
    const Digest kept = folder_read_receipt(&self->folder);
    *is_done = 0;
    if (!*kept.text || !all_exist)
        return STATUS_OK;
    Digest receipt;
    TRY(make_receipt(self, &paths, &receipt));
    *is_done = !strcmp(receipt.text, kept.text);
    return STATUS_OK;
}

static int commit(Joiner *joiner)
{
    Muxer *muxer = joiner->output ? &joiner->output->muxer : NULL;
    TRY(detection_reports_flush(&joiner->reports));
    OutputPaths paths = {.video = muxer ? muxer->destination.unfinished : NULL};
    for (ReportFormat format = 0; format < REPORT_FORMATS; format++)
        paths.reports[format] = joiner->reports.files[format].unfinished;
    Digest receipt;
    TRY(make_receipt(joiner->self, &paths, &receipt));
    TRY(folder_write_receipt(&joiner->self->folder, receipt));
    if (signals_caught())
        return STATUS_FAILED;
    TRY(detection_reports_commit(&joiner->reports));
    return muxer ? muxer_commit(muxer) : STATUS_OK;
}

static int join(Joiner *joiner)
{
    Pipeline *pipeline = &joiner->self->pipeline;
    if (!joiner->packet || !joiner->other || !joiner->described)
        return OUT_OF_MEMORY();
    TRY(detection_reports_open(&joiner->reports, pipeline->job, joiner->self->folder.path));
    if (joiner->output)
        TRY(start_video(joiner));
    TRY(for_each_segment(joiner, copy_segment));
    if (joiner->output)
        TRY(end_video(joiner));
    /* The join has met the demuxer's faults again, but not the decoder's. */
    joiner->input->damage = (int)av_clip64(joiner->damage, joiner->input->damage, INT_MAX);
    TRY(check_damage(pipeline));
    pipeline->summary.frames_out = joiner->output ? joiner->packets : joiner->reports.frames;
    TRY(long_job_check_input(joiner->self));
    return commit(joiner);
}

int join_segments(LongJob *self)
{
    Joiner joiner = {
        .self = self,
        .input = &self->pipeline.sources->input,
        .output = self->job->outputs[0].file.name ? &self->pipeline.targets->output : NULL,
        .packet = av_packet_alloc(),
        .other = av_packet_alloc(),
        .described = avformat_alloc_context(),
        .latest = INT64_MIN,
    };
    const int status = join(&joiner);
    records_close_reader(&joiner.reader);
    detection_reports_close(&joiner.reports);
    track_links_free(&joiner.links);
    av_packet_free(&joiner.packet);
    av_packet_free(&joiner.other);
    avformat_free_context(joiner.described);
    av_free(joiner.times.items);
    timeline_free(&joiner.timeline);
    return status;
}
