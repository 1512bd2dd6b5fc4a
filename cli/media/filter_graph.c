#include "media/filter_graph.h"

#include <libavfilter/buffersink.h>
#include <libavutil/avstring.h>
#include <libavutil/pixdesc.h>

#include "base/message.h"
#include "media/compat.h"
#include "media/hardware/devices.h"
#include "media/hardware/filtering.h"
#include "media/hardware/frames.h"

int graph_make(AVFilterGraph **made, const GraphSettings *settings, const char *shown,
               GraphEnds *ends)
{
    AVFilterGraph *filters = *made = avfilter_graph_alloc();
    if (!filters)
        return OUT_OF_MEMORY();
    filters->nb_threads = settings->threads;
    if (settings->scaler_flags &&
        !(filters->scale_sws_opts = av_asprintf("flags=%s", settings->scaler_flags)))
        return OUT_OF_MEMORY();

    const int result =
        graph_parse(filters, settings->text, hardware_for_filters(), &ends->inputs, &ends->outputs);
    if (result < 0) {
        print_error("cannot set up '%s': %s; `vinfer -h filter=NAME` lists a filter's options",
                    shown, av_err2str(result));
        const int is_usage = result == AVERROR(EINVAL) || result == AVERROR(ERANGE) ||
                             result == AVERROR_OPTION_NOT_FOUND ||
                             result == AVERROR_FILTER_NOT_FOUND;
        return is_usage ? STATUS_USAGE : STATUS_FAILED;
    }
    return STATUS_OK;
}

static int parse(FilterGraph *graph, const GraphSettings *settings, GraphEnds *ends)
{
    TRY(graph_make(&graph->filters, settings, settings->text, ends));
    if (!ends->inputs || ends->inputs->next || !ends->outputs || ends->outputs->next)
        return USAGE(
            "'%s' must have one input and one output; check its labels, or use -filter_complex",
            settings->text);
    return STATUS_OK;
}

void graph_ends_free(GraphEnds *ends)
{
    avfilter_inout_free(&ends->inputs);
    avfilter_inout_free(&ends->outputs);
}

int graph_check(const char *text)
{
    if (strstr(text, "hwupload") && !hardware_for_filters())
        return STATUS_OK; /* -hwaccel may yet make its device */
    FilterGraph graph = {0};
    GraphEnds ends = {0};
    const int status = parse(&graph, &(GraphSettings){.text = text, .threads = 1}, &ends);
    graph_ends_free(&ends);
    graph_close(&graph);
    return status;
}

int graph_add_source(const AVFilterInOut *end, const AVFrame *frame, AVRational rate,
                     AVFilterContext **source)
{
    const AVFilter *filter = avfilter_get_by_name(frame->width ? "buffer" : "abuffer");
    *source = avfilter_graph_alloc_filter(end->filter_ctx->graph, filter, "input");
    AVBufferSrcParameters *parameters = *source ? av_buffersrc_parameters_alloc() : NULL;
    if (!parameters)
        return AVERROR(ENOMEM);
    parameters->format = frame->format;
    parameters->time_base = frame->time_base;
    parameters->width = frame->width;
    parameters->height = frame->height;
    parameters->sample_aspect_ratio = frame->sample_aspect_ratio;
    parameters->frame_rate = rate;
    parameters->sample_rate = frame->sample_rate;
    parameters->ch_layout = frame->ch_layout;
    parameters->hw_frames_ctx = frame->hw_frames_ctx;
    source_set_colours(parameters, frame);
    int result = av_buffersrc_parameters_set(*source, parameters);
    av_free(parameters);
    if (result >= 0)
        result = avfilter_init_str(*source, NULL);
    return result < 0 ? result : hardware_link(*source, frame, end->filter_ctx, end->pad_idx);
}

/* Adds a filter after the open end `last`, and makes that the end. */
static int extend(AVFilterInOut *last, const char *name, const char *arguments)
{
    AVFilterContext *next;
    int result = avfilter_graph_create_filter(&next, avfilter_get_by_name(name), name, arguments,
                                              NULL, last->filter_ctx->graph);
    if (result >= 0 && (result = avfilter_link(last->filter_ctx, last->pad_idx, next, 0)) >= 0) {
        last->filter_ctx = next;
        last->pad_idx = 0;
    }
    return result;
}

int graph_add_sink(const AVFilterInOut *end, AVFilterContext **sink)
{
    AVFilterInOut last = *end;
    const int is_video =
        avfilter_pad_get_type(end->filter_ctx->output_pads, end->pad_idx) == AVMEDIA_TYPE_VIDEO;
    const int result = extend(&last, is_video ? "buffersink" : "abuffersink", NULL);
    *sink = last.filter_ctx;
    return result;
}

int graph_check_conversions(const AVFilterGraph *filters)
{
    for (unsigned i = 0; i < filters->nb_filters; i++) {
        const AVFilterContext *filter = filters->filters[i];
        if (strcmp(filter->filter->name, "scale") != 0)
            continue;
        const AVFilterLink *in = filter->inputs[0], *out = filter->outputs[0];
        if (in->w == out->w && in->h == out->h && scaler_halves_rows(in->format, out->format))
            return FAIL("this FFmpeg loses half of the picture as it converts %s to %s; put "
                        "format=" SAFE_RGB " before the filter that takes the latter",
                        av_get_pix_fmt_name(in->format), av_get_pix_fmt_name(out->format));
    }
    return STATUS_OK;
}

static int connect_ends(FilterGraph *graph, const GraphSettings *settings, const AVFrame *frame,
                        GraphEnds *ends)
{
    int result = graph_add_source(ends->inputs, frame, settings->rate, &graph->source);
    if (result >= 0 && settings->matrix && filters_negotiate_colours()) {
        char arguments[32];
        snprintf(arguments, sizeof arguments, "color_spaces=%s",
                 av_color_space_name(settings->matrix));
        result = extend(ends->outputs, "format", arguments);
    }
    if (result >= 0)
        result = graph_add_sink(ends->outputs, &graph->sink);
    if (result >= 0)
        result = avfilter_graph_config(graph->filters, NULL);
    if (result >= 0)
        return graph_check_conversions(graph->filters);
    if (!frame->width)
        return FAIL("cannot run '%s' on the audio: %s", settings->text, av_err2str(result));
    return FAIL("cannot run '%s' on %dx%d %s frames: %s", settings->text, frame->width,
                frame->height, av_get_pix_fmt_name(frame->format), av_err2str(result));
}

int frame_describe(AVFrame **like, const AVFrame *frame)
{
    AVFrame *input = *like = av_frame_alloc();
    if (!input || av_frame_copy_props(input, frame) < 0 ||
        av_channel_layout_copy(&input->ch_layout, &frame->ch_layout) < 0)
        return OUT_OF_MEMORY();
    if (av_buffer_replace(&input->hw_frames_ctx, frame->hw_frames_ctx) < 0)
        return OUT_OF_MEMORY();
    input->format = frame->format;
    input->width = frame->width;
    input->height = frame->height;
    input->time_base = frame->time_base;
    return STATUS_OK;
}

int graph_open(FilterGraph *graph, const GraphSettings *settings, const AVFrame *frame)
{
    GraphEnds ends = {0};
    graph_close(graph);
    int status = parse(graph, settings, &ends);
    if (status == STATUS_OK)
        status = connect_ends(graph, settings, frame, &ends);
    if (status == STATUS_OK)
        status = frame_describe(&graph->input, frame);
    graph_ends_free(&ends);
    if (status != STATUS_OK)
        graph_close(graph);
    return status;
}

int graph_fits(const FilterGraph *graph, const AVFrame *frame)
{
    const AVFrame *input = graph->input;
    if (!input || input->format != frame->format || av_cmp_q(input->time_base, frame->time_base))
        return 0;
    if (!frame->width)
        return input->sample_rate == frame->sample_rate &&
               !av_channel_layout_compare(&input->ch_layout, &frame->ch_layout);
    return hardware_pool_of(input) == hardware_pool_of(frame) && input->width == frame->width &&
           input->height == frame->height && input->colorspace == frame->colorspace &&
           input->color_range == frame->color_range;
}

void graph_close(FilterGraph *graph)
{
    avfilter_graph_free(&graph->filters);
    av_frame_free(&graph->input);
    *graph = (FilterGraph){0};
}

int sink_describe(AVFilterContext *sink, AVFrame *frame)
{
    frame->format = av_buffersink_get_format(sink);
    frame->time_base = av_buffersink_get_time_base(sink);
    if (av_buffersink_get_type(sink) == AVMEDIA_TYPE_AUDIO) {
        frame->sample_rate = av_buffersink_get_sample_rate(sink);
        return av_buffersink_get_ch_layout(sink, &frame->ch_layout) < 0 ? OUT_OF_MEMORY()
                                                                        : STATUS_OK;
    }
    frame->width = av_buffersink_get_w(sink);
    frame->height = av_buffersink_get_h(sink);
    frame->sample_aspect_ratio = av_buffersink_get_sample_aspect_ratio(sink);
    sink_get_colours(sink, frame);
    return av_buffer_replace(&frame->hw_frames_ctx, av_buffersink_get_hw_frames_ctx(sink)) < 0
               ? OUT_OF_MEMORY()
               : STATUS_OK;
}

int64_t frame_length(const AVFrame *frame)
{
    return frame->width ? frame_duration(frame)
                        : av_rescale_q(frame->nb_samples, av_make_q(1, frame->sample_rate),
                                       frame->time_base);
}

int64_t frame_end_time(const AVFrame *frame)
{
    return ticks_to_time(av_sat_add64(frame->pts, frame_length(frame)), frame->time_base);
}

void print_sound_trim(AVBPrint *text, TimeWindow window)
{
    if (window.start != INT64_MIN)
        av_bprintf(text, "atrim=start=%" PRId64 "us,", window.start);
    if (window.end != INT64_MAX)
        av_bprintf(text, "atrim=end=%" PRId64 "us,", window.end);
}
