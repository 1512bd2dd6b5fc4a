/* Gives a file's Settings to FFmpeg's demuxers, codecs and muxers. */
#pragma once

#include <libavutil/avutil.h>

#include "base/nearest.h"

/* An option that is settled once the streams are known, such as -crf 18 or -c:a:1 flac. */
typedef struct Setting {
    char name[48];
    const char *streams; /* the specifier after the name; "" for all */
    const char *value;
    int used;
} Setting;

typedef struct Settings {
    Setting *items; /* in the order given */
    int count;
} Settings;

/* What a specifier such as "a:1" is matched against. */
typedef struct StreamPlace {
    enum AVMediaType type;
    int index, index_in_type;
} StreamPlace;

/* `name` ends at a colon, if it has one. */
int settings_add(Settings *settings, const char *name, const char *streams, const char *value);

/* Whether any codec or format has the option nearest->wanted. Offers it the others. */
int settings_exists(NearestWord *nearest);

int stream_matches(const char *specifier, const StreamPlace *place);

/* The last value given for a stream, or NULL. A NULL `place` stands for the file. */
const char *settings_find(Settings *settings, const char *name, const StreamPlace *place);

/* Whether any of the options, joined by commas, is given for a stream. That does not count as a
 * use. */
int settings_has(const Settings *settings, const char *names, const StreamPlace *place);

/* Sets each option that `object`, a codec or format context, has for use with all of `flags`. */
int settings_apply(Settings *settings, void *object, const StreamPlace *place, int flags);

/* Warns of options that nothing took. */
void settings_report_unused(const Settings *settings);
