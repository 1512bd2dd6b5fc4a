/* A graph, cut into stages that run one after another.
 *
 * Most networks are one stage, and no whole picture of theirs ever exists. But an operator such as
 * global pooling or a warp must see all of its input. That input is then the result of a stage of
 * its own, and is stored, as is any picture that several stages need. Each stage makes one picture,
 * and streams its rows through the cache. */
#pragma once

#include "execute/cpu/plan/plan.h"

typedef struct Stages {
    Graph *graph;
    Storage *storage; /* by node */
    StagePlan *plans;
    int count;
    size_t
        frame_bytes; /* for a job's stored pictures; each gives way once its last reader has run */
} Stages;

/* Plans each stage's steps and strips, but packs no weights. Takes the graph, which has been
 * rewritten for the CPU. stages_free releases what it made, after a failure too. */
int stages_plan(Stages *stages, Graph *graph, const Kernels *kernels, VinferError *error);
void stages_free(Stages *stages);

/* Estimated vector instructions for one picture, each as wide as a bundle. */
double stages_cost(const Stages *stages);
