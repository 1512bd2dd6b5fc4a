/* Painting on a frame in its own pixel format, so that what is not painted stays as it was. */
#pragma once

#include <libavutil/frame.h>
#include <libavutil/pixdesc.h>

typedef struct DrawSurface {
    AVFrame *frame;
    const AVPixFmtDescriptor *format;
} DrawSurface;

/* A colour as the canvas stores it: a value for each component. */
typedef struct Paint {
    float values[4];
} Paint;

typedef struct Area {
    int x, y, width, height;
} Area;

/* Most formats; not palettes, mosaics, single bits or half floats. */
int canvas_takes(enum AVPixelFormat id);

/* Makes the frame writable. */
int canvas_open(DrawSurface *canvas, AVFrame *frame);

/* `rgb` is 0xRRGGBB. The paint is opaque. */
Paint canvas_paint(const DrawSurface *canvas, uint32_t rgb);

/* These clip to the frame. `mask` has a byte for each pixel of the area, row by row, and 255 is
 * full cover. */
void canvas_fill(const DrawSurface *canvas, Area area, Paint paint);
void canvas_blend(const DrawSurface *canvas, Area area, const uint8_t *mask, Paint paint);

/* ---- One component's samples, as numbers from 0 to canvas_highest ---- */

float canvas_highest(const DrawSurface *canvas, int component);

/* The samples that an area of pixels touches. */
Area canvas_samples(const DrawSurface *canvas, int component, Area pixels);

/* `count` samples of a row, all inside the frame. */
void canvas_read(const DrawSurface *canvas, int component, int x, int y, int count, float *values);
void canvas_write(const DrawSurface *canvas, int component, int x, int y, int count,
                  const float *values);
