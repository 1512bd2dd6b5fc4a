/* Runs a graph with any number of inputs and outputs, of video and sound, and with vinfer's filters
 * anywhere in it. One thread at a time.
 *
 * A frame that is sent goes as far as it can at once. The caller learns what to send by pulling on
 * an output: the request goes back through the pieces to the input that is holding it up. So a
 * branch that passes by a model holds only as many frames as the model has in hand, and nothing
 * ever waits for a frame that it has not asked for. */
#pragma once

#include "graph/stage.h"
#include "graph/wiring.h"

typedef struct Mesh Mesh;

/* Takes what a frame of an output holds; NULL ends that output. Sets *enough to get no more. */
typedef int (*MeshSink)(void *opaque, int output, AVFrame *frame, AVRational rate, int *enough);

/* Checks every filter's options, and reads no model. The chain and the context outlive the mesh.
 * Sets *made, for the caller to free, even if it then fails. */
int mesh_create(Mesh **made, const Chain *chain, const StageContext *context, MeshSink sink,
                void *opaque);

/* Its first wires are the inputs, and the next the outputs. */
const Wiring *mesh_wiring(const Mesh *mesh);

/* Loads the models. */
int mesh_open(Mesh *mesh);

/* Leaves the frame empty. Video that changes its size or format is converted to the first. Sound
 * must not change. */
int mesh_send(Mesh *mesh, int input, AVFrame *frame, AVRational rate);

/* Ends an input. If it had no frame, `like` says what they would have been. */
int mesh_end(Mesh *mesh, int input, const AVFrame *like, AVRational rate);

int mesh_wants(const Mesh *mesh, int input);

/* Takes one step towards the next frame of an output that has not ended. Sets *needed to the input
 * that must have a frame or end first, or to OPEN_END. */
int mesh_pull(Mesh *mesh, int output, int *needed);

/* Passes on the frames that have become ready since the context's `ready` was called. */
int mesh_poll(Mesh *mesh);

/* Describes an output's frames, with no data. Known once it has had a frame, or has ended. */
const AVFrame *mesh_output_like(const Mesh *mesh, int output);

void mesh_free(Mesh **made);
