/* Rewrites a graph into a cheaper one with the same result.
 *
 * A rule looks at one node and its inputs, and may build a replacement. The rules in this folder
 * save work on any hardware, and always apply. An executor can add rules of its own. */
#pragma once

#include "model/graph/builder.h"

/* Rules only add nodes, so `is_only_reader` bears on speed, and never on the result. */
typedef struct Rewrite {
    Builder *builder;
    Node node, from;     /* the node to replace, and its first input */
    bool is_only_reader; /* of all its inputs */
} Rewrite;

/* A rule gives the replacement, a status, or RULE_UNUSED. */
typedef int (*Rule)(const Rewrite *rewrite);
#define RULE_UNUSED INT32_MAX

/* Replaces each output's node. `own_rules` is NULL, or a list that NULL ends. */
int simplify(Builder *builder, GraphOutput *outputs, int output_count, const Rule *own_rules);

/* For each node, how often it is an output or is read by a node that leads to one. */
int count_uses(Builder *builder, const GraphOutput *outputs, int output_count, int **result);

/* ---- The rules ---- */

int fold_affine_into_earlier_conv(const Rewrite *rewrite);
int fold_affine_into_later_conv(const Rewrite *rewrite);
int fold_select_into_earlier_conv(const Rewrite *rewrite);
int fold_select_into_later_conv(const Rewrite *rewrite);
int fold_pointwise_conv(const Rewrite *rewrite);
int fold_padding(const Rewrite *rewrite);
int merge_activations(const Rewrite *rewrite);

int merge_selects(const Rewrite *rewrite);
int merge_shuffles(const Rewrite *rewrite);
int hoist_select(const Rewrite *rewrite);
int hoist_over_broadcast(const Rewrite *rewrite);

/* Builds the activation of `node` on `input`, whose channel c stands for sources[c].channel. */
int move_activation(Builder *builder, const Node *node, int input, const ChannelSource *sources);
