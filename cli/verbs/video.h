/* What the verbs that write filtered video have in common. */
#pragma once

#include <libavformat/avformat.h>

#include "graph/filter_options.h"
#include "pipeline/job.h"

/* Around the adding of a verb's own filters. Interlaced video is deinterlaced before them, the
 * encoder is set to keep their gain, and a GIF gets a palette for each frame after them. */
int video_job_begin(Job *job);
int video_job_end(Job *job);

/* The output's format, by -f or by its name; NULL if neither tells. */
const AVOutputFormat *video_job_container(const Job *job);
