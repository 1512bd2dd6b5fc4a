#include "media/filter_graph.h"

#include <libavutil/avstring.h>
#include <libavutil/pixdesc.h>

#include "base/message.h"
#include "media/compat.h"
#include "media/hardware/devices.h"
#include "media/hardware/filtering.h"
#include "media/hardware/frames.h"

typedef struct Ends {
    AVFilterInOut *inputs, *outputs;
} Ends;

static int parse(FilterGraph *graph, const GraphSettings *settings, Ends *ends)
{
    AVFilterGraph *filters = graph->filters = avfilter_graph_alloc();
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
                    settings->text, av_err2str(result));
        const int is_usage = result == AVERROR(EINVAL) || result == AVERROR(ERANGE) ||
                             result == AVERROR_OPTION_NOT_FOUND ||
                             result == AVERROR_FILTER_NOT_FOUND;
        return is_usage ? STATUS_USAGE : STATUS_FAILED;
    }
    if (!ends->inputs || ends->inputs->next || !ends->outputs || ends->outputs->next)
        return USAGE("'%s' must have one input and one output, and no branch may pass by one of "
                     "vinfer's filters; for more, pipe vinfer's output to ffmpeg -filter_complex",
                     settings->text);
    return STATUS_OK;
}

static void free_ends(Ends *ends)
{
    avfilter_inout_free(&ends->inputs);
    avfilter_inout_free(&ends->outputs);
}

int graph_check(const char *text)
{
    if (strstr(text, "hwupload") && !hardware_for_filters())
        return STATUS_OK; /* -hwaccel may yet make its device */
    FilterGraph graph = {0};
    Ends ends = {0};
    const int status = parse(&graph, &(GraphSettings){.text = text, .threads = 1}, &ends);
    free_ends(&ends);
    graph_close(&graph);
    return status;
}

static int add_source(FilterGraph *graph, AVRational rate, const AVFrame *frame)
{
    const AVFilter *filter = avfilter_get_by_name(frame->width ? "buffer" : "abuffer");
    graph->source = avfilter_graph_alloc_filter(graph->filters, filter, "input");
    AVBufferSrcParameters *parameters = graph->source ? av_buffersrc_parameters_alloc() : NULL;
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
    const int result = av_buffersrc_parameters_set(graph->source, parameters);
    av_free(parameters);
    return result < 0 ? result : avfilter_init_str(graph->source, NULL);
}

/* Adds a filter after the open end `last`, and makes that the end. */
static int extend(FilterGraph *graph, AVFilterInOut *last, const char *name, const char *arguments)
{
    AVFilterContext *next;
    int result = avfilter_graph_create_filter(&next, avfilter_get_by_name(name), name, arguments,
                                              NULL, graph->filters);
    if (result >= 0 && (result = avfilter_link(last->filter_ctx, last->pad_idx, next, 0)) >= 0) {
        last->filter_ctx = next;
        last->pad_idx = 0;
    }
    return result;
}

static int connect_ends(FilterGraph *graph, const GraphSettings *settings, const AVFrame *frame,
                        Ends *ends)
{
    int result = add_source(graph, settings->rate, frame);
    if (result >= 0)
        result =
            hardware_link(graph->source, frame, ends->inputs->filter_ctx, ends->inputs->pad_idx);
    if (result >= 0 && settings->matrix && filters_negotiate_colours()) {
        char arguments[32];
        snprintf(arguments, sizeof arguments, "color_spaces=%s",
                 av_color_space_name(settings->matrix));
        result = extend(graph, ends->outputs, "format", arguments);
    }
    if (result >= 0)
        result = extend(graph, ends->outputs, frame->width ? "buffersink" : "abuffersink", NULL);
    graph->sink = ends->outputs->filter_ctx;
    if (result >= 0)
        result = avfilter_graph_config(graph->filters, NULL);
    if (result >= 0)
        return STATUS_OK;
    if (!frame->width)
        return FAIL("cannot run '%s' on the audio: %s", settings->text, av_err2str(result));
    return FAIL("cannot run '%s' on %dx%d %s frames: %s", settings->text, frame->width,
                frame->height, av_get_pix_fmt_name(frame->format), av_err2str(result));
}

static int remember_input(FilterGraph *graph, const AVFrame *frame)
{
    AVFrame *input = graph->input = av_frame_alloc();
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
    Ends ends = {0};
    graph_close(graph);
    int status = parse(graph, settings, &ends);
    if (status == STATUS_OK)
        status = connect_ends(graph, settings, frame, &ends);
    if (status == STATUS_OK)
        status = remember_input(graph, frame);
    free_ends(&ends);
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
