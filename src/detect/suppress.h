/* Non-maximum suppression, for models that find each object many times over. */
#pragma once

#include "detect/box.h"

/* Drops each box that overlaps a better one of its class by more than `iou`, and leaves the rest
 * best first. Rotated boxes are compared as they are turned. */
int suppress_overlaps(BoxList *list, float iou, VinferError *error);
