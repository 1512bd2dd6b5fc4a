/* WebP. FFmpeg decodes the stills and encodes everything; libwebp decodes animations, and puts the
 * notes into the encoder's file. */
#include <libavutil/imgutils.h>
#include <libavutil/intreadwrite.h>
#include <string.h>

#include "base/message.h"
#include "pictures/exif.h"

enum { FIRST_CHUNK_AT = 12, FLAGS_AT = 20, IS_ANIMATED = 2 };

static int webp_matches(Bytes file)
{
    return file.size > FLAGS_AT && !memcmp(file.data, "RIFF", 4) &&
           !memcmp(file.data + 8, "WEBPVP8", 7);
}

static int is_animated(Bytes file)
{
    return !memcmp(file.data + FIRST_CHUNK_AT, "VP8X", 4) && file.data[FLAGS_AT] & IS_ANIMATED;
}

#ifdef HAVE_LIBWEBP
#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/mux.h>

enum { MILLISECONDS = 1000 };

/* Browsers show a frame with no delay for a tenth of a second. */
static int shown_delay(int delay)
{
    return delay > 0 ? delay : 100;
}

static WebPDemuxer *open_demuxer(Bytes file)
{
    WebPDemuxState state;
    return WebPDemuxPartial(&(WebPData){file.data, file.size}, &state);
}

static void webp_survey(Bytes file, PictureFacts *facts)
{
    WebPDemuxer *demuxer = open_demuxer(file);
    WebPIterator frame;
    if (!demuxer)
        return;
    facts->width = WebPDemuxGetI(demuxer, WEBP_FF_CANVAS_WIDTH);
    facts->height = WebPDemuxGetI(demuxer, WEBP_FF_CANVAS_HEIGHT);
    facts->plays = (int)WebPDemuxGetI(demuxer, WEBP_FF_LOOP_COUNT);
    for (int more = WebPDemuxGetFrame(demuxer, 1, &frame); more;
         more = WebPDemuxNextFrame(&frame)) {
        enum { LOSSLESS = 2 };
        WebPBitstreamFeatures features;
        if (frame.frame_num == 1 &&
            WebPGetFeatures(frame.fragment.bytes, frame.fragment.size, &features) == VP8_STATUS_OK)
            facts->is_lossless = features.format == LOSSLESS;
        facts->frames += is_animated(file);
        facts->duration += shown_delay(frame.duration) * (int64_t)(AV_TIME_BASE / MILLISECONDS);
    }
    WebPDemuxDelete(demuxer);
}

static Bytes find_chunk(const WebPDemuxer *demuxer, const char *type)
{
    WebPChunkIterator found;
    return WebPDemuxGetChunk(demuxer, type, 1, &found)
               ? (Bytes){found.chunk.bytes, found.chunk.size}
               : (Bytes){0};
}

static int read_chunks(const WebPDemuxer *demuxer, AVDictionary **notes)
{
    TRY(exif_to_notes(notes, find_chunk(demuxer, "EXIF")));
    return note_set(notes, NOTE_XMP, find_chunk(demuxer, "XMP "));
}

static int webp_read_notes(Bytes file, AVDictionary **notes)
{
    WebPDemuxer *demuxer = open_demuxer(file);
    const int status = demuxer ? read_chunks(demuxer, notes) : STATUS_OK;
    WebPDemuxDelete(demuxer);
    return status;
}

static int fail_to_decode(const PictureReader *reader)
{
    return FAIL("cannot read %s: the WebP animation is damaged or truncated", reader->name);
}

static int copy_canvas(PictureReader *reader, const WebPAnimInfo *info, const uint8_t *canvas,
                       int has_alpha)
{
    AVFrame *frame = reader->frame;
    TRY(picture_allocate(reader, info->canvas_width, info->canvas_height,
                         has_alpha ? AV_PIX_FMT_RGBA : AV_PIX_FMT_RGB24));
    const int channels = has_alpha ? 4 : 3;
    for (int y = 0; y < frame->height; y++) {
        uint8_t *row = frame->data[0] + (ptrdiff_t)y * frame->linesize[0];
        for (int x = 0; x < frame->width; x++, row += channels, canvas += 4)
            memcpy(row, canvas, channels);
    }
    return STATUS_OK;
}

/* Without alpha of its own, an animation can still leave part of its canvas empty. */
static int may_be_transparent(const WebPDemuxer *demuxer, const WebPAnimInfo *info)
{
    WebPIterator frame;
    int may = (WebPDemuxGetI(demuxer, WEBP_FF_FORMAT_FLAGS) & ALPHA_FLAG) != 0;
    for (int more = WebPDemuxGetFrame(demuxer, 1, &frame); more; more = WebPDemuxNextFrame(&frame))
        may |= frame.has_alpha || frame.dispose_method == WEBP_MUX_DISPOSE_BACKGROUND ||
               (frame.frame_num == 1 && ((unsigned)frame.width < info->canvas_width ||
                                         (unsigned)frame.height < info->canvas_height));
    return may;
}

static int read_frames(PictureReader *reader, WebPAnimDecoder *decoder)
{
    const WebPDemuxer *demuxer = WebPAnimDecoderGetDemuxer(decoder);
    AVFrame *frame = reader->frame;
    WebPAnimInfo info;
    if (!WebPAnimDecoderGetInfo(decoder, &info))
        return fail_to_decode(reader);
    const int has_alpha = may_be_transparent(demuxer, &info);
    int64_t time = 0;
    for (int count = 0, enough = 0, stated_end = 0;
         !enough && count < reader->frame_limit && WebPAnimDecoderHasMoreFrames(decoder); count++) {
        const int stated_start = stated_end;
        uint8_t *canvas;
        int orientation;
        if (!WebPAnimDecoderGetNext(decoder, &canvas, &stated_end))
            return fail_to_decode(reader);
        TRY(copy_canvas(reader, &info, canvas, has_alpha));
        TRY(read_chunks(demuxer, &frame->metadata));
        TRY(exif_orientation(frame->metadata, &orientation));
        TRY(frame_set_orientation(frame, orientation));
        TRY(frame_set_profile(frame, find_chunk(demuxer, "ICCP")));
        const int delay = shown_delay((int)((unsigned)stated_end - (unsigned)stated_start));
        frame->time_base = (AVRational){1, MILLISECONDS};
        frame->pts = time;
        time += delay;
        TRY(reader->take(reader->opaque, frame, delay, &enough));
    }
    return STATUS_OK;
}

static int webp_read(PictureReader *reader, Bytes file)
{
    WebPAnimDecoder *decoder = WebPAnimDecoderNew(&(WebPData){file.data, file.size}, NULL);
    const int status = decoder ? read_frames(reader, decoder) : fail_to_decode(reader);
    WebPAnimDecoderDelete(decoder);
    return status;
}

/* The encoder has to guess how long the last frame is shown. */
static WebPMuxError end_animation(WebPMux *mux, const PictureWriter *writer)
{
    enum { LONGEST_DELAY = (1 << 24) - 1 };
    WebPMuxAnimParams parameters;
    int count;
    if (WebPMuxGetAnimationParams(mux, &parameters) != WEBP_MUX_OK ||
        WebPMuxNumChunks(mux, WEBP_CHUNK_ANMF, &count) != WEBP_MUX_OK)
        return WEBP_MUX_OK;
    parameters.loop_count = FFMIN(writer->plays, UINT16_MAX);
    WebPMuxError error = WebPMuxSetAnimationParams(mux, &parameters);
    int64_t left = av_rescale_q(writer->length, writer->time_base, (AVRational){1, MILLISECONDS});
    for (int number = 1; error == WEBP_MUX_OK && number <= count; number++) {
        WebPMuxFrameInfo frame = {0};
        error = WebPMuxGetFrame(mux, number, &frame);
        if (error == WEBP_MUX_OK && number == count && left > 0) {
            frame.duration = (int)FFMIN(left, LONGEST_DELAY);
            if ((error = WebPMuxDeleteFrame(mux, number)) == WEBP_MUX_OK)
                error = WebPMuxPushFrame(mux, &frame, 1);
        }
        left -= frame.duration;
        WebPDataClear(&frame.bitstream);
    }
    return error;
}

static int webp_write(PictureWriter *writer, const Caption *caption, AVPacket *packet)
{
    const struct {
        const char *type;
        Bytes content;
    } chunks[] = {
        {"ICCP", caption->profile},
        {"EXIF", bytes_of(caption->notes[NOTE_EXIF])},
        {"XMP ", bytes_of(caption->notes[NOTE_XMP])},
    };
    const Bytes encoded = {packet->data, packet->size};
    if (!webp_matches(encoded) || (!is_animated(encoded) && !chunks[0].content.size &&
                                   !chunks[1].content.size && !chunks[2].content.size))
        return STATUS_OK;
    WebPMux *mux = WebPMuxCreate(&(WebPData){encoded.data, encoded.size}, 0);
    WebPMuxError error = mux ? end_animation(mux, writer) : WEBP_MUX_BAD_DATA;
    for (int i = 0; error == WEBP_MUX_OK && i < COUNT(chunks); i++)
        if (chunks[i].content.size)
            error = WebPMuxSetChunk(mux, chunks[i].type,
                                    &(WebPData){chunks[i].content.data, chunks[i].content.size}, 0);
    WebPData file = {0};
    if (error == WEBP_MUX_OK)
        error = WebPMuxAssemble(mux, &file);
    WebPMuxDelete(mux);
    const int status = error == WEBP_MUX_OK
                           ? packet_replace(packet, &(Bytes){file.bytes, file.size}, 1)
                           : FAIL("cannot write %s: libwebp reports error %d", writer->name, error);
    WebPDataClear(&file);
    return status;
}
#endif

const PictureFormat webp_format = {
    .name = "WebP",
    .extensions = "webp",
    .codec = AV_CODEC_ID_WEBP,
    .matches = webp_matches,
    .needs_library = is_animated,
#ifdef HAVE_LIBWEBP
    .survey = webp_survey,
    .read_notes = webp_read_notes,
    .read = webp_read,
    .holds = NOTE_BIT(NOTE_EXIF) | NOTE_BIT(NOTE_XMP) | NOTE_BIT(NOTE_DENSITY),
    .write = webp_write,
#else
    .missing_library = "libwebp",
#endif
};
