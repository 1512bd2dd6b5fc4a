/* --compare VIDEO: a second file, with the plain picture on the left and the verb's on the right.
 *
 * The source's frames are kept from just before the verb's filters until their results reach the
 * encoder's thread. Each result is then shown beside the source frame of its time, which Lanczos
 * has brought to the same size. The job's own output does not change. */
#pragma once

#include <libavutil/fifo.h>
#include <pthread.h>

#include "media/encoder.h"
#include "media/muxer.h"
#include "media/picture_plan.h"
#include "pipeline/job.h"

/* Zero it, and set the first two. With no name, the calls below do nothing. */
typedef struct SideBySide {
    const char *name;
    int keeps_shape; /* the result has bars round it, so the source gets them too */

    Job *job;
    pthread_mutex_t lock; /* for the next two */
    AVFifo *sources;      /* of AVFrame *, oldest first */
    AVRational rate;      /* of the results */

    AVFrame *plain; /* the source frame that is being shown */
    Conformer sides[2];
    PicturePlan plan;
    OutputConfig config;
    Muxer muxer;
    Encoder encoder;
} SideBySide;

/* Round the adding of the verb's filters and observers. side_by_side_free must follow the job. */
int side_by_side_begin(SideBySide *self, Job *job);
int side_by_side_end(SideBySide *self);
void side_by_side_free(SideBySide *self);

/* The option, for the list of a verb that has no other kind of comparison. */
#define COMPARE_OPTION(self)                                                     \
    {                                                                            \
        "compare", "VIDEO", "Also write the source and the result side by side", \
            .value = &(self)->name                                               \
    }
