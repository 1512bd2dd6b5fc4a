/* -shortest, outside a simple job. A frame that has been encoded cannot be taken back, so each is
 * held until the output's other streams are known to last as long. */
#include "base/message.h"
#include "pipeline/pipeline.h"

/* Sound that ends before its file does says so only at the file's end. This much video is held in
 * the hope of that, as in FFmpeg. */
enum { MOST_SECONDS = 10, MOST_PIXELS = 1 << 29 };

static int is_reading_for(const Pipeline *pipeline, const Output *output)
{
    for (int i = 0; i < pipeline->source_count; i++) {
        const Source *source = &pipeline->sources[i];
        if (source->is_paced && output_demand(output, &source->input) == DEMAND_NOW)
            return 1;
    }
    return 0;
}

/* Only for readers that wait for nothing of this thread's. */
static void wait_for_readers(Pipeline *pipeline, const Output *output)
{
    pthread_mutex_lock(&pipeline->lock);
    while (!pipeline->is_stopping && is_reading_for(pipeline, output))
        pthread_cond_wait(&pipeline->advanced, &pipeline->lock);
    pthread_mutex_unlock(&pipeline->lock);
}

static int may_hold(const Rendition *rendition, const AVFrame *oldest)
{
    const int64_t pixels = (int64_t)oldest->width * oldest->height;
    const int64_t span = av_sat_sub64(rendition->track->reached, frame_end_time(oldest));
    return span < MOST_SECONDS * (int64_t)AV_TIME_BASE &&
           frame_list_count(&rendition->held) * pixels < MOST_PIXELS;
}

/* Sound is cut to the sample. Tells whether any of the frame is left. */
static int shorten(AVFrame *frame, int64_t end)
{
    if (frame->width)
        return 0;
    const int64_t kept = av_sat_sub64(end, ticks_to_time(frame->pts, frame->time_base));
    const int64_t samples = av_rescale(FFMAX(kept, 0), frame->sample_rate, AV_TIME_BASE);
    frame->nb_samples = (int)FFMIN(samples, frame->nb_samples);
    return frame->nb_samples > 0;
}

static void release(Rendition *rendition, AVFrame *frame, int is_last)
{
    const Output *output = rendition->track->output;
    for (const AVFrame *oldest; (oldest = frame_list_peek(&rendition->held));) {
        const int64_t end = av_sat_sub64(frame_end_time(oldest), 1); /* less its rounding */
        if (end > output_horizon(output, rendition->track))
            wait_for_readers(rendition->pipeline, output);
        const int is_past = end > output->shortest_end;
        if (!is_past && !is_last && end > output_horizon(output, rendition->track) &&
            may_hold(rendition, oldest))
            return;
        frame_list_take(&rendition->held, frame);
        const int is_kept = !is_past || shorten(frame, output->shortest_end);
        if ((is_kept && !queue_push(&rendition->filtered, frame)) || is_past) {
            frame_list_clear(&rendition->held);
            rendition->is_done = rendition->has_ended = 1;
        }
    }
}

int shortest_release(Rendition *rendition, int is_last)
{
    if (frame_list_peek(&rendition->held)) {
        AVFrame *frame = av_frame_alloc();
        if (!frame)
            return OUT_OF_MEMORY();
        release(rendition, frame, is_last);
        av_frame_free(&frame);
    }
    if (rendition->has_ended && !frame_list_peek(&rendition->held))
        queue_end(&rendition->filtered);
    return STATUS_OK;
}
