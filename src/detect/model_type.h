/* The values of model_type, and finding the way in which a model is to be read.
 *
 * Metadata and shapes narrow the decoders down. Each that is left then reads the model's outputs
 * for a blank picture, and is dropped if the result makes no sense. model_type=auto takes the one
 * that fits best, and fails if two types fit equally well. */
#pragma once

#include "detect/decoder.h"

enum { MODEL_TYPE_AUTO = -1, MODEL_TYPE_COUNT = 13 };

/* By value, then auto. */
extern const VinferNamedValue model_type_names[];

bool model_type_needs_anchors(int type);

/* Runs the model on a blank picture in this style, and points head->outputs at the results. */
typedef struct BlankTrial {
    int (*run)(void *opaque, const InputStyle *style, Head *head, VinferError *error);
    void *opaque;
} BlankTrial;

typedef struct Reading {
    int type;
    const BoxDecoder *decoder;
    int class_count;   /* 0 if the outputs do not tell */
    bool is_named;     /* by the user, who is believed where the values are only odd */
    bool showed_boxes; /* in the trial, which so proved their scale */
} Reading;

/* `head` has the outputs' shapes. An error lists the candidates, or shows the shapes that a named
 * type expects beside those that the model gives. */
int model_type_settle(Reading *reading, int type, const Head *head, const BlankTrial *trial,
                      VinferError *error);

/* Adds a picture's boxes that score `threshold` or more, in pixels of the input. Fails if they show
 * that the reading is wrong after all. `found` is for reading_trace. */
int reading_decode(const Reading *reading, const Head *head, float threshold, Candidates *found,
                   BoxList *boxes, VinferError *error);

/* Gives one of those boxes its key points, outlines or corners. */
int reading_trace(const Reading *reading, const Head *head, const Candidates *found, Box *box,
                  ShapeList *shapes, VinferError *error);
