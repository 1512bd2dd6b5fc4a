#include "verbs/upscale/compare.h"

#include <libavutil/avstring.h>
#include <libavutil/pixdesc.h>
#include <math.h>

#include "base/message.h"
#include "files/names.h"

enum { FRAME_STEP = 12, ROWS_SAMPLED = 32, COLUMNS_SAMPLED = 2048 };

void comparison_init(Comparison *comparison, const Job *job, const char *name, const char *model)
{
    *comparison = (Comparison){.job = job, .name = name, .best_detail = -1};
    snprintf(comparison->label, sizeof comparison->label, "vinfer %s",
             model ? av_basename(model) : "standard");
    pthread_mutex_init(&comparison->lock, NULL);
}

void comparison_free(Comparison *comparison)
{
    av_frame_free(&comparison->candidate);
    av_frame_free(&comparison->source);
    av_frame_free(&comparison->result);
    destination_close(&comparison->file);
    pthread_mutex_destroy(&comparison->lock);
}

/* Sums the steps between neighbours on some rows: enough to pass over black and faded frames. */
static double detail_of(const AVFrame *frame)
{
    const int width = FFMIN(frame->width, COLUMNS_SAMPLED);
    uint32_t row[COLUMNS_SAMPLED];
    double detail = 0;
    for (int y = 0; y < frame->height; y += frame->height / ROWS_SAMPLED + 1) {
        av_read_image_line2(row, (const uint8_t **)frame->data, frame->linesize,
                            av_pix_fmt_desc_get(frame->format), 0, y, 0, width, 0, sizeof *row);
        for (int x = 1; x < width; x++)
            detail += fabs((double)row[x] - row[x - 1]);
    }
    return detail;
}

int comparison_see_source(void *opaque, const AVFrame *frame, av_unused Chain *insert)
{
    Comparison *comparison = opaque;
    int status = STATUS_OK;
    pthread_mutex_lock(&comparison->lock);
    const int64_t number = comparison->sources++;
    const double detail = number % FRAME_STEP || comparison->candidate ? -1 : detail_of(frame);
    if (detail > comparison->best_detail) {
        comparison->best_detail = detail;
        comparison->candidate_number = number;
        if (!(comparison->candidate = av_frame_clone(frame)))
            status = OUT_OF_MEMORY();
    }
    pthread_mutex_unlock(&comparison->lock);
    return status;
}

int comparison_see_result(void *opaque, const AVFrame *frame, av_unused Chain *insert)
{
    Comparison *comparison = opaque;
    int status = STATUS_OK;
    pthread_mutex_lock(&comparison->lock);
    if (comparison->results++ == comparison->candidate_number && comparison->candidate) {
        av_frame_free(&comparison->source);
        av_frame_free(&comparison->result);
        FFSWAP(AVFrame *, comparison->source, comparison->candidate);
        if (!(comparison->result = av_frame_clone(frame)))
            status = OUT_OF_MEMORY();
    }
    pthread_mutex_unlock(&comparison->lock);
    return status;
}

static int open_file(void *opaque)
{
    Comparison *comparison = opaque;
    const Job *job = comparison->job;
    if (job->in_folder)
        return USAGE("--compare makes one picture, so it cannot take a folder; name a file in it");
    TRY(check_is_not_input(&job->rules, comparison->name));
    TRY(check_distinct(comparison->name, job->outputs[0].file.name));
    TRY(check_overwrite(&job->rules, comparison->name));
    comparison->file.spares_old_file = 1;
    return destination_open(&comparison->file, comparison->name);
}

static int write_file(Comparison *comparison)
{
    if (!comparison->result)
        return FAIL("--compare: there is no frame to show in %s", comparison->name);
    TRY(sheet_write(comparison->file.io, comparison->source, comparison->result,
                    comparison->label));
    return destination_commit(&comparison->file);
}

static int close_file(void *opaque, int keep)
{
    Comparison *comparison = opaque;
    pthread_mutex_lock(&comparison->lock);
    const int status = keep ? write_file(comparison) : STATUS_OK;
    pthread_mutex_unlock(&comparison->lock);
    destination_close(&comparison->file);
    return status;
}

Observer comparison_observer(Comparison *comparison)
{
    return (Observer){.opaque = comparison, .open = open_file, .close = close_file};
}
