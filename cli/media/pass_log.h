/* -pass and -passlogfile: the statistics that one pass of a video encoder leaves for the next.
 *
 * The log has FFmpeg's name and content, so either program can run either pass. x264 and x265 read
 * and write it themselves; libavcodec carries it to and from the other encoders as text. */
#pragma once

#include <libavcodec/avcodec.h>

#include "files/destination.h"
#include "media/config.h"

/* Zeroed, it is closed, and the encode has one pass. */
typedef struct PassLog {
    char *path;
    char *earlier;    /* the text of the pass before, which the codec borrows */
    Destination file; /* open if this pass's text is to be written */
} PassLog;

/* Sets up a codec that is not yet open, if the options ask for a pass. */
int pass_log_open(PassLog *log, AVCodecContext *codec, OutputConfig *config,
                  const StreamPlace *place);

/* After each packet that the codec gives, and at its end. */
void pass_log_note(PassLog *log, const AVCodecContext *codec);

int pass_log_finish(PassLog *log, const AVCodecContext *codec);

/* After the codec has been freed. */
void pass_log_close(PassLog *log);
