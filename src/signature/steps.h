/* The steps by which signature.c fills a signature, in their order. Each has a file of its name. */
#pragma once

#include "signature/signature.h"

enum { MAX_PLAIN_CHANNELS = 4 }; /* of one picture: RGB, and alpha or a strength */

/* Gives every input its role, and chooses the picture's output. */
int roles_assign(Signature *signature, VinferError *error);

/* What an input's declaration, or else the first convolution that it reaches, tells. Leaves
 * LAYOUT_UNKNOWN and 0 where neither does. */
void form_declared(const Signature *signature, int input, Layout *layout, int *channels);

/* Finds the picture input's type, layout and size, and how many channels it has in all. */
int form_find(Signature *signature, VinferError *error);

/* Finds the size of each state against the picture's. */
int state_sizes_find(Signature *signature, VinferError *error);

/* Divides the channels into frames. */
int frames_divide(Signature *signature, VinferError *error);

int geometry_find(Geometry *geometry, Runner *runner, const int frame[AXES], VinferError *error);

/* Sets the encodings from the options and the tensors' types alone. */
void range_assume(Signature *signature);

/* Corrects them by what the model makes of a test picture. */
int range_find(Signature *signature, Runner *runner, VinferError *error);

/* network_measure at the declared size, or at `side` where that is open. */
int measure_at(const Signature *signature, NetworkContext *context, int side, Ports *ports,
               Measurement *measurement, VinferError *error);
