#pragma once

/* One input of a batch. A task is one frame's work: no job (no boxes), one, or many (crops, tiles).
 */
typedef struct Job {
    void *task;
    int index; /* among the task's jobs */
} Job;
