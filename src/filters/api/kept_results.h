/* Results of a clip that may yet be asked for. When there is no more room, the oldest go. */
#pragma once

#include <libavutil/frame.h>

enum { MAX_KEPT_RESULTS = 1024 };

typedef struct KeptResult {
    int64_t number;
    AVFrame *frame;
} KeptResult;

/* Starts zeroed, but for `room`. */
typedef struct KeptResults {
    int64_t room, bytes;
    KeptResult items[MAX_KEPT_RESULTS];
    int count;
} KeptResults;

/* Takes the frame. */
void kept_results_add(KeptResults *kept, int64_t number, AVFrame *frame);

/* Gives the frame to the caller, or NULL. */
AVFrame *kept_results_take(KeptResults *kept, int64_t number);

void kept_results_free(KeptResults *kept);
