/* The filters that make frames upright and progressive, as a model needs them. */
#include <stdlib.h>

#include "base/message.h"
#include "graph/stage.h"
#include "media/compat.h"

/* Whether an element of a display matrix is 0 beside another, to within half a degree. */
static int is_negligible(int64_t element, int64_t other)
{
    return llabs(element) * 100 < llabs(other);
}

const char *choose_rotation(AVFrame *frame, av_unused const char *running)
{
    static const char *const flips[2][2] = {{NULL, "vflip"}, {"hflip", "hflip,vflip"}};
    static const char *const turns[2][2] = {{"transpose=cclock_flip", "transpose=cclock"},
                                            {"transpose=clock", "transpose=clock_flip"}};
    const AVFrameSideData *entry = av_frame_get_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX);
    if (!entry || entry->size < 9 * sizeof(int32_t))
        return NULL;
    /* The point (x, y) is shown at (ax + cy, bx + dy). */
    const int32_t *matrix = (const int32_t *)entry->data;
    const int32_t a = matrix[0], b = matrix[1], c = matrix[3], d = matrix[4];
    const int is_flip = is_negligible(b, a) && is_negligible(c, d);
    if (!is_flip && !(is_negligible(a, b) && is_negligible(d, c)))
        return NULL; /* any other angle stays a tag */
    av_frame_remove_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX);
    return is_flip ? flips[a < 0][d < 0] : turns[c < 0][b < 0];
}

static const char *choose_bwdif(const AVFrame *frame, const char *running, int keeps_fields)
{
    enum { SMALLEST = 8 }; /* bwdif needs 4 lines in each plane */
    if (frame->width < SMALLEST || frame->height < SMALLEST)
        return NULL;
    if (running || frame_field_order(frame) == AV_FIELD_PROGRESSIVE)
        return running;
    notice("the video is interlaced: deinterlacing it, to one frame for each %s",
           keeps_fields ? "field" : "frame");
    return keeps_fields ? "bwdif=mode=send_field:deint=interlaced"
                        : "bwdif=mode=send_frame:deint=interlaced";
}

const char *choose_deinterlacer(AVFrame *frame, const char *running)
{
    return choose_bwdif(frame, running, 0);
}

const char *choose_field_frames(AVFrame *frame, const char *running)
{
    return choose_bwdif(frame, running, 1);
}
