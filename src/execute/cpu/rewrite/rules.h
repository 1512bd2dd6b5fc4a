/* The parts of rewrite.c: operators that the CPU builds from others, and its own rules. Each
 * expand_ call builds `node` on `input`, and gives a node or a status as in model/graph/builder.h.
 */
#pragma once

#include "model/graph/simplify.h"

int expand_strided_conv(Builder *builder, int input, Conv conv, int outputs);
int expand_dilated_conv(Builder *builder, int input,
                        const Node *node); /* one group, and one dilation for both axes */
int expand_transposed_conv(Builder *builder, int input, const Node *node);
int expand_max_pool(Builder *builder, int input, const Node *node);

/* Whether it goes up or down by one whole factor on both axes, as expand_resize needs. */
bool resize_is_whole(const Resize *resize, int largest_factor);
int expand_resize(Builder *builder, int input, const Node *node);

int sink_shuffle(const Rewrite *rewrite);
int sink_crop(const Rewrite *rewrite);
