/* Decodes a video with libav, doubles its size with the built-in model, and writes raw frames.
 *
 *     upscale INPUT OUTPUT.raw */
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>
#include <stdio.h>
#include <stdlib.h>
#include <vinfer/vinfer.h>

static VinferError error;

static void require(int condition, const char *message)
{
    if (!condition) {
        (void)fprintf(stderr, "upscale: %s\n", message);
        exit(1);
    }
}

static void write_frame(const AVFrame *frame, FILE *output)
{
    const int size = av_image_get_buffer_size(frame->format, frame->width, frame->height, 1);
    uint8_t *bytes = malloc(size);
    require(bytes != NULL, "out of memory");
    av_image_copy_to_buffer(bytes, size, (const uint8_t *const *)frame->data, frame->linesize,
                            frame->format, frame->width, frame->height, 1);
    require(fwrite(bytes, size, 1, output) == 1, "cannot write the output");
    free(bytes);
    printf("%dx%d %s\n", frame->width, frame->height, av_get_pix_fmt_name(frame->format));
}

/* Sends one frame, or NULL for the end, and writes the frames that come out meanwhile. */
static void filter_frame(VinferFilter *filter, const AVFrame *frame, FILE *output)
{
    AVFrame *result = av_frame_alloc();
    require(result != NULL, "out of memory");
    int sent, received;
    do {
        sent = vinfer_filter_send(filter, frame, &error);
        require(sent == VINFER_OK || sent == VINFER_AGAIN, error.message);
        while ((received = vinfer_filter_receive(filter, result, &error)) == VINFER_OK) {
            write_frame(result, output);
            av_frame_unref(result);
        }
        require(received == VINFER_AGAIN || received == VINFER_EOF, error.message);
    } while (sent == VINFER_AGAIN);
    av_frame_free(&result);
}

static void decode(AVCodecContext *decoder, const AVPacket *packet, VinferFilter *filter,
                   FILE *output)
{
    AVFrame *frame = av_frame_alloc();
    require(frame && avcodec_send_packet(decoder, packet) >= 0, "cannot decode the input");
    while (avcodec_receive_frame(decoder, frame) >= 0)
        filter_frame(filter, frame, output);
    av_frame_free(&frame);
}

int main(int argc, char **argv)
{
    require(argc == 3, "give INPUT and OUTPUT.raw");

    VinferFilter *filter;
    require(vinfer_filter_create(&filter, "sr", &error) == VINFER_OK &&
                vinfer_filter_parse(filter, "model=standard", &error) == VINFER_OK &&
                vinfer_filter_open(filter, &error) == VINFER_OK,
            error.message);

    AVFormatContext *input = NULL;
    require(avformat_open_input(&input, argv[1], NULL, NULL) >= 0 &&
                avformat_find_stream_info(input, NULL) >= 0,
            "cannot read the input");
    const AVCodec *codec = NULL;
    const int video = av_find_best_stream(input, AVMEDIA_TYPE_VIDEO, -1, -1, &codec, 0);
    require(video >= 0, "the input has no video");
    AVCodecContext *decoder = avcodec_alloc_context3(codec);
    AVPacket *packet = av_packet_alloc();
    require(decoder && packet &&
                avcodec_parameters_to_context(decoder, input->streams[video]->codecpar) >= 0 &&
                avcodec_open2(decoder, codec, NULL) >= 0,
            "cannot open the decoder");
    FILE *output = fopen(argv[2], "wb");
    require(output != NULL, "cannot create the output");

    for (; av_read_frame(input, packet) >= 0; av_packet_unref(packet))
        if (packet->stream_index == video)
            decode(decoder, packet, filter, output);
    decode(decoder, NULL, filter, output);
    filter_frame(filter, NULL, output);

    require(fclose(output) == 0, "cannot write the output");
    av_packet_free(&packet);
    avcodec_free_context(&decoder);
    avformat_close_input(&input);
    vinfer_filter_free(&filter);
    return 0;
}
