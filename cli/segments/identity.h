/* All that decides a job's result, as a JSON object of strings under names fit for a message.
 * Files count by their content. What is at its default is left out, so that a new option does not
 * disown old folders. */
#pragma once

#include "segments/long_job.h"

/* Sets self->identity. The input's fingerprint must have been taken. */
int identity_describe(LongJob *self);

/* Refuses a job other than the manifest's, naming what differs. */
int identity_check(const LongJob *self);
