/* HEIF, as phones and cameras write it, through libheif. The library joins the tiles, crops the
 * padding and turns the picture upright. */
#include <libavutil/imgutils.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/mem.h>
#include <string.h>

#include "base/message.h"
#include "pictures/alpha.h"
#include "pictures/exif.h"

static int heif_matches(Bytes file)
{
    return has_brand(file, "heic,heix,heim,heis,hevc,hevx,mif1,mif2,msf1");
}

static const enum AVPixelFormat pixel_formats[] = {
    AV_PIX_FMT_RGB24, AV_PIX_FMT_RGBA, AV_PIX_FMT_RGB48LE, AV_PIX_FMT_RGBA64LE, AV_PIX_FMT_NONE};

#ifdef HAVE_LIBHEIF
#include <libheif/heif.h>
#include <pthread.h>

enum { MAX_PICTURES = 1024, MAX_PARTS = 32, WRITTEN_DEPTH = 10 };

typedef struct heif_context Context;
typedef struct heif_image_handle Handle;
typedef struct heif_image Image;
typedef struct heif_error Error;

static void start_library(void)
{
    heif_init(NULL);
}

static Context *new_context(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    return heif_context_alloc();
}

/* In the order of `pixel_formats`. */
static enum heif_chroma chroma_of(int is_deep, int has_alpha)
{
    if (is_deep)
        return has_alpha ? heif_chroma_interleaved_RRGGBBAA_LE : heif_chroma_interleaved_RRGGBB_LE;
    return has_alpha ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB;
}

static void heif_survey(Bytes file, PictureFacts *facts)
{
    Context *context = new_context();
    Handle *handle = NULL;
    facts->has_track = find_box(file, "moov").size != 0;
    if (context &&
        !heif_context_read_from_memory_without_copy(context, file.data, file.size, NULL).code &&
        !heif_context_get_primary_image_handle(context, &handle).code) {
        facts->width = heif_image_handle_get_width(handle);
        facts->height = heif_image_handle_get_height(handle);
        facts->pages = heif_context_get_number_of_top_level_images(context);
        heif_image_handle_release(handle);
    }
    heif_context_free(context);
}

/* ---- Reading ---- */

static int check_read(const PictureReader *reader, Error error)
{
    if (!error.code)
        return STATUS_OK;
    return FAIL("cannot read %s: libheif %s says: %.*s", reader->name, heif_get_version(),
                (int)strcspn(error.message, "\n"), error.message);
}

static int read_block(const Handle *handle, heif_item_id id, AVDictionary **notes)
{
    const char *type = heif_image_handle_get_metadata_type(handle, id);
    const char *content = heif_image_handle_get_metadata_content_type(handle, id);
    const size_t size = heif_image_handle_get_metadata_size(handle, id);
    uint8_t *data = av_malloc(size);
    int status = data ? STATUS_OK : OUT_OF_MEMORY();
    if (data && size && !heif_image_handle_get_metadata(handle, id, data).code) {
        if (!strcmp(type, "Exif"))
            status = exif_to_notes(notes, (Bytes){data, size});
        else if (content && !strcmp(content, "application/rdf+xml"))
            status = note_set(notes, NOTE_XMP, (Bytes){data, size});
        else if (!strcmp(type, "iptc"))
            status = note_set(notes, NOTE_IPTC, (Bytes){data, size});
    }
    av_free(data);
    return status;
}

static int read_notes(const Handle *handle, Bytes file, AVDictionary **notes)
{
    heif_item_id ids[MAX_PARTS];
    const int count =
        heif_image_handle_get_list_of_metadata_block_IDs(handle, NULL, ids, MAX_PARTS);
    for (int i = 0; i < count; i++)
        TRY(read_block(handle, ids[i], notes));

    const Bytes index = find_box(file, "meta");
    const int has_gain_map = bytes_contain(index, "hdrgainmap") || bytes_contain(index, "tmap");
    const int layers = heif_image_handle_get_number_of_auxiliary_images(
        handle, LIBHEIF_AUX_IMAGE_FILTER_OMIT_ALPHA | LIBHEIF_AUX_IMAGE_FILTER_OMIT_DEPTH);
    if (has_gain_map)
        TRY(note_mark(notes, NOTE_GAIN_MAP));
    if (heif_image_handle_has_depth_image(handle))
        TRY(note_mark(notes, NOTE_DEPTH_MAP));
    return layers > has_gain_map ? note_mark(notes, NOTE_OTHER_LAYERS) : STATUS_OK;
}

static int read_colours(const Handle *handle, AVFrame *frame)
{
    struct heif_color_profile_nclx *tags = NULL;
    if (!heif_image_handle_get_nclx_color_profile(handle, &tags).code && tags) {
        frame_set_colour_codes(frame, (int)tags->color_primaries,
                               (int)tags->transfer_characteristics);
        heif_nclx_color_profile_free(tags);
    }
    const size_t size = heif_image_handle_get_raw_color_profile_size(handle);
    uint8_t *profile = av_malloc(size);
    int status = profile ? STATUS_OK : OUT_OF_MEMORY();
    if (profile && size && !heif_image_handle_get_raw_color_profile(handle, profile).code)
        status = frame_set_profile(frame, (Bytes){profile, size});
    av_free(profile);
    return status;
}

static int is_monochrome(av_unused const Handle *handle)
{
#if LIBHEIF_NUMERIC_VERSION >= 0x01110000
    enum heif_colorspace space;
    enum heif_chroma chroma;
    return !heif_image_handle_get_preferred_decoding_colorspace(handle, &space, &chroma).code &&
           space == heif_colorspace_monochrome;
#else
    return 0;
#endif
}

static int copy_pixels(PictureReader *reader, const Image *image, int has_alpha, int is_gray)
{
    static const enum AVPixelFormat grays[] = {AV_PIX_FMT_GRAY8, AV_PIX_FMT_YA8,
                                               AV_PIX_FMT_GRAY16LE, AV_PIX_FMT_YA16LE};
    AVFrame *frame = reader->frame;
    const int depth = heif_image_get_bits_per_pixel_range(image, heif_channel_interleaved);
    const int is_deep = depth > 8, channels = 3 + has_alpha;
    int stride;
    const uint8_t *pixels = heif_image_get_plane_readonly(image, heif_channel_interleaved, &stride);
    if (!pixels || depth > 16)
        return FAIL("cannot read %s: libheif gives no RGB picture of it", reader->name);
    TRY(picture_allocate(reader, heif_image_get_width(image, heif_channel_interleaved),
                         heif_image_get_height(image, heif_channel_interleaved),
                         (is_gray ? grays : pixel_formats)[2 * is_deep + has_alpha]));
    if (!is_deep && !is_gray) {
        av_image_copy_plane(frame->data[0], frame->linesize[0], pixels, stride,
                            frame->width * channels, frame->height);
        return STATUS_OK;
    }
    /* Gray is blue alone. Deep samples are stretched to 16 bits by repeating their top bits. */
    for (ptrdiff_t y = 0; y < frame->height; y++) {
        const uint8_t *from = pixels + y * stride;
        uint8_t *to = frame->data[0] + y * frame->linesize[0];
        for (ptrdiff_t pixel = 0; pixel < (ptrdiff_t)frame->width * channels; pixel += channels) {
            for (int i = is_gray ? 2 : 0; i < channels; i++, to += 1 + is_deep) {
                const unsigned value = is_deep ? AV_RL16(from + 2 * (pixel + i)) : from[pixel + i];
                if (is_deep)
                    AV_WL16(to, value << (16 - depth) | value >> (2 * depth - 16));
                else
                    *to = (uint8_t)value;
            }
        }
    }
    return STATUS_OK;
}

static int read_picture(PictureReader *reader, const Handle *handle, Bytes file)
{
    const int has_alpha = heif_image_handle_has_alpha_channel(handle) != 0;
    const int is_deep = heif_image_handle_get_luma_bits_per_pixel(handle) > 8;
    Image *image;
    TRY(check_picture_size(reader->name, heif_image_handle_get_width(handle),
                           heif_image_handle_get_height(handle)));
    TRY(check_read(reader, heif_decode_image(handle, &image, heif_colorspace_RGB,
                                             chroma_of(is_deep, has_alpha), NULL)));
    const int status = copy_pixels(reader, image, has_alpha, is_monochrome(handle));
    heif_image_release(image);
    TRY(status);
    if (heif_image_handle_is_premultiplied_alpha(handle))
        TRY(unpremultiply(reader->frame));
    TRY(read_colours(handle, reader->frame));
    return read_notes(handle, file, &reader->frame->metadata);
}

static int read_pictures(PictureReader *reader, Context *context, Bytes file)
{
    heif_item_id ids[MAX_PICTURES + 1];
    heif_context_set_max_decoding_threads(context, reader->threads);
    TRY(check_read(
        reader, heif_context_read_from_memory_without_copy(context, file.data, file.size, NULL)));
    TRY(check_read(reader, heif_context_get_primary_image_ID(context, ids)));
    const int count = heif_context_get_list_of_top_level_image_IDs(context, ids + 1, MAX_PICTURES);
    for (int i = 0, taken = 0, enough = 0; i <= count && taken < reader->page_limit && !enough;
         i++) {
        Handle *handle;
        if (i && ids[i] == ids[0]) /* the primary picture went first */
            continue;
        TRY(check_read(reader, heif_context_get_image_handle(context, ids[i], &handle)));
        const int status = read_picture(reader, handle, file);
        heif_image_handle_release(handle);
        TRY(status);
        if (count > reader->page_limit)
            TRY(note_mark(&reader->frame->metadata, NOTE_OTHER_PICTURES));
        TRY(reader->take(reader->opaque, reader->frame, 0, &enough));
        taken++;
    }
    return STATUS_OK;
}

static int heif_read(PictureReader *reader, Bytes file)
{
    Context *context = new_context();
    const int status = context ? read_pictures(reader, context, file) : OUT_OF_MEMORY();
    heif_context_free(context);
    return status;
}

/* ---- Writing ---- */

/* What one file's writing holds, so that it can be freed in one place. */
typedef struct Writing {
    const PictureWriter *writer;
    Context *context;
    Image *image;
    Handle *handle;
    struct heif_encoder *encoder;
    struct heif_encoding_options *options;
    struct heif_color_profile_nclx *colours;
    AVPacket *packet;
    int status; /* of filling the packet */
} Writing;

static int check_write(const Writing *writing, Error error)
{
    return error.code
               ? FAIL("cannot write %s: libheif says: %s", writing->writer->name, error.message)
               : STATUS_OK;
}

static int make_image(Writing *writing, const Caption *caption)
{
    const AVFrame *frame = caption->frame;
    const AVPixFmtDescriptor *layout = av_pix_fmt_desc_get(frame->format);
    const int is_deep = layout->comp[0].depth > 8, samples = frame->width * layout->nb_components;
    TRY(check_write(writing, heif_image_create(frame->width, frame->height, heif_colorspace_RGB,
                                               chroma_of(is_deep, layout->nb_components == 4),
                                               &writing->image)));
    TRY(check_write(writing,
                    heif_image_add_plane(writing->image, heif_channel_interleaved, frame->width,
                                         frame->height, is_deep ? WRITTEN_DEPTH : 8)));
    int stride;
    uint8_t *pixels = heif_image_get_plane(writing->image, heif_channel_interleaved, &stride);
    av_image_copy_plane(pixels, stride, frame->data[0], frame->linesize[0], samples << is_deep,
                        frame->height);
    for (ptrdiff_t y = 0; is_deep && y < frame->height; y++)
        for (uint8_t *at = pixels + y * stride; at < pixels + y * stride + 2 * (ptrdiff_t)samples;
             at += 2)
            AV_WL16(at, (AV_RL16(at) * ((1 << WRITTEN_DEPTH) - 1) + UINT16_MAX / 2) / UINT16_MAX);
    if (!caption->profile.size)
        return STATUS_OK;
    return check_write(writing, heif_image_set_raw_color_profile(writing->image, "prof",
                                                                 caption->profile.data,
                                                                 caption->profile.size));
}

static int set_options(Writing *writing, const Caption *caption)
{
    enum { USUAL_CRF = 18 };
    const AVFrame *frame = caption->frame;
    if (heif_context_get_encoder_for_format(writing->context, heif_compression_HEVC,
                                            &writing->encoder)
            .code)
        return FAIL(
            "cannot write %s: this libheif has no HEVC encoder; install its x265 plug-in, or "
            "write another format, such as .jpg or .avif",
            writing->writer->name);
    /* libheif's x265 takes half of what its quality lacks to 100 as its -crf. */
    const int crf = writing->writer->crf < 0 ? USUAL_CRF : writing->writer->crf;
    heif_encoder_set_lossy_quality(writing->encoder, FFMAX(100 - 2 * crf, 0));
    heif_encoder_set_parameter_string(writing->encoder, "preset", "superfast");

    if (!(writing->options = heif_encoding_options_alloc()) ||
        !(writing->colours = heif_nclx_color_profile_alloc()))
        return OUT_OF_MEMORY();
    writing->options->image_orientation = caption->orientation;
    if (frame->color_primaries == AVCOL_PRI_UNSPECIFIED &&
        frame->color_trc == AVCOL_TRC_UNSPECIFIED)
        return STATUS_OK;
    heif_nclx_color_profile_set_color_primaries(writing->colours, frame->color_primaries);
    heif_nclx_color_profile_set_transfer_characteristics(writing->colours, frame->color_trc);
    writing->options->output_nclx_profile = writing->colours;
    writing->options->macOS_compatibility_workaround_no_nclx_profile = 0;
    return check_write(writing,
                       heif_image_set_nclx_color_profile(writing->image, writing->colours));
}

static Error take_file(av_unused Context *context, const void *data, size_t size, void *opaque)
{
    Writing *writing = opaque;
    writing->status = packet_replace(writing->packet, &(Bytes){data, size}, 1);
    return (Error){heif_error_Ok, heif_suberror_Unspecified, ""};
}

static int write_file(Writing *writing, const Caption *caption)
{
    const Bytes exif = bytes_of(caption->notes[NOTE_EXIF]),
                xmp = bytes_of(caption->notes[NOTE_XMP]);
    const Bytes iptc = bytes_of(caption->notes[NOTE_IPTC]);
    Context *context = writing->context;
    TRY(make_image(writing, caption));
    TRY(set_options(writing, caption));
    TRY(check_write(writing, heif_context_encode_image(context, writing->image, writing->encoder,
                                                       writing->options, &writing->handle)));
    if (exif.size)
        TRY(check_write(writing, heif_context_add_exif_metadata(context, writing->handle, exif.data,
                                                                (int)exif.size)));
    if (xmp.size)
        TRY(check_write(writing, heif_context_add_XMP_metadata(context, writing->handle, xmp.data,
                                                               (int)xmp.size)));
    if (iptc.size)
        TRY(check_write(writing,
                        heif_context_add_generic_metadata(context, writing->handle, iptc.data,
                                                          (int)iptc.size, "iptc", NULL)));
    TRY(check_write(writing,
                    heif_context_write(context, &(struct heif_writer){1, take_file}, writing)));
    return writing->status;
}

static int heif_write(PictureWriter *writer, const Caption *caption, AVPacket *packet)
{
    /* x265 has tables for the whole process, and keeps every core busy by itself. */
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    Writing writing = {.writer = writer, .context = new_context(), .packet = packet};
    pthread_mutex_lock(&one_at_a_time);
    const int status = writing.context ? write_file(&writing, caption) : OUT_OF_MEMORY();
    if (writing.colours)
        heif_nclx_color_profile_free(writing.colours);
    heif_encoding_options_free(writing.options);
    heif_encoder_release(writing.encoder);
    pthread_mutex_unlock(&one_at_a_time);
    heif_image_handle_release(writing.handle);
    heif_image_release(writing.image);
    heif_context_free(writing.context);
    return status;
}
#endif

const PictureFormat heif_format = {
    .name = "HEIF",
    .extensions = "heic,heif,hif",
    .codec = AV_CODEC_ID_HEVC,
    .matches = heif_matches,
    .holds =
        NOTE_BIT(NOTE_EXIF) | NOTE_BIT(NOTE_XMP) | NOTE_BIT(NOTE_IPTC) | NOTE_BIT(NOTE_DENSITY),
    .pixel_formats = pixel_formats,
#ifdef HAVE_LIBHEIF
    .survey = heif_survey,
    .read = heif_read,
    .write = heif_write,
#else
    .missing_library = "libheif",
#endif
};
