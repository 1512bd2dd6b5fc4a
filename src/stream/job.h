/* The unit that the scheduler batches. A task is the work for one result, and may have no job (a
 * frame with no boxes to classify), one, or many (crops, tiles). Each job is one item of a batch.
 */
#pragma once

typedef struct BatchItem {
    void *task;
    int index; /* among the task's jobs */
} BatchItem;
