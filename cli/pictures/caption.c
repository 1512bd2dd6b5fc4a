#include "pictures/caption.h"

#include <libavutil/intreadwrite.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/message.h"
#include "pictures/exif.h"
#include "pictures/xmp.h"

static int get_notes(Caption *caption, const AVFrame *frame)
{
    const AVFrameSideData *profile = av_frame_get_side_data(frame, AV_FRAME_DATA_ICC_PROFILE);
    *caption = (Caption){.frame = frame, .orientation = frame_orientation(frame)};
    if (profile)
        caption->profile = (Bytes){profile->data, profile->size};
    for (int kind = 0; kind < NOTE_KINDS; kind++)
        TRY(note_get(frame->metadata, kind, &caption->notes[kind]));
    const Bytes density = bytes_of(caption->notes[NOTE_DENSITY]);
    if (density.size == sizeof caption->density)
        memcpy(&caption->density, density.data, density.size);
    return STATUS_OK;
}

int caption_make(Caption *caption, const AVFrame *frame, const PictureFormat *format)
{
    TRY(get_notes(caption, frame));
    const int has_own_density =
        format == &jpeg_format || format == &png_format || format == &tiff_format;
    TRY(exif_correct(caption, !has_own_density));
    return xmp_correct(caption);
}

void caption_free(Caption *caption)
{
    for (int kind = 0; kind < NOTE_KINDS; kind++)
        av_buffer_unref(&caption->notes[kind]);
}

void caption_densities(const Caption *caption, double *larger_if_wide, double *smaller_if_wide)
{
    const AVRational shape = caption->frame->sample_aspect_ratio;
    const double stretch = shape.num > 0 && shape.den > 0 ? sqrt(av_q2d(shape)) : 1;
    *larger_if_wide = caption->density * stretch;
    *smaller_if_wide = caption->density / stretch;
}

/* Whether PNG's numbers, in hundred-thousandths, are all about those of sRGB. */
static int is_near(const AVBufferRef *note, const int *usual, size_t count)
{
    enum { TOLERANCE = 600 };
    for (size_t i = 0; note && i < FFMIN(count, note->size / 4); i++)
        if (llabs((int64_t)AV_RB32(note->data + 4 * i) - usual[i]) > TOLERANCE)
            return 0;
    return 1;
}

int find_trivial_notes(const AVFrame *frame, unsigned *trivial)
{
    static const int gamma[] = {45455};
    static const int corners[] = {31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000};
    Caption caption;
    const int status = get_notes(&caption, frame);
    *trivial = is_default_density(caption.density) ? NOTE_BIT(NOTE_DENSITY) : 0;
    if (caption.profile.size || is_near(caption.notes[NOTE_GAMMA], gamma, COUNT(gamma)))
        *trivial |= NOTE_BIT(NOTE_GAMMA);
    if (caption.profile.size ||
        is_near(caption.notes[NOTE_CHROMATICITIES], corners, COUNT(corners)))
        *trivial |= NOTE_BIT(NOTE_CHROMATICITIES);
    caption_free(&caption);
    return status;
}
