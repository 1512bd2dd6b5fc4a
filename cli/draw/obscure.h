/* Hides part of a picture beyond recovery.
 *
 * A blur by convolution can be undone, and a fine mosaic can be matched against guesses. Here the
 * area is reduced to at most three by three coarsely rounded averages, and repainted from those
 * alone, so no more than they hold is left of it, whatever its size. */
#pragma once

#include "draw/canvas.h"

/* `area` lies in the frame. Every sample that it touches is replaced, alpha included. */
int obscure(const DrawSurface *canvas, Area area);
