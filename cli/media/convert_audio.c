#include <libavfilter/buffersink.h>

#include "base/message.h"
#include "base/values.h"
#include "media/compat.h"
#include "media/converter.h"

/* The forms that the encoder may be given. Any list may be NULL. */
typedef EncoderLimits Forms;

static int open_graph(Converter *converter, const AVFrame *frame, const Forms *forms)
{
    AVBPrint text;
    av_bprint_init(&text, 0, AV_BPRINT_SIZE_UNLIMITED);
    print_sound_trim(&text, converter->read);
    if (converter->unbroken_from != AV_NOPTS_VALUE) {
        av_bprintf(&text, "aresample=async=1");
        if (converter->next_output == AV_NOPTS_VALUE)
            av_bprintf(&text, ":first_pts=%" PRId64,
                       time_to_ticks(converter->unbroken_from, frame->time_base));
        av_bprintf(&text, ",");
    }
    av_bprintf(&text, "%s,", converter->filters);
    print_sound_trim(&text, converter->kept);
    av_bprintf(&text, "aformat=sample_fmts");
    for (int i = 0; forms->sample_formats[i] != AV_SAMPLE_FMT_NONE; i++)
        av_bprintf(&text, "%c%s", i ? '|' : '=', av_get_sample_fmt_name(forms->sample_formats[i]));
    for (int i = 0; forms->sample_rates && forms->sample_rates[i]; i++)
        av_bprintf(&text, "%s%d", i ? "|" : ":sample_rates=", forms->sample_rates[i]);
    for (int i = 0; forms->layouts && forms->layouts[i].nb_channels; i++) {
        av_bprintf(&text, "%s", i ? "|" : ":channel_layouts=");
        av_channel_layout_describe_bprint(&forms->layouts[i], &text);
    }
    const GraphSettings settings = {.text = text.str, .threads = 1};
    const int status = av_bprint_is_complete(&text)
                           ? graph_open(&converter->graph, &settings, frame)
                           : OUT_OF_MEMORY();
    av_bprint_finalize(&text, NULL);
    return status;
}

static void set_frame_size(Converter *converter)
{
    const AVCodecContext *encoder = converter->encoder;
    if (encoder->frame_size && !(encoder->codec->capabilities & AV_CODEC_CAP_VARIABLE_FRAME_SIZE))
        av_buffersink_set_frame_size(converter->graph.sink, encoder->frame_size);
}

/* libavfilter picks, among the forms, the nearest to what the filters give. */
static int try_forms(Converter *converter, const Forms *forms, int *result)
{
    TRY(open_graph(converter, converter->frame, forms));
    TRY(converter_new_encoder(converter));
    AVCodecContext *encoder = converter->encoder;
    encoder->sample_fmt = av_buffersink_get_format(converter->graph.sink);
    encoder->sample_rate = av_buffersink_get_sample_rate(converter->graph.sink);
    encoder->time_base = av_make_q(1, encoder->sample_rate);
    if (av_buffersink_get_ch_layout(converter->graph.sink, &encoder->ch_layout) < 0)
        return OUT_OF_MEMORY();
    message_mute(1);
    const int status = converter_start_encoder(converter, result);
    message_mute(0);
    return status;
}

static int read_count(Converter *converter, const char *option, int64_t max, int *count)
{
    const char *text = settings_find(converter->settings, option + 1, &converter->place);
    int64_t value = *count;
    if (text)
        TRY(parse_integer(option, text, 1, max, &value));
    *count = (int)value;
    return STATUS_OK;
}

int audio_open(Converter *converter, const AVFrame *like)
{
    TRY(frame_describe(&converter->frame, like));
    AVFrame *frame = converter->frame;
    const char *filters = settings_find(converter->settings, "filter", &converter->place);
    converter->filters = filters ? filters : "anull";
    converter->next_output = AV_NOPTS_VALUE;

    Forms forms = encoder_limits(converter->codec);
    int rates[2] = {converter->form.rate}, channels = converter->form.channels, result;
    AVChannelLayout layouts[2] = {0};
    TRY(read_count(converter, "-ar", 1 << 24, &rates[0]));
    TRY(read_count(converter, "-ac", 64, &channels));
    enum AVSampleFormat formats[2] = {AV_SAMPLE_FMT_NONE, AV_SAMPLE_FMT_NONE};
    const char *format = settings_find(converter->settings, "sample_fmt", &converter->place);
    const char *layout = settings_find(converter->settings, "ch_layout", &converter->place);
    if (format && (formats[0] = av_get_sample_fmt(format)) == AV_SAMPLE_FMT_NONE)
        return USAGE("-sample_fmt: there is no format '%s'; `ffmpeg -sample_fmts` lists them",
                     format);
    if (format)
        forms.sample_formats = formats;
    if (layout && av_channel_layout_from_string(&layouts[0], layout) < 0)
        return USAGE("-ch_layout: '%s' is no layout; `ffmpeg -layouts` lists them", layout);
    if (layout) {
        channels = 0;
        forms.layouts = layouts;
    }
    if (rates[0])
        forms.sample_rates = rates;
    if (channels) {
        av_channel_layout_default(&layouts[0], channels);
        forms.layouts = layouts;
    }
    TRY(try_forms(converter, &forms, &result));
    /* Opus, for one, lists no layouts, but takes only one for each number of channels. */
    const AVChannelLayout *usual;
    for (void *place = NULL;
         result < 0 && !layout && (usual = av_channel_layout_standard(&place));) {
        if (usual->nb_channels != (channels ? channels : frame->ch_layout.nb_channels))
            continue;
        layouts[0] = *usual;
        forms.layouts = layouts;
        TRY(try_forms(converter, &forms, &result));
    }
    av_frame_unref(frame);
    if (result < 0)
        return converter_fail(converter, result);
    set_frame_size(converter);
    return STATUS_OK;
}

static int encode(Converter *converter, const AVFrame *frame)
{
    int result = avcodec_send_frame(converter->encoder, frame);
    while (result >= 0 &&
           (result = avcodec_receive_packet(converter->encoder, converter->packet)) >= 0) {
        converter->packet->time_base = converter->encoder->time_base;
        TRY(converter->sink(converter->opaque, converter->packet));
    }
    return result == AVERROR(EAGAIN) || result == AVERROR_EOF ? STATUS_OK
                                                              : converter_fail(converter, result);
}

/* Sends a frame through the filters, or ends them with NULL, and encodes what comes out until
 * the time `end`. */
static int filter(Converter *converter, AVFrame *input, int64_t end)
{
    AVFrame *frame = converter->frame;
    int result = av_buffersrc_add_frame(converter->graph.source, input);
    const int64_t last = time_to_ticks(end, converter->encoder->time_base);
    while (result >= 0 && converter->next_output < last &&
           (result = av_buffersink_get_frame(converter->graph.sink, frame)) >= 0) {
        frame->pts = av_rescale_q(frame->pts, av_buffersink_get_time_base(converter->graph.sink),
                                  converter->encoder->time_base);
        frame->pts = FFMAX(frame->pts, converter->next_output);
        converter->next_output = av_sat_add64(frame->pts, frame->nb_samples);
        TRY(encode(converter, frame));
        av_frame_unref(frame);
    }
    av_frame_unref(frame);
    return result >= 0 || result == AVERROR(EAGAIN) || result == AVERROR_EOF
               ? STATUS_OK
               : converter_fail(converter, result);
}

/* The encoder keeps its form when the stream's changes. The old graph's last samples, less than
 * one frame of the encoder's, are lost: only the stream's last frame may be short. */
static int follow_change(Converter *converter, const AVFrame *frame)
{
    const AVCodecContext *encoder = converter->encoder;
    const Forms forms = {
        .sample_formats = (enum AVSampleFormat[]){encoder->sample_fmt, AV_SAMPLE_FMT_NONE},
        .sample_rates = (int[]){encoder->sample_rate, 0},
        .layouts = (AVChannelLayout[2]){encoder->ch_layout},
    };
    TRY(open_graph(converter, frame, &forms));
    set_frame_size(converter);
    return STATUS_OK;
}

int audio_send_frame(void *opaque, AVFrame *frame)
{
    Converter *converter = opaque;
    if (!graph_fits(&converter->graph, frame))
        TRY(follow_change(converter, frame));
    /* After a trim, a filter such as apad may never stop giving. What is left can wait. */
    const int64_t given = ticks_to_time(converter->next_output, converter->encoder->time_base);
    const int64_t until = av_sat_add64(FFMAX(given, frame_end_time(frame)), 60 * AV_TIME_BASE);
    const int status = filter(converter, frame, until);
    av_frame_unref(frame);
    return status;
}

int audio_drain(Converter *converter, int64_t until, int *is_over)
{
    if (converter->from)
        TRY(stream_decoder_send_sound(&converter->decoder, NULL, audio_send_frame, converter));
    TRY(filter(converter, NULL, until));
    *is_over = converter->next_output < time_to_ticks(until, converter->encoder->time_base);
    return STATUS_OK;
}

int audio_finish(Converter *converter, int64_t end)
{
    TRY(audio_drain(converter, end, &(int){0}));
    return encode(converter, NULL);
}
