/* Draws an object's shapes: a tinted mask with its outline, key points, or a rotated box. */
#pragma once

#include <vinfer/vinfer.h>

#include "draw/canvas.h"

int draw_shapes(const DrawSurface *canvas, const VinferShapes *shapes, int line_width, Paint paint);
