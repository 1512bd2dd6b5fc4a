/* The inputs that some detectors have beside the picture. Each is filled as if the frame had the
 * size of the picture input, so that boxes come out in its pixels, as other detectors' do. */
#pragma once

#include "signature/signature.h"

/* Fails for an input that is none of those. */
int side_inputs_check(const Signature *signature, VinferError *error);

/* Whether one of them is the size that the model scales its boxes to. */
bool side_inputs_have_size(const Signature *signature);

/* network_inputs for `count` pictures of this size, with the side inputs filled in. */
int side_inputs_prepare(const Signature *signature, NetworkContext *context, int count, int width,
                        int height, VinferTensor **inputs, VinferError *error);
