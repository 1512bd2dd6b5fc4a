/* Turns a graph into the one that the CPU runs.
 *
 * The kernels have only convolutions of stride 1, so strides, transposed convolutions, pooling and
 * most resizes become those, with block shuffles around them. A reduction is left along one axis at
 * a time. */
#pragma once

#include "model/graph/graph.h"

/* VINFER_ERROR_UNSUPPORTED if the result would pass a limit of builder.h. */
int rewrite_for_cpu(Graph **result, const Graph *graph, VinferError *error);
