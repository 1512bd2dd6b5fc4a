/* For a job whose whole point is the alpha channel. */
#pragma once

#include "media/encoder.h"

/* Refuses an output whose codec, container or -pix_fmt would lose it. The encoder need not be open.
 */
int check_holds_alpha(const Encoder *encoder);
