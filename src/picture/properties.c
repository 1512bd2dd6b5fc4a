#include "picture/properties.h"

#include <math.h>

#include <libavutil/detection_bbox.h>
#include <libavutil/pixdesc.h>

#include "picture/colour.h"

static int moved(Scaling scaling, int64_t position, int size)
{
    const double place = (double)position * scaling.num / scaling.den - scaling.shaved / 2.0;
    return (int)lround(fmin(fmax(place, 0), size));
}

static void move_boxes(AVFrame *frame, const AVFrameSideData *data, Scaling x, Scaling y)
{
    const AVDetectionBBoxHeader *header = (const AVDetectionBBoxHeader *)data->data;
    for (unsigned i = 0; i < header->nb_bboxes; i++) {
        AVDetectionBBox *box = av_get_detection_bbox(header, i);
        const int right = moved(x, (int64_t)box->x + box->w, frame->width);
        const int bottom = moved(y, (int64_t)box->y + box->h, frame->height);
        box->x = moved(x, box->x, frame->width);
        box->y = moved(y, box->y, frame->height);
        box->w = right - box->x;
        box->h = bottom - box->y;
    }
}

static void move_regions(AVFrame *frame, const AVFrameSideData *data, Scaling x, Scaling y)
{
    for (size_t at = 0; at + sizeof(AVRegionOfInterest) <= data->size;) {
        AVRegionOfInterest *region = (AVRegionOfInterest *)(data->data + at);
        if (region->self_size < sizeof *region)
            return;
        region->left = moved(x, region->left, frame->width);
        region->right = moved(x, region->right, frame->width);
        region->top = moved(y, region->top, frame->height);
        region->bottom = moved(y, region->bottom, frame->height);
        at += region->self_size;
    }
}

static bool is_rgb(const AVFrame *frame)
{
    return av_pix_fmt_desc_get(frame->format)->flags & AV_PIX_FMT_FLAG_RGB;
}

AVRational properties_aspect(AVRational aspect, const Scaling scaling[AXES])
{
    const Scaling x = scaling[AXIS_X], y = scaling[AXIS_Y];
    return aspect.num ? av_mul_q(aspect, (AVRational){y.num * x.den, y.den * x.num}) : aspect;
}

int properties_copy(AVFrame *to, const AVFrame *from, const Scaling scaling[AXES],
                    VinferError *error)
{
    if (av_frame_copy_props(to, from) < 0) /* which makes its own copy of side data */
        return OUT_OF_MEMORY(error);
    if (is_rgb(to) && !is_rgb(from)) {
        to->colorspace = AVCOL_SPC_RGB;
        to->color_range = AVCOL_RANGE_JPEG;
    }
    /* No format with alpha is a yuvj one, so tags must say what that name did. */
    if (to->format != from->format && !is_rgb(to) && is_jpeg_format(from)) {
        to->color_range = AVCOL_RANGE_JPEG;
        if (to->colorspace == AVCOL_SPC_UNSPECIFIED)
            to->colorspace = AVCOL_SPC_BT470BG;
    }
    if (to->width == from->width && to->height == from->height)
        return VINFER_OK;

    const Scaling x = scaling[AXIS_X], y = scaling[AXIS_Y];
    to->sample_aspect_ratio = properties_aspect(to->sample_aspect_ratio, scaling);
    to->crop_left = to->crop_left * x.num / x.den;
    to->crop_right = to->crop_right * x.num / x.den;
    to->crop_top = to->crop_top * y.num / y.den;
    to->crop_bottom = to->crop_bottom * y.num / y.den;
    for (int i = 0; i < to->nb_side_data; i++)
        if (to->side_data[i]->type == AV_FRAME_DATA_DETECTION_BBOXES)
            move_boxes(to, to->side_data[i], x, y);
        else if (to->side_data[i]->type == AV_FRAME_DATA_REGIONS_OF_INTEREST)
            move_regions(to, to->side_data[i], x, y);
    return VINFER_OK;
}

void properties_mark_as_added(AVFrame *frame)
{
    av_frame_remove_side_data(frame, AV_FRAME_DATA_A53_CC);
    av_frame_remove_side_data(frame, AV_FRAME_DATA_S12M_TIMECODE);
    av_frame_remove_side_data(frame, AV_FRAME_DATA_GOP_TIMECODE);
    av_frame_remove_side_data(frame, AV_FRAME_DATA_SEI_UNREGISTERED);
    frame->pict_type = AV_PICTURE_TYPE_NONE;
#ifdef AV_FRAME_FLAG_KEY
    frame->flags &= ~AV_FRAME_FLAG_KEY;
#else
    frame->key_frame = 0;
#endif
}
