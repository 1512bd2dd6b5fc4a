/* Some demuxers and decoders take a file that stops short for a shorter file. */
#pragma once

#include "media/input.h"

/* For an input that was read to its end. */
int is_cut_short(const Input *input);

/* For each packet of the input. */
int is_partial_picture(const Input *input, const AVPacket *packet);
