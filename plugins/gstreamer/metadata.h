/* What travels with a buffer besides its picture: the metas of others, and detections.
 *
 * Detections are attached as analytics metadata, or as regions of interest where GStreamer is too
 * old for that. A custom meta named VinferObjects has them as JSON too, with the key points and
 * outlines, and in the form that a later element of vinfer's reads. */
#pragma once

#include <gst/video/video.h>

#include <vinfer/binding.h>

/* Once, before the rest. */
void metadata_register(void);

/* Gives the image the detections of an earlier element, which stay the buffer's. */
void metadata_read(VinferImage *image, GstBuffer *buffer);

/* Copies the metas that still hold for a new picture, moved to its size. */
void metadata_carry(GstBuffer *to, GstVideoInfo *to_info, GstBuffer *from, GstVideoInfo *from_info);

/* Attaches a result's detections in place of those that an earlier element gave `source`. Sets
 * *json, which the buffer owns, or to NULL where nothing has looked for objects. */
int metadata_write(GstBuffer *buffer, GstBuffer *source, const VinferImage *result,
                   const char **json, VinferError *error);
