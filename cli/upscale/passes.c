#include "upscale/passes.h"

#include <libavutil/avstring.h>
#include <libavutil/imgutils.h>
#include <math.h>

#include "media/compat.h"
#include "message.h"

/* What is left below this factor goes to Lanczos: a pass would cost four times the last. */
#define WORTH_A_PASS 1.2

static int measure_pass(void *opaque, const AVFrame *frame, Chain *insert);

static int add_option(Chain *chain, const char *option)
{
    const size_t length = strcspn(option, "=");
    char *key = av_strndup(option, length);
    const int status = key ? chain_set(chain, key, option + length + 1) : OUT_OF_MEMORY();
    av_free(key);
    return status;
}

static int add_pass(Passes *passes, Chain *chain)
{
    TRY(chain_add(chain, "sr"));
    if (passes->model)
        TRY(chain_set(chain, "model", passes->model));
    for (int i = 0; i < passes->option_count; i++)
        TRY(add_option(chain, passes->options[i]));
    Pass *pass = &passes->list[passes->count++];
    pass->passes = passes;
    return chain_add_tap(chain, measure_pass, pass);
}

static int add_resample(const Passes *passes, const AVFrame *frame, Chain *chain)
{
    if (av_pix_fmt_desc_get(frame->format)->flags & AV_PIX_FMT_FLAG_FLOAT)
        notice("the last resample clips floats to 0-1; a whole power of the model's factor, such "
               "as --scale 2 or 4, needs none");
    AVBPrint text;
    av_bprint_init(&text, 0, AV_BPRINT_SIZE_AUTOMATIC);
    av_bprintf(&text, "scale=w=%d:h=%d:flags=lanczos+accurate_rnd+full_chroma_int+full_chroma_inp",
               passes->width, passes->height);
    print_scale_siting(&text, frame->chroma_location, frame->format, frame->format);
    av_bprintf(&text, ",setsar=sar=%d/%d:max=65535", passes->aspect.num, passes->aspect.den);
    return chain_parse(chain, text.str);
}

static int measure_pass(void *opaque, const AVFrame *frame, Chain *insert)
{
    Pass *pass = opaque;
    Passes *passes = pass->passes;
    if (pass->was_measured)
        return STATUS_OK;
    pass->was_measured = 1;
    if (frame->width == passes->width && frame->height == passes->height)
        return STATUS_OK;
    const int is_small = frame->width * WORTH_A_PASS < passes->width ||
                         frame->height * WORTH_A_PASS < passes->height;
    if (is_small && passes->count < MAX_PASSES)
        return add_pass(passes, insert);
    return add_resample(passes, frame, insert);
}

/* A fraction is rounded to whole chroma samples, which most encoders need. */
static int scaled(int size, double scale, int chroma_shift)
{
    const int step = scale == floor(scale) ? 1 : 1 << chroma_shift;
    return (int)FFMIN(FFMAX(round(size * scale / step), 1) * step, INT_MAX);
}

/* The picture keeps its shape on screen, unless only rounding has changed it. */
static AVRational result_aspect(const Passes *passes, const AVFrame *frame)
{
    const AVRational square = {1, 1}, given = frame->sample_aspect_ratio;
    const AVRational stretch =
        av_div_q(av_make_q(frame->width, frame->height), av_make_q(passes->width, passes->height));
    if (passes->scale || fabs(av_q2d(stretch) - 1) < 0.01)
        return given.num ? given : av_make_q(0, 1);
    const AVRational aspect = av_mul_q(given.num ? given : square, stretch);
    return fabs(av_q2d(aspect) - 1) < 0.01 ? square : aspect;
}

static int measure_source(void *opaque, const AVFrame *frame, av_unused Chain *insert)
{
    Passes *passes = opaque;
    if (passes->has_source)
        return STATUS_OK;
    passes->has_source = 1;
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    if (passes->scale) {
        passes->width = scaled(frame->width, passes->scale, layout->log2_chroma_w);
        passes->height = scaled(frame->height, passes->scale, layout->log2_chroma_h);
    }
    if (av_image_check_size(passes->width, passes->height, 0, NULL) < 0)
        return FAIL("%dx%d would be too large a frame; lower --scale", passes->width,
                    passes->height);
    passes->aspect = result_aspect(passes, frame);
    return STATUS_OK;
}

int passes_add(Passes *passes, Chain *chain)
{
    TRY(chain_add_tap(chain, measure_source, passes));
    return add_pass(passes, chain);
}
