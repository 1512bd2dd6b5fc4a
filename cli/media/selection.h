/* Which of the input's streams go to the output, by -map, -an, -sn and -dn. */
#pragma once

#include "media/input.h"

typedef struct Selection {
    AVStream **streams; /* in the output's order; free with av_free */
    int count;
    AVStream *video;  /* the one that is filtered */
    int leaves_still; /* of a motion photo */
} Selection;

/* Replaces what `selection` holds; it starts zeroed. */
int select_streams(Selection *selection, const Input *input, OutputConfig *config);

int is_cover_art(const AVStream *stream);
