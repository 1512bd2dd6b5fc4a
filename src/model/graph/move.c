/* Rules for nodes that only move samples. Selects go towards a convolution, whose weights can do
 * them. */
#include "model/graph/simplify.h"

int merge_selects(const Rewrite *rewrite)
{
    Builder *builder = rewrite->builder;
    const Node *node = &rewrite->node;
    if (node->op != OP_SELECT)
        return RULE_UNUSED;
    int selects = 0, inputs = 0;
    for (int i = 0; i < node->input_count; i++) {
        const Node *from = &builder->nodes[node->inputs[i]];
        selects += from->op == OP_SELECT;
        inputs += from->op == OP_SELECT ? from->input_count : 1;
    }
    if (!selects || inputs > MAX_SELECT_INPUTS)
        return RULE_UNUSED;

    ChannelSource *sources;
    ARENA_NEW(builder->arena, sources, node->channels);
    for (int c = 0; c < node->channels; c++) {
        sources[c] =
            (ChannelSource){node->inputs[node->sources[c].input], node->sources[c].channel};
        const Node *from = &builder->nodes[sources[c].input];
        if (from->op == OP_SELECT) {
            const ChannelSource earlier = from->sources[sources[c].channel];
            sources[c] = (ChannelSource){from->inputs[earlier.input], earlier.channel};
        }
    }
    return build_select(builder, sources, node->channels);
}

int merge_shuffles(const Rewrite *rewrite)
{
    Builder *builder = rewrite->builder;
    const Node *node = &rewrite->node, *from = &rewrite->from;
    const bool undoes = (node->op == OP_SPACE_TO_DEPTH && from->op == OP_DEPTH_TO_SPACE) ||
                        (node->op == OP_DEPTH_TO_SPACE && from->op == OP_SPACE_TO_DEPTH);
    if (undoes && node->block == from->block)
        return from->inputs[0];
    if (node->op != OP_DEPTH_TO_SPACE || from->op != OP_DEPTH_TO_SPACE ||
        !rewrite->is_only_reader || node->block * from->block > MAX_BLOCK)
        return RULE_UNUSED;

    const int fine = node->block, coarse = from->block, block = fine * coarse;
    const int channels = node->channels * block * block;
    ChannelSource *sources;
    ARENA_NEW(builder->arena, sources, channels);
    for (int c = 0; c < channels; c++) {
        const int y = c / block % block, x = c % block;
        const int middle = (c / (block * block) * fine + y % fine) * fine + x % fine;
        sources[c] =
            (ChannelSource){from->inputs[0], (middle * coarse + y / fine) * coarse + x / fine};
    }
    return build_depth_to_space(builder, build_select(builder, sources, channels), block);
}

int move_activation(Builder *builder, const Node *node, int input, const ChannelSource *sources)
{
    TRY(input);
    const int channels = builder->nodes[input].channels;
    Activation activation = node->activation;
    float **const arrays[] = {&activation.scale, &activation.bias, &activation.slopes};
    for (int i = 0; i < 3; i++) {
        const float *original = *arrays[i];
        if (!original)
            continue;
        ARENA_NEW(builder->arena, *arrays[i], channels);
        for (int c = 0; c < channels; c++)
            (*arrays[i])[c] = original[sources[c].channel];
    }
    return build_activation(builder, input, activation);
}

int hoist_select(const Rewrite *rewrite)
{
    Builder *builder = rewrite->builder;
    const Node *node = &rewrite->node, *from = &rewrite->from;
    if (node->op != OP_SELECT || node->input_count != 1 || !rewrite->is_only_reader ||
        from->op != OP_ACTIVATION || node->channels > from->channels)
        return RULE_UNUSED;
    const Node *before = &builder->nodes[from->inputs[0]];
    if (before->op != OP_CONV || before->conv.groups != 1)
        return RULE_UNUSED;
    return move_activation(builder, from, rebuild_node(builder, node, from->inputs), node->sources);
}

/* Pointwise work on pictures that only repeat is done before they are repeated. */
int hoist_over_broadcast(const Rewrite *rewrite)
{
    Builder *builder = rewrite->builder;
    const Node *node = &rewrite->node;
    if (node->op != OP_ACTIVATION && node->op != OP_BINARY && node->op != OP_SELECT)
        return RULE_UNUSED;
    int inputs[MAX_SELECT_INPUTS] = {0};
    for (int i = 0; i < node->input_count; i++) {
        const Node *from = &builder->nodes[node->inputs[i]];
        if (from->op != OP_BROADCAST)
            return RULE_UNUSED;
        const Node *own = &builder->nodes[inputs[i] = from->inputs[0]],
                   *first = &builder->nodes[inputs[0]];
        if (own->height != first->height || own->width != first->width)
            return RULE_UNUSED;
    }
    return build_broadcast(builder, rebuild_node(builder, node, inputs), node->height, node->width);
}
