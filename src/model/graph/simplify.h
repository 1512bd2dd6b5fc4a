/* Rewrites a graph into a cheaper one with the same result. */
#pragma once

#include "model/graph/builder.h"

/* Gives the node that replaces `output`, or a status. */
int simplify(Builder *builder, int output);

/* For each node up to `output`, how often the nodes that lead to `output` read it. */
int count_uses(Builder *builder, int output, int **result);

/* ---- Rules ---- */

/* Rules only add nodes, so `is_only_reader` bears on speed, and never on the result. */
typedef struct Rewrite {
    Builder *builder;
    Node node, from;     /* the node to replace, and its first input */
    bool is_only_reader; /* of all its inputs */
} Rewrite;

/* A rule gives the replacement, a status, or this. */
#define RULE_UNUSED INT32_MAX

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
int sink_shuffle(const Rewrite *rewrite);
int sink_crop(const Rewrite *rewrite);

/* The same node on other inputs. */
int rebuild_node(Builder *builder, const Node *node, const int *inputs);
