#include "verbs/side_by_side.h"

#include <libavutil/avstring.h>
#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>

#include "base/message.h"
#include "files/kinds.h"
#include "graph/stage.h"
#include "media/colours.h"
#include "media/compat.h"
#include "verbs/video.h"

enum { LEFT, RIGHT };

/* ---- On the chain's thread ---- */

/* On the output's timeline. */
static int64_t source_time(const SideBySide *self, const AVFrame *frame)
{
    return time_scaled(ticks_to_time(frame->pts, frame->time_base), self->job->outputs[0].slowdown,
                       1);
}

static void drop_sources(SideBySide *self)
{
    for (AVFrame *frame; av_fifo_read(self->sources, (void *)&frame, 1) >= 0;)
        av_frame_free(&frame);
}

/* A ChainTap. */
static int keep_source(void *opaque, const AVFrame *frame, av_unused Chain *insert)
{
    SideBySide *self = opaque;
    AVFrame *copy = av_frame_clone(frame);
    pthread_mutex_lock(&self->lock);
    /* No result comes to collect the frames before the output's -ss. */
    if (source_time(self, frame) <= window_of(&self->job->outputs[0].file).start)
        drop_sources(self);
    const int is_kept = copy && av_fifo_write(self->sources, (void *)&copy, 1) >= 0;
    pthread_mutex_unlock(&self->lock);
    if (!is_kept)
        av_frame_free(&copy);
    return is_kept ? STATUS_OK : OUT_OF_MEMORY();
}

/* Frames do not tell their rate, but a stage knows it. */
typedef struct RateStage {
    Stage stage;
    SideBySide *owner;
} RateStage;

static int note_rate(Stage *stage, AVFrame *frame)
{
    SideBySide *self = ((RateStage *)stage)->owner;
    pthread_mutex_lock(&self->lock);
    self->rate = av_div_q(stage->rate, av_make_q(self->job->outputs[0].slowdown, 1));
    pthread_mutex_unlock(&self->lock);
    return stage_pass(stage, frame);
}

/* A StageMaker. */
static int rate_stage_create(Stage **stage, const StageContext *context, void *owner)
{
    static const StageClass class = {.send = note_rate};
    RateStage *self = stage_new(&class, context, sizeof *self);
    if (!(*stage = (Stage *)self))
        return OUT_OF_MEMORY();
    self->stage.keeps_frames = 1;
    self->owner = owner;
    return STATUS_OK;
}

/* ---- On the encoder's thread ---- */

/* Makes `plain` the source frame that is on show at the result's time. A new frame rate rounds each
 * frame to the nearest of its own times, so there that frame may begin up to half a period later.
 */
static void find_source(SideBySide *self, const AVFrame *result)
{
    enum { ROUNDING = AV_TIME_BASE / 1000 };
    const OutputConfig *output = self->job->outputs;
    const int64_t period = ticks_to_time(frame_duration(result), result->time_base);
    const int64_t leeway =
        output->file.rate.num || output->fps_mode == FPS_CONSTANT ? period / 2 - 1 : ROUNDING;
    const int64_t latest = av_sat_add64(ticks_to_time(result->pts, result->time_base), leeway);
    pthread_mutex_lock(&self->lock);
    for (AVFrame *next; av_fifo_peek(self->sources, (void *)&next, 1, 0) >= 0 &&
                        (!self->plain || source_time(self, next) <= latest);) {
        av_fifo_drain2(self->sources, 1);
        av_frame_free(&self->plain);
        self->plain = next;
    }
    pthread_mutex_unlock(&self->lock);
}

static double shown_width(const AVFrame *frame)
{
    const AVRational sample = frame->sample_aspect_ratio;
    return frame->width * (sample.num > 0 ? av_q2d(sample) : 1);
}

/* The first result decides. An odd side has no room for 4:2:0. */
static void plan_sides(SideBySide *self, const AVFrame *result)
{
    static const enum AVPixelFormat formats[2][2] = {{AV_PIX_FMT_YUV420P, AV_PIX_FMT_YUV444P},
                                                     {AV_PIX_FMT_YUV420P10, AV_PIX_FMT_YUV444P10}};
    const int is_deep =
        is_yuv(result->format) && av_pix_fmt_desc_get(result->format)->comp[0].depth > 8;
    const int has_matrix = is_yuv(result->format) && result->colorspace != AVCOL_SPC_UNSPECIFIED;
    PictureForm form = {result->width, result->height,
                        formats[is_deep][(result->width | result->height) & 1], AVCOL_RANGE_MPEG,
                        has_matrix ? result->colorspace
                                   : usual_matrix(result->width, result->height)};
    self->sides[RIGHT] = (Conformer){form, "lanczos+accurate_rnd+full_chroma_int",
                                     job_threads(self->job), .blends_alpha = 1};
    self->sides[LEFT] = self->sides[RIGHT];
    if (!self->keeps_shape)
        return;
    const double wider =
        shown_width(self->plain) / self->plain->height / (shown_width(result) / result->height);
    PictureForm *left = &self->sides[LEFT].form;
    left->width = av_clip((int)lrint(form.width * wider / 2) * 2, 1, form.width);
    left->height = av_clip((int)lrint(form.height / wider / 2) * 2, 1, form.height);
}

/* Centred on one half of the sheet. */
static void paste(AVFrame *sheet, const AVFrame *picture, int side)
{
    const AVPixFmtDescriptor *format = av_pix_fmt_desc_get(sheet->format);
    const int half = sheet->width / 2;
    const int x = side * half + (half - picture->width) / 4 * 2;
    const int y = (sheet->height - picture->height) / 4 * 2;
    for (int plane = 0; plane < format->nb_components; plane++) {
        const int shift = plane ? format->log2_chroma_h : 0;
        uint8_t *corner = sheet->data[plane] + (ptrdiff_t)(y >> shift) * sheet->linesize[plane] +
                          av_image_get_linesize(sheet->format, x, plane);
        av_image_copy_plane(corner, sheet->linesize[plane], picture->data[plane],
                            picture->linesize[plane],
                            av_image_get_linesize(sheet->format, picture->width, plane),
                            AV_CEIL_RSHIFT(picture->height, shift));
    }
}

static int draw_sheet(SideBySide *self, AVFrame *sheet, AVFrame *result)
{
    TRY(conform(&self->sides[LEFT], self->plain));
    const AVRational shape = result->sample_aspect_ratio, time_base = result->time_base;
    const int64_t pts = result->pts, duration = frame_duration(result);
    TRY(conform(&self->sides[RIGHT], result));

    const PictureForm *form = &self->sides[RIGHT].form;
    sheet->format = form->format;
    sheet->width = 2 * form->width;
    sheet->height = FFALIGN(form->height, 2); /* or few players would show it */
    if (av_frame_get_buffer(sheet, 0) < 0)
        return OUT_OF_MEMORY();
    sheet->color_range = form->range;
    sheet->colorspace = form->matrix;
    sheet->color_primaries = result->color_primaries;
    sheet->color_trc = result->color_trc;
    sheet->chroma_location = result->chroma_location;
    sheet->sample_aspect_ratio = shape;
    sheet->time_base = time_base;
    sheet->pts = pts;
    frame_set_duration(sheet, duration);
    const ptrdiff_t strides[4] = {sheet->linesize[0], sheet->linesize[1], sheet->linesize[2]};
    if (self->keeps_shape || sheet->height != form->height)
        av_image_fill_black(sheet->data, strides, form->format, form->range, sheet->width,
                            sheet->height);
    paste(sheet, self->plain, LEFT);
    paste(sheet, result, RIGHT);
    return STATUS_OK;
}

/* A PacketSink. */
static int write_packet(void *muxer, AVPacket *packet)
{
    packet->stream_index = 0;
    return muxer_write(muxer, packet);
}

static int start_file(SideBySide *self, const AVFrame *first)
{
    pthread_mutex_lock(&self->lock);
    const AVRational rate = self->rate;
    pthread_mutex_unlock(&self->lock);
    AVStream *stream = avformat_new_stream(self->muxer.file, NULL);
    if (!stream)
        return OUT_OF_MEMORY();
    self->muxer.video = stream;
    TRY(encoder_open(&self->encoder, first, rate, (VideoSource){first->colorspace, 0, 0}));
    TRY(encoder_describe(&self->encoder, first, stream));
    return muxer_start(&self->muxer);
}

static int see_result(void *opaque, AVFrame *frame)
{
    SideBySide *self = opaque;
    find_source(self, frame);
    if (!self->muxer.started)
        plan_sides(self, frame);
    AVFrame *result = av_frame_clone(frame), *sheet = av_frame_alloc();
    int status = result && sheet ? draw_sheet(self, sheet, result) : OUT_OF_MEMORY();
    if (status == STATUS_OK && !self->muxer.started)
        status = start_file(self, sheet);
    if (status == STATUS_OK)
        status = encoder_send(&self->encoder, sheet);
    av_frame_free(&result);
    av_frame_free(&sheet);
    return status;
}

/* ---- The file ---- */

/* It is encoded as the output is, if that is a file of the same kind. */
static int take_codec_options(SideBySide *self, const OutputConfig *output)
{
    const StreamPlace video = {AVMEDIA_TYPE_VIDEO, 0, 0};
    const Settings *given = &output->file.settings;
    if (output->needs_alpha ||
        video_job_container(self->job) != av_guess_format(NULL, self->name, NULL))
        return STATUS_OK;
    for (const Setting *item = given->items; item < given->items + given->count; item++)
        if (av_match_name(item->name, "c,crf,q,qp,cq,global_quality,preset") &&
            stream_matches(item->streams, &video))
            TRY(settings_add(&self->config.file.settings, item->name, "v", item->value));
    return STATUS_OK;
}

static int open_file(void *opaque)
{
    SideBySide *self = opaque;
    const Job *job = self->job;
    const OutputConfig *output = job->outputs;
    if (job->in_folder)
        return USAGE("--compare makes one file, so it cannot take a folder; name a file in it");
    TRY(check_is_not_input(&job->rules, self->name));
    const char *const others[] = {output->file.name, job->summary, job->progress,
                                  job->detections,   job->csv,     job->mot};
    for (int i = 0; i < COUNT(others); i++)
        TRY(check_distinct(self->name, others[i]));

    self->plan.plays = -1;
    self->config = *output;
    self->config.file =
        (FileOptions){self->name, .rate = output->file.rate, .pixel_format = AV_PIX_FMT_NONE};
    self->config.pictures = &self->plan;
    self->config.needs_alpha = 0;
    TRY(take_codec_options(self, output));
    TRY(muxer_create(&self->muxer, &self->config));
    self->muxer.offset = -FFMAX(window_of(&output->file).start, 0);
    TRY(encoder_create(&self->encoder, &self->config, self->muxer.file->oformat, job_threads(job),
                       write_packet, &self->muxer));
    return muxer_open(&self->muxer, 1);
}

static int finish_file(SideBySide *self)
{
    if (!self->muxer.started)
        return FAIL("--compare: there is no frame to show in %s", self->name);
    TRY(encoder_finish(&self->encoder, NULL));
    TRY(muxer_finish(&self->muxer));
    return muxer_commit(&self->muxer);
}

static int close_file(void *opaque, int keep)
{
    SideBySide *self = opaque;
    const int status = keep ? finish_file(self) : STATUS_OK;
    muxer_close(&self->muxer);
    return status;
}

int side_by_side_begin(SideBySide *self, Job *job)
{
    if (!self->name)
        return STATUS_OK;
    if (kind_of_file(self->name) != FILE_VIDEO)
        return USAGE("--compare: '%s' is not the name of a video; end it in .mp4 or .mkv",
                     self->name);
    if (job->resume)
        return USAGE("--compare cannot work in segments; make the comparison in a short run of its "
                     "own, with -ss and -t");
    if (!(self->sources = av_fifo_alloc2(8, sizeof(AVFrame *), AV_FIFO_FLAG_AUTO_GROW)))
        return OUT_OF_MEMORY();
    pthread_mutex_init(&self->lock, NULL);
    self->job = job;
    return chain_add_tap(&job->chain, keep_source, self);
}

int side_by_side_end(SideBySide *self)
{
    if (!self->job)
        return STATUS_OK;
    TRY(chain_add_stage(&self->job->chain, rate_stage_create, self));
    return job_add_observer(self->job, (Observer){self, open_file, see_result, close_file});
}

void side_by_side_free(SideBySide *self)
{
    if (!self->job)
        return;
    drop_sources(self);
    av_fifo_freep2(&self->sources);
    pthread_mutex_destroy(&self->lock);
    av_frame_free(&self->plain);
    graph_close(&self->sides[LEFT].graph);
    graph_close(&self->sides[RIGHT].graph);
    encoder_close(&self->encoder);
    muxer_close(&self->muxer);
    av_freep(&self->config.file.settings.items);
}
