/* AVIF, still or animated, through libavif. Its YUV planes pass in and out as they are. */
#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>
#include <math.h>

#include "base/message.h"
#include "pictures/exif.h"

static int avif_matches(Bytes file)
{
    return has_brand(file, "avif,avis");
}

static const enum AVPixelFormat pixel_formats[] = {
    AV_PIX_FMT_YUV420P,    AV_PIX_FMT_YUV422P,    AV_PIX_FMT_YUV444P,    AV_PIX_FMT_GRAY8,
    AV_PIX_FMT_YUV420P10,  AV_PIX_FMT_YUV422P10,  AV_PIX_FMT_YUV444P10,  AV_PIX_FMT_GRAY10,
    AV_PIX_FMT_YUV420P12,  AV_PIX_FMT_YUV422P12,  AV_PIX_FMT_YUV444P12,  AV_PIX_FMT_GRAY12,
    AV_PIX_FMT_YUVA420P,   AV_PIX_FMT_YUVA422P,   AV_PIX_FMT_YUVA444P,   AV_PIX_FMT_YUVA420P10,
    AV_PIX_FMT_YUVA422P10, AV_PIX_FMT_YUVA444P10, AV_PIX_FMT_YUVA422P12, AV_PIX_FMT_YUVA444P12,
    AV_PIX_FMT_NONE};

#ifdef HAVE_LIBAVIF
#include <avif/avif.h>

enum { ALPHA_PLANE = 3 };

static avifPixelFormat sampling_of(const AVPixFmtDescriptor *layout)
{
    if (layout->nb_components == 1)
        return AVIF_PIXEL_FORMAT_YUV400;
    return layout->log2_chroma_h   ? AVIF_PIXEL_FORMAT_YUV420
           : layout->log2_chroma_w ? AVIF_PIXEL_FORMAT_YUV422
                                   : AVIF_PIXEL_FORMAT_YUV444;
}

/* ---- Reading ---- */

static avifResult parse(avifDecoder *decoder, Bytes file)
{
    decoder->strictFlags = AVIF_STRICT_DISABLED; /* as in browsers */
    decoder->imageDimensionLimit = 0;
    const avifResult result = avifDecoderSetIOMemory(decoder, file.data, file.size);
    return result == AVIF_RESULT_OK ? avifDecoderParse(decoder) : result;
}

static int is_animation(const avifDecoder *decoder)
{
    return decoder->imageCount > 1 && decoder->timescale && decoder->timescale <= INT_MAX;
}

static int has_sound(Bytes file)
{
    return bytes_contain(find_box(file, "moov"), "smhd");
}

static void avif_survey(Bytes file, PictureFacts *facts)
{
    avifDecoder *decoder = avifDecoderCreate();
    if (!decoder)
        return;
    if (parse(decoder, file) == AVIF_RESULT_OK) {
        facts->width = decoder->image->width;
        facts->height = decoder->image->height;
        facts->pages = 1;
        facts->frames = is_animation(decoder) ? decoder->imageCount : 0;
        facts->duration = llrint(FFMIN(decoder->duration, INT_MAX) * AV_TIME_BASE);
        facts->has_track = has_sound(file);
#if AVIF_VERSION_MAJOR >= 1
        facts->plays = av_clip(decoder->repetitionCount, -1, INT_MAX - 1) + 1;
#endif
    }
    avifDecoderDestroy(decoder);
}

/* The clean aperture is given by its size, and by how far its centre is from the picture's. */
static avifCropRect crop_of(const avifImage *image)
{
    const avifCleanApertureBox *box = &image->clap;
    const avifCropRect whole = {0, 0, image->width, image->height};
    if (!(image->transformFlags & AVIF_TRANSFORM_CLAP) || !box->widthD || !box->heightD ||
        !box->horizOffD || !box->vertOffD)
        return whole;
    const uint32_t width = box->widthN / box->widthD, height = box->heightN / box->heightD;
    const double x =
        (int32_t)box->horizOffN / (double)box->horizOffD + (image->width - (double)width) / 2;
    const double y =
        (int32_t)box->vertOffN / (double)box->vertOffD + (image->height - (double)height) / 2;
    if (!width || !height || x < 0 || y < 0 || x + width > image->width ||
        y + height > image->height)
        return whole;
    return (avifCropRect){(uint32_t)x, (uint32_t)y, width, height};
}

/* The picture is first turned against the clock, and then mirrored. */
static int orientation_of(const avifImage *image)
{
    static const int orientations[4][3] = {{1, 4, 2}, {8, 5, 7}, {3, 2, 4}, {6, 7, 5}};
#if AVIF_VERSION_MAJOR >= 1
    const int mirror = 1 + image->imir.axis % 2;
#else
    const int mirror = 1 + image->imir.mode % 2;
#endif
    return orientations[image->transformFlags & AVIF_TRANSFORM_IROT ? image->irot.angle % 4 : 0]
                       [image->transformFlags & AVIF_TRANSFORM_IMIR ? mirror : 0];
}

/* The pixel format that holds the planes as they are, if there is one. */
static enum AVPixelFormat planar_format(const avifImage *image, avifCropRect crop)
{
    const int matrix = image->matrixCoefficients,
              is_gray = image->yuvFormat == AVIF_PIXEL_FORMAT_YUV400;
    const int is_usual = is_gray
                             ? image->yuvRange == AVIF_RANGE_FULL
                             : matrix == AVCOL_SPC_BT709 || matrix == AVCOL_SPC_UNSPECIFIED ||
                                   matrix == AVCOL_SPC_BT470BG || matrix == AVCOL_SPC_SMPTE170M ||
                                   matrix == AVCOL_SPC_BT2020_NCL;
    if (!is_usual || image->alphaPremultiplied || crop.x % 2 || crop.y % 2)
        return AV_PIX_FMT_NONE;
    const enum AVPixelFormat *format = pixel_formats;
    for (; *format != AV_PIX_FMT_NONE; format++) {
        const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(*format);
        if (sampling_of(layout) == image->yuvFormat && layout->comp[0].depth == (int)image->depth &&
            (layout->nb_components == 4) == (image->alphaPlane != NULL))
            break;
    }
    return *format;
}

static int copy_planes(PictureReader *reader, const avifImage *image, enum AVPixelFormat format)
{
    AVFrame *frame = reader->frame;
    const uint8_t *planes[4] = {[ALPHA_PLANE] = image->alphaPlane};
    int strides[4] = {[ALPHA_PLANE] = (int)image->alphaRowBytes};
    for (int i = 0; i < ALPHA_PLANE; i++) {
        planes[i] = image->yuvPlanes[i];
        strides[i] = (int)image->yuvRowBytes[i];
    }
    TRY(picture_allocate(reader, image->width, image->height, format));
    av_image_copy(frame->data, frame->linesize, planes, strides, format, frame->width,
                  frame->height);
    frame->color_range = image->yuvRange == AVIF_RANGE_FULL ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
    if (image->yuvFormat != AVIF_PIXEL_FORMAT_YUV400) /* with no tag, it is BT.601 at any size */
        frame->colorspace = image->matrixCoefficients == AVIF_MATRIX_COEFFICIENTS_UNSPECIFIED
                                ? AVCOL_SPC_SMPTE170M
                                : (enum AVColorSpace)image->matrixCoefficients;
    return STATUS_OK;
}

static int convert_to_rgb(PictureReader *reader, const avifImage *image)
{
    static const enum AVPixelFormat formats[2][2] = {{AV_PIX_FMT_RGB24, AV_PIX_FMT_RGBA},
                                                     {AV_PIX_FMT_RGB48, AV_PIX_FMT_RGBA64}};
    const int is_deep = image->depth > 8, has_alpha = image->alphaPlane != NULL;
    TRY(picture_allocate(reader, image->width, image->height, formats[is_deep][has_alpha]));
    avifRGBImage rgb;
    avifRGBImageSetDefaults(&rgb, image);
    rgb.depth = is_deep ? 16 : 8;
    rgb.format = has_alpha ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
    rgb.pixels = reader->frame->data[0];
    rgb.rowBytes = reader->frame->linesize[0];
    const avifResult result = avifImageYUVToRGB(image, &rgb);
    return result == AVIF_RESULT_OK ? STATUS_OK
                                    : FAIL("cannot read %s: libavif cannot make RGB of it: %s",
                                           reader->name, avifResultToString(result));
}

static int read_picture(PictureReader *reader, const avifImage *image, Bytes file)
{
    AVFrame *frame = reader->frame;
    const avifCropRect crop = crop_of(image);
    const enum AVPixelFormat format = planar_format(image, crop);
    TRY(format == AV_PIX_FMT_NONE ? convert_to_rgb(reader, image)
                                  : copy_planes(reader, image, format));
    frame->crop_left = crop.x;
    frame->crop_top = crop.y;
    frame->crop_right = image->width - crop.x - crop.width;
    frame->crop_bottom = image->height - crop.y - crop.height;
    av_frame_apply_cropping(frame, AV_FRAME_CROP_UNALIGNED);
    if (image->transformFlags & AVIF_TRANSFORM_PASP && image->pasp.hSpacing && image->pasp.vSpacing)
        av_reduce(&frame->sample_aspect_ratio.num, &frame->sample_aspect_ratio.den,
                  image->pasp.hSpacing, image->pasp.vSpacing, INT_MAX);
    frame_set_colour_codes(frame, image->colorPrimaries, image->transferCharacteristics);
    TRY(frame_set_orientation(frame, orientation_of(image)));
    TRY(frame_set_profile(frame, (Bytes){image->icc.data, image->icc.size}));
    TRY(exif_to_notes(&frame->metadata, (Bytes){image->exif.data, image->exif.size}));
    TRY(note_set(&frame->metadata, NOTE_XMP, (Bytes){image->xmp.data, image->xmp.size}));
    if (has_sound(file))
        TRY(note_mark(&frame->metadata, NOTE_SOUND));
    return bytes_contain(find_box(file, "meta"), "tmap")
               ? note_mark(&frame->metadata, NOTE_GAIN_MAP)
               : STATUS_OK;
}

static int check_read(const PictureReader *reader, const avifDecoder *decoder, avifResult result)
{
    const char *detail = decoder->diag.error;
    return result == AVIF_RESULT_OK ? STATUS_OK
                                    : FAIL("cannot read %s: libavif says: %s%s%s", reader->name,
                                           avifResultToString(result), *detail ? ": " : "", detail);
}

static int read_frames(PictureReader *reader, avifDecoder *decoder, Bytes file)
{
    decoder->maxThreads = reader->threads;
    TRY(check_read(reader, decoder, parse(decoder, file)));
    TRY(check_picture_size(reader->name, decoder->image->width, decoder->image->height));
    const int count = is_animation(decoder) ? FFMIN(decoder->imageCount, reader->frame_limit) : 1;
    for (int i = 0, enough = 0; i < count && !enough; i++) {
        int64_t duration = 0;
        TRY(check_read(reader, decoder, avifDecoderNextImage(decoder)));
        TRY(read_picture(reader, decoder->image, file));
        if (is_animation(decoder)) {
            reader->frame->time_base = (AVRational){1, (int)decoder->timescale};
            reader->frame->pts = (int64_t)decoder->imageTiming.ptsInTimescales;
            duration = FFMAX((int64_t)decoder->imageTiming.durationInTimescales, 1);
        }
        TRY(reader->take(reader->opaque, reader->frame, duration, &enough));
    }
    return STATUS_OK;
}

static int avif_read(PictureReader *reader, Bytes file)
{
    avifDecoder *decoder = avifDecoderCreate();
    if (!decoder)
        return OUT_OF_MEMORY();
    const int status = read_frames(reader, decoder, file);
    avifDecoderDestroy(decoder);
    return status;
}

/* ---- Writing ---- */

static avifEncoder *new_encoder(const PictureWriter *writer)
{
    enum { USUAL_CRF = 32, USUAL_SPEED = 6, WORST = AVIF_QUANTIZER_WORST_QUALITY };
    const int crf = writer->crf < 0 ? USUAL_CRF : FFMIN(writer->crf, WORST);
    avifEncoder *encoder = avifEncoderCreate();
    if (!encoder)
        return NULL;
    encoder->maxThreads = writer->threads;
    encoder->speed = writer->speed < 0 ? USUAL_SPEED : writer->speed;
    encoder->timescale = writer->time_base.den;
#if AVIF_VERSION_MAJOR >= 1
    encoder->quality = AVIF_QUALITY_BEST * (WORST - crf) / WORST;
    encoder->qualityAlpha = AVIF_QUALITY_LOSSLESS;
    encoder->repetitionCount = writer->plays - 1;
#else
    encoder->minQuantizer = encoder->maxQuantizer = crf;
#endif
    return encoder;
}

static void lend_planes(avifImage *image, const AVFrame *frame)
{
    for (int i = 0; i < ALPHA_PLANE; i++) {
        image->yuvPlanes[i] = frame->data[i];
        image->yuvRowBytes[i] = frame->linesize[i];
    }
    image->alphaPlane = frame->data[ALPHA_PLANE];
    image->alphaRowBytes = frame->linesize[ALPHA_PLANE];
    const int is_gray = image->yuvFormat == AVIF_PIXEL_FORMAT_YUV400;
    image->yuvRange =
        is_gray || frame->color_range == AVCOL_RANGE_JPEG ? AVIF_RANGE_FULL : AVIF_RANGE_LIMITED;
    image->matrixCoefficients = is_gray ? AVCOL_SPC_UNSPECIFIED : frame->colorspace;
    image->colorPrimaries = frame->color_primaries;
    image->transferCharacteristics = frame->color_trc;
    const AVRational shape = frame->sample_aspect_ratio;
    if (shape.num > 0 && shape.num != shape.den) {
        image->transformFlags |= AVIF_TRANSFORM_PASP;
        image->pasp = (avifPixelAspectRatioBox){shape.num, shape.den};
    }
}

/* From 1.0 on these calls tell of a failure; a missing copy tells in every version. libavif takes
 * the orientation from the EXIF tags. */
static int add_caption(avifImage *image, const Caption *caption)
{
    const Bytes exif = bytes_of(caption->notes[NOTE_EXIF]),
                xmp = bytes_of(caption->notes[NOTE_XMP]);
    (void)avifImageSetProfileICC(image, caption->profile.data, caption->profile.size);
    (void)avifImageSetMetadataXMP(image, xmp.data, xmp.size);
    if (exif.size)
        (void)avifImageSetMetadataExif(image, exif.data, exif.size);
    return image->icc.size == caption->profile.size && image->xmp.size == xmp.size &&
           image->exif.size == exif.size;
}

static int check_write(const PictureWriter *writer, avifResult result)
{
    const avifEncoder *encoder = writer->state;
    return result == AVIF_RESULT_OK ? STATUS_OK
                                    : FAIL("cannot write %s: libavif says: %s %s", writer->name,
                                           avifResultToString(result), encoder->diag.error);
}

static void avif_close(PictureWriter *writer)
{
    if (writer->state)
        avifEncoderDestroy(writer->state);
    writer->state = NULL;
}

static int avif_finish(PictureWriter *writer, AVPacket *packet)
{
    avifRWData file = AVIF_DATA_EMPTY;
    int status = check_write(writer, avifEncoderFinish(writer->state, &file));
    if (status == STATUS_OK)
        status = packet_replace(packet, &(Bytes){file.data, file.size}, 1);
    avifRWDataFree(&file);
    avif_close(writer);
    return status;
}

static int avif_write(PictureWriter *writer, const Caption *caption, AVPacket *packet)
{
    const AVFrame *frame = caption->frame;
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    if (!writer->state && !(writer->state = new_encoder(writer)))
        return OUT_OF_MEMORY();
    avifImage *image =
        avifImageCreate(frame->width, frame->height, layout->comp[0].depth, sampling_of(layout));
    if (!image)
        return OUT_OF_MEMORY();
    lend_planes(image, frame);
    int status = add_caption(image, caption) ? STATUS_OK : OUT_OF_MEMORY();
    if (status == STATUS_OK)
        status = check_write(writer, avifEncoderAddImage(writer->state, image,
                                                         writer->duration * writer->time_base.num,
                                                         writer->joins_frames
                                                             ? AVIF_ADD_IMAGE_FLAG_NONE
                                                             : AVIF_ADD_IMAGE_FLAG_SINGLE));
    avifImageDestroy(image);
    packet->size = 0;
    return status != STATUS_OK || writer->joins_frames ? status : avif_finish(writer, packet);
}
#endif

const PictureFormat avif_format = {
    .name = "AVIF",
    .extensions = "avif",
    .codec = AV_CODEC_ID_AV1,
    .matches = avif_matches,
    .holds = NOTE_BIT(NOTE_EXIF) | NOTE_BIT(NOTE_XMP) | NOTE_BIT(NOTE_DENSITY),
    .pixel_formats = pixel_formats,
#ifdef HAVE_LIBAVIF
    .survey = avif_survey,
    .read = avif_read,
    .write = avif_write,
    .finish = avif_finish,
    .close = avif_close,
#else
    .missing_library = "libavif",
#endif
};
