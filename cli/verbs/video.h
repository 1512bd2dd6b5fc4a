/* What the verbs that write filtered video have in common. */
#pragma once

#include <libavformat/avformat.h>

#include "job.h"

/* Around the adding of a verb's own filters. Interlaced video is deinterlaced before them, the
 * encoder is set to keep their gain, and a GIF gets a palette for each frame after them. */
int video_job_begin(Job *job);
int video_job_end(Job *job);

/* The output's format, by -f or by its name; NULL if neither tells. */
const AVOutputFormat *video_job_container(const Job *job);

enum { MAX_FILTER_OPTIONS = 32 };

/* The values of --option. Zeroed, it is empty. */
typedef struct FilterOptions {
    const char *items[MAX_FILTER_OPTIONS]; /* KEY=VALUE */
    int count;
} FilterOptions;

/* A VerbOption.take, whose `opaque` is the FilterOptions. */
int filter_options_take(void *opaque, const char *value);

/* Sets them on the chain's last entry: all, or only those among `keys`, joined by commas. */
int filter_options_set(const FilterOptions *options, const char *keys, Chain *chain);
