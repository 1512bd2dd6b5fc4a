/* VapourSynth's frames as the library's images, and results as frames. */
#pragma once

#include <stdbool.h>

#include <VapourSynth4.h>

#include <vinfer/binding.h>

typedef struct Host {
    const VSAPI *api;
    VSCore *core;
} Host;

/* Sets the image's format to the nearest that the library has. */
int choose_format(VinferImage *image, const VSVideoFormat *format, bool has_alpha,
                  VinferError *error);

/* A result's format, with the samples of the clip that it was made from. */
int format_of_result(Host host, VSVideoFormat *format, const char *result,
                     const VSVideoFormat *source, VinferError *error);

/* Takes the reference to the frame, even if it fails. The frame's planes are lent where the
 * library can read them as they are. */
int image_of(Host host, VinferImage *image, const VSFrame *frame, VinferError *error);

/* With the properties of `source`, but for those that the result changes. */
int frame_of(Host host, VSFrame **frame, const VinferImage *result, const VSFrame *source,
             VinferError *error);
