/* Runs a detector on raw RGB frames, and prints the boxes that it leaves in their side data.
 *
 *     ffmpeg -i INPUT -s 640x360 -pix_fmt rgb24 -f rawvideo - | detections MODEL 640x360 */
#include <libavutil/detection_bbox.h>
#include <libavutil/frame.h>
#include <libavutil/parseutils.h>
#include <stdio.h>
#include <vinfer/vinfer.h>

static void print_boxes(const AVFrame *frame)
{
    const AVFrameSideData *data = av_frame_get_side_data(frame, AV_FRAME_DATA_DETECTION_BBOXES);
    const AVDetectionBBoxHeader *boxes = data ? (const void *)data->data : NULL;
    for (unsigned i = 0; boxes && i < boxes->nb_bboxes; i++) {
        const AVDetectionBBox *box = av_get_detection_bbox(boxes, i);
        printf("frame %lld: %s %.2f at %d,%d size %dx%d\n", (long long)frame->pts,
               box->detect_label, av_q2d(box->detect_confidence), box->x, box->y, box->w, box->h);
    }
}

static int read_frame(AVFrame *frame, int width, int height)
{
    frame->format = AV_PIX_FMT_RGB24;
    frame->width = width;
    frame->height = height;
    int complete = av_frame_get_buffer(frame, 0) >= 0;
    for (ptrdiff_t y = 0; complete && y < height; y++)
        complete = fread(frame->data[0] + y * frame->linesize[0], 3 * width, 1, stdin) == 1;
    return complete;
}

/* A flush after each frame makes receive wait for it: the least delay, but no batches. */
static int detect(VinferFilter *filter, AVFrame *frame, VinferError *error)
{
    int status = vinfer_filter_send(filter, frame, error);
    av_frame_unref(frame);
    if (status == VINFER_OK)
        status = vinfer_filter_flush(filter, error);
    if (status == VINFER_OK)
        status = vinfer_filter_receive(filter, frame, error);
    if (status == VINFER_OK)
        print_boxes(frame);
    av_frame_unref(frame);
    return status;
}

int main(int argc, char **argv)
{
    int width, height;
    if (argc != 3 || av_parse_video_size(&width, &height, argv[2]) < 0) {
        (void)fputs("usage: detections MODEL WxH <FRAMES.rgb\n", stderr);
        return 2;
    }

    VinferError error = {"out of memory"};
    VinferFilter *filter = NULL;
    AVFrame *frame = av_frame_alloc();
    int status = frame ? vinfer_filter_create(&filter, "dnn_detect", &error) : VINFER_ERROR_MEMORY;
    if (status == VINFER_OK)
        status = vinfer_filter_set(filter, "model", argv[1], &error);
    if (status == VINFER_OK)
        status = vinfer_filter_open(filter, &error);
    for (int number = 0; status == VINFER_OK && read_frame(frame, width, height); number++) {
        frame->pts = number;
        status = detect(filter, frame, &error);
    }

    if (status != VINFER_OK)
        (void)fprintf(stderr, "detections: %s\n", error.message);
    vinfer_filter_free(&filter);
    av_frame_free(&frame);
    return status != VINFER_OK;
}
