/* Shows how far the download of a model has come, and lets a signal stop it. */
#pragma once

#include <vinfer/vinfer.h>

/* A VinferDownloadCallback. It draws a bar where standard error is a terminal. */
int show_download(void *opaque, const VinferNamedModel *model, int64_t received);
