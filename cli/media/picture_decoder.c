#include "media/picture_decoder.h"

#include <libavutil/avstring.h>

#include "base/message.h"
#include "media/compat.h"
#include "pictures/exif.h"

/* What is true of a file's frames however they are decoded. */
static int add_common_notes(const PictureDecoder *decoder, AVDictionary **notes)
{
    const Input *input = decoder->input;
    const PictureFacts *facts = &input->plan->facts;
    if (input->picture_name && av_dict_set(notes, FILE_NAME_KEY, input->picture_name, 0) < 0)
        return OUT_OF_MEMORY();
    if (input->plan->input && !facts->frames && (facts->movie_at || facts->has_track))
        TRY(note_mark(notes, NOTE_MOVIE));
    return decoder->removes_previews ? exif_remove_previews(notes) : STATUS_OK;
}

static int take_frame(void *opaque, AVFrame *frame, int64_t duration, int *enough)
{
    PictureDecoder *decoder = opaque;
    if (duration) {
        frame->best_effort_timestamp = av_sat_add64(decoder->animation_end, frame->pts);
        decoder->latest_end = av_sat_add64(frame->best_effort_timestamp, duration);
    }
    if (!duration || decoder->input->plan->is_sequence) {
        frame->time_base = (AVRational){0, 1};
        frame->best_effort_timestamp =
            decoder->pts == AV_NOPTS_VALUE ? decoder->pts : decoder->pts++;
        duration = 0;
    }
    frame_set_duration(frame, duration);
    TRY(add_common_notes(decoder, &frame->metadata));
    decoder->sink_status = decoder->take(decoder->opaque, frame);
    *enough = input_is_stopped(decoder->input);
    return decoder->sink_status;
}

static int decode(PictureDecoder *decoder, const PictureFormat *format, Bytes file, AVFrame *spare)
{
    Input *input = decoder->input;
    const int is_sequence = input->plan->is_sequence;
    PictureReader reader = {
        .name = is_sequence && input->picture_name ? input->picture_name : input->name,
        .threads = decoder->threads,
        .page_limit = input->plan->page_limit,
        .frame_limit = is_sequence ? 1 : INT_MAX,
        .take = take_frame,
        .opaque = decoder,
        .frame = spare,
    };
    /* One bad picture of a sequence is damage, as one bad frame of a video is. */
    const int goes_on = is_sequence && format->read;
    message_soften(goes_on);
    const int status = picture_read(format, &reader, file);
    message_soften(0);
    decoder->animation_end = decoder->latest_end;
    if (status == STATUS_OK || !goes_on || decoder->sink_status != STATUS_OK)
        return status;
    atomic_fetch_add(&input->damage, 1);
    return STATUS_OK;
}

int picture_decoder_send(PictureDecoder *decoder, const AVPacket *packet, AVFrame *spare,
                         int *is_decoded)
{
    const AVFormatContext *input = decoder->input->file;
    const char *demuxer = input->iformat->name;
    const PictureFormat *format = NULL;
    Bytes file = {packet->data, packet->size};
    if (!strcmp(demuxer, "apng")) { /* its notes are among the stream's headers */
        const AVCodecParameters *codec = input->streams[0]->codecpar;
        file = (Bytes){codec->extradata, codec->extradata_size};
        format = &png_format;
    } else if (av_strstart(demuxer, "image2", NULL) || strstr(demuxer, "_pipe")) {
        format = picture_format_of(file);
    }
    *is_decoded = format && !decoder->input->is_for_ffmpeg && picture_needs_library(format, file);
    if (*is_decoded) {
        /* A looped file's pages take more time than its one packet. */
        const int follows_on = decoder->input->plan->facts.pages > 1;
        decoder->pts = follows_on ? FFMAX(packet->pts, decoder->pts) : packet->pts;
        return decode(decoder, format, file, spare);
    }
    if (!format && !decoder->input->picture_name)
        return STATUS_OK;
    const unsigned slot = decoder->packets++ % MAX_WAITING_NOTES;
    AVDictionary **notes = &decoder->waiting[slot].notes;
    av_dict_free(notes);
    decoder->waiting[slot].pts = packet->pts;
    if (format && format->read_notes)
        TRY(format->read_notes(file, notes));
    return add_common_notes(decoder, notes);
}

int picture_decoder_annotate(PictureDecoder *decoder, AVFrame *frame)
{
    if (!decoder->packets)
        return STATUS_OK;
    /* The latest packet with the frame's timestamp; in a stream without any, the latest of all. */
    unsigned slot = (decoder->packets - 1) % MAX_WAITING_NOTES;
    for (unsigned age = FFMIN(decoder->packets, MAX_WAITING_NOTES); age; age--)
        if (decoder->waiting[(decoder->packets - age) % MAX_WAITING_NOTES].pts == frame->pts)
            slot = (decoder->packets - age) % MAX_WAITING_NOTES;
    if (av_dict_copy(&frame->metadata, decoder->waiting[slot].notes, 0) < 0)
        return OUT_OF_MEMORY();
    int orientation;
    TRY(exif_orientation(frame->metadata, &orientation));
    return av_frame_get_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX)
               ? STATUS_OK
               : frame_set_orientation(frame, orientation);
}

void picture_decoder_close(PictureDecoder *decoder)
{
    for (int i = 0; i < MAX_WAITING_NOTES; i++)
        av_dict_free(&decoder->waiting[i].notes);
}
