/* Downloads a model into memory, and tells the program how far that has come. libcurl is opened on
 * first need, so that a machine without it loses nothing else. Safe from any thread. */
#pragma once

#include <stdbool.h>

#include <vinfer/vinfer.h>

/* Fills `content`, which has room for model->size bytes. A failure gives the cause alone. */
int download(VinferBinary *content, const VinferNamedModel *model, VinferError *error);

/* Calls the program's VinferDownloadCallback. False if that wants the download stopped. */
bool download_goes_on(const VinferNamedModel *model, int64_t received);
