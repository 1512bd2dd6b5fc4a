/* A filter's results by their numbers. The filter always runs forwards, in a pass that goes on for
 * as long as it can give what is asked for, and otherwise starts again far enough back. */
#include <stdatomic.h>
#include <stdlib.h>

#include <libavutil/pixdesc.h>

#include <vinfer/binding.h>

#include "base/error.h"
#include "base/numbers.h"
#include "filters/api/image.h"
#include "filters/api/instance.h"
#include "filters/api/kept_results.h"
#include "filters/dnn_interpolate.h"
#include "stream/cuts.h"

enum {
    NEARBY = 256,    /* results: a program's threads ask for them at most so far out of order */
    FIRST_SCAN = 16, /* frames that are searched for a cut at first; then twice as many */
};

typedef struct ClipPass {
    bool is_running, has_ended;
    int64_t next_frame, next_result;
    int64_t first_right; /* results before this one lack some of the frames that they depend on */
} ClipPass;

struct VinferClip {
    VinferFilter *filter;
    VinferTiming timing;
    VinferClipConfig config;
    AVRational time_base; /* one unit for each frame */
    int ahead;            /* frames that keep every worker busy */

    /* Result r leaves r + 1 at r % NEARBY. */
    atomic_int_fast64_t announced[NEARBY];
    ClipPass pass;
    KeptResults kept;
};

/* One call of vinfer_clip_get. */
typedef struct ClipCall {
    int64_t result;
    VinferSpan span;
    VinferFetchCallback fetch;
    void *opaque;
    VinferError error;
} ClipCall;

/* ---- Results and their frames ---- */

static int64_t results_before(const VinferClip *clip, int64_t frame)
{
    return clip->timing.factor
               ? frame * clip->timing.factor
               : interpolate_results_before(&clip->filter->filter, frame, clip->time_base);
}

int64_t vinfer_clip_length(const VinferClip *clip)
{
    return results_before(clip, clip->config.frames);
}

static int64_t source_of(const VinferClip *clip, int64_t result)
{
    int64_t low = 0, high = clip->config.frames - 1;
    while (low < high) {
        const int64_t middle = high - (high - low) / 2;
        if (results_before(clip, middle) <= result)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static int64_t within(const VinferClip *clip, int64_t frame)
{
    return av_clip64(frame, 0, clip->config.frames - 1);
}

static bool is_in_order(const VinferClip *clip, int64_t result)
{
    return result > 0 && atomic_load(&clip->announced[(result - 1) % NEARBY]) == result;
}

static int frames_ahead(const VinferClip *clip, int64_t result)
{
    return is_in_order(clip, result) ? clip->ahead : 0;
}

/* A player that does not know the length claims one of weeks, and its frames past the end fail.
 * So there, those that are only read ahead are left out of the span, and may fail without harm. */
static bool may_end_early(const VinferClip *clip)
{
    return clip->config.frames > 1 << 26;
}

VinferSpan vinfer_clip_announce(VinferClip *clip, int64_t result)
{
    if (result >= 0 && result < INT64_MAX)
        atomic_store(&clip->announced[result % NEARBY], result + 1);
    const int64_t source = source_of(clip, result);
    const int ahead = may_end_early(clip) ? 0 : frames_ahead(clip, result);
    return (VinferSpan){within(clip, source - clip->timing.frames_before),
                        within(clip, source + clip->timing.frames_after + ahead), source};
}

/* ---- Where a pass starts ---- */

static int fetch_frame(const VinferClip *clip, ClipCall *call, int64_t frame, VinferImage *image)
{
    *image = (VinferImage){0};
    const int status = call->fetch(call->opaque, frame, image, &call->error);
    if (status < 0) /* -1 from a callback must not be taken to mean "try again" */
        return status == VINFER_AGAIN || status == VINFER_EOF ? VINFER_ERROR_IO : status;
    image->pts = frame;
    image->duration = 1;
    image->time_num = clip->time_base.num;
    image->time_den = clip->time_base.den;
    return VINFER_OK;
}

/* A frame whose samples cannot be read where they lie counts as no cut, which costs only time. */
static bool is_cut(CutFinder *finder, const VinferImage *image, float threshold)
{
    VinferLayout layout;
    AVFrame frame = {0};
    if (vinfer_format_layout(&layout, image->format, NULL) < 0 ||
        image_describe(&frame, image, NULL) < 0)
        return false;
    const Picture picture = picture_of(&frame);
    return cut_finder_next(finder, &picture, threshold);
}

/* Moves *start on to the last cut after it, up to and at frame `last`, if there is one. Stretches
 * are searched from the last backwards, but each of them forwards, as decoders read. */
static int skip_to_last_cut(const VinferClip *clip, ClipCall *call, int64_t *start, int64_t last)
{
    const int64_t lowest = *start;
    for (int64_t length = FIRST_SCAN; last > lowest && *start == lowest; length *= 2) {
        const int64_t first = FFMAX(last - length, lowest);
        CutFinder finder = {0};
        for (int64_t frame = first; frame <= last; frame++) {
            VinferImage image;
            TRY(fetch_frame(clip, call, frame, &image));
            if (is_cut(&finder, &image, clip->filter->filter.picture->scene) && frame > first)
                *start = frame;
            vinfer_image_release(&image);
        }
        last = first;
    }
    return VINFER_OK;
}

/* Sees to it that the pass will come to the result. */
static int steer(VinferClip *clip, ClipCall *call)
{
    const Filter *filter = &clip->filter->filter;
    ClipPass *pass = &clip->pass;
    const bool is_before =
        pass->is_running && call->result >= FFMAX(pass->next_result, pass->first_right);
    if (is_before && is_in_order(clip, call->result) && call->result - pass->next_result < NEARBY)
        return VINFER_OK;

    int64_t start = call->span.first;
    if (clip->timing.warm_up || filter->signature.has_state)
        start = clip->config.history > 0 ? within(clip, start - clip->config.history) : 0;
    if (is_before)
        start = FFMAX(start, pass->next_frame);
    const int64_t without_cuts = start;
    if (filter->signature.has_state && filter->picture->scene > 0)
        TRY(skip_to_last_cut(clip, call, &start, call->span.source));
    if (is_before && start == pass->next_frame)
        return VINFER_OK;

    TRY(vinfer_filter_reset(clip->filter, &call->error));
    vinfer_filter_set_frame_number(clip->filter, start);
    const bool starts_shot = !start || start != without_cuts;
    *pass =
        (ClipPass){.is_running = true,
                   .next_frame = start,
                   .next_result = results_before(clip, start),
                   .first_right = results_before(clip, starts_shot ? start : call->span.source)};
    return VINFER_OK;
}

/* ---- Running it ---- */

/* Sends frames until the filter is full or all that may be needed have gone. Either way, the next
 * receive then waits for a result. */
static int feed(VinferClip *clip, ClipCall *call)
{
    ClipPass *pass = &clip->pass;
    const int ahead = may_end_early(clip) ? frames_ahead(clip, call->result) : 0;
    while (pass->next_frame <= within(clip, call->span.last + ahead)) {
        VinferImage image;
        int status = fetch_frame(clip, call, pass->next_frame, &image);
        if (status < 0 && pass->next_frame > call->span.last)
            break;
        TRY(status);
        status = vinfer_filter_send_image(clip->filter, &image, &call->error);
        if (status < 0) {
            vinfer_image_release(&image);
            return status == VINFER_AGAIN ? VINFER_OK : status;
        }
        pass->next_frame++;
    }
    if (pass->next_frame < clip->config.frames || pass->has_ended)
        return vinfer_filter_flush(clip->filter, &call->error);
    pass->has_ended = true;
    return vinfer_filter_send_image(clip->filter, NULL, &call->error);
}

static int receive_next(VinferClip *clip, ClipCall *call, AVFrame **frame)
{
    TRY(feed(clip, call));
    if (!(*frame = av_frame_alloc()))
        return OUT_OF_MEMORY(&call->error);
    const int status = vinfer_filter_receive(clip->filter, *frame, &call->error);
    if (status < 0)
        av_frame_free(frame);
    if (status == VINFER_AGAIN || status == VINFER_EOF)
        return VINFER_FAIL(&call->error, VINFER_ERROR_USAGE,
                           "the span is not the one that was announced for result %lld",
                           (long long)call->result);
    return status;
}

static int make_result(VinferClip *clip, ClipCall *call, AVFrame **frame)
{
    ClipPass *pass = &clip->pass;
    TRY(steer(clip, call));
    for (;;) {
        TRY(receive_next(clip, call, frame));
        const int64_t number = pass->next_result++;
        if (number == call->result)
            return VINFER_OK;
        if (number >= pass->first_right)
            kept_results_add(&clip->kept, number, *frame);
        else
            av_frame_free(frame);
    }
}

int vinfer_clip_get(VinferClip *clip, int64_t result, VinferSpan span, VinferFetchCallback fetch,
                    void *opaque, VinferImage *image, VinferError *error)
{
    if (!clip || !fetch || !image)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE,
                           "the clip, the callback or the image is NULL");
    *image = (VinferImage){0};
    if (result < 0 || result >= vinfer_clip_length(clip))
        return VINFER_FAIL(error, VINFER_ERROR_USAGE, "there is no result %lld in a clip of %lld",
                           (long long)result, (long long)vinfer_clip_length(clip));
    ClipCall call = {result, span, fetch, opaque, {"a frame cannot be fetched"}};
    AVFrame *frame = kept_results_take(&clip->kept, result);
    const int status = frame ? VINFER_OK : make_result(clip, &call, &frame);
    if (status < 0) {
        clip->pass.is_running = false;
        if (error)
            *error = call.error;
        return status;
    }
    /* To make this one again would take a whole shot. */
    AVFrame *spare = clip->timing.warm_up ? av_frame_clone(frame) : NULL;
    if (spare)
        kept_results_add(&clip->kept, result, spare);
    *image = image_owning(frame);
    return VINFER_OK;
}

int vinfer_clip_create(VinferClip **clip, VinferFilter *filter, const VinferClipConfig *config,
                       VinferError *error)
{
    if (!clip || !config || config->frames <= 0 || config->frames > INT64_C(1) << 48)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE, "a clip needs from 1 to 2^48 frames");
    *clip = NULL;
    TRY(instance_check_open(filter, error));
    Filter *inner = &filter->filter;
    const bool has_rate = config->rate_num > 0 && config->rate_den > 0;
    if (!inner->timing.factor && !has_rate)
        return VINFER_FAIL(
            error, VINFER_ERROR_USAGE,
            "fps needs a clip with a constant frame rate; give it one, or use factor");
    VinferClip *made = *clip = calloc(1, sizeof *made);
    if (!made)
        return OUT_OF_MEMORY(error);
    made->filter = filter;
    made->timing = inner->timing;
    made->config = *config;
    made->time_base =
        has_rate ? (AVRational){config->rate_den, config->rate_num} : (AVRational){0, 0};
    made->ahead =
        (max_int(network_info(inner->network)->contexts, 1) + 1) * inner->base->batch_size;
    made->kept.room = inner->base->memory / 4;
    if (!inner->timing.factor)
        interpolate_from_zero(inner);
    return VINFER_OK;
}

void vinfer_clip_free(VinferClip **clip)
{
    if (!clip || !*clip)
        return;
    kept_results_free(&(*clip)->kept);
    free(*clip);
    *clip = NULL;
}
