/* A frame that was sent, in the forms that the model's jobs read. Every task whose window holds the
 * frame shares one SourceFrame, so nothing is converted twice. */
#pragma once

#include <pthread.h>

#include "filters/picture/plan.h"

typedef struct SourceFrame {
    AVBufferRef *plan_buffer;
    const FramePlan *plan;
    AVFrame *frame; /* in the plan's working format */
    Picture picture;

    /* What the packing's `convert` makes, where it has a use for them. */
    AVBufferRef *tensor; /* planes of the model's values, of the plan's size */
    AVFrame *reduced;    /* as 4:2:0 */
    Resident on_device;  /* where the executor converts frames itself */

    pthread_mutex_t lock;
    bool is_converted;
} SourceFrame;

/* The buffer's data is a SourceFrame. */
int source_create(AVBufferRef **buffer, AVBufferRef *plan, const AVFrame *frame,
                  VinferError *error);

/* Converts it, unless another job has. Safe from any thread. */
int source_convert(SourceFrame *source, VinferError *error);

/* Gives it a `tensor` to fill, or NULL if memory ran out. */
float *source_take_tensor(SourceFrame *source);
