/* Rules that move shuffles and crops towards the output, where the engine does them while writing.
 */
#include "execute/cpu/rewrite/rules.h"

/* If a pointwise node reads only nodes that are like its first input, gives what those read. */
static bool find_like_inputs(const Rewrite *rewrite, int *inputs)
{
    const Node *node = &rewrite->node, *first = &rewrite->from;
    if (node->op != OP_ACTIVATION && node->op != OP_BINARY && node->op != OP_SELECT)
        return false;
    for (int i = 0; i < node->input_count; i++) {
        const Node *from = &rewrite->builder->nodes[node->inputs[i]];
        if (from->op != first->op ||
            (from->op == OP_PAD ? !padding_equals(from->padding, first->padding)
                                : from->block != first->block))
            return false;
        inputs[i] = from->inputs[0];
    }
    return true;
}

int sink_shuffle(const Rewrite *rewrite)
{
    Builder *builder = rewrite->builder;
    const Node *node = &rewrite->node;
    int inputs[MAX_SELECT_INPUTS] = {0};
    if (rewrite->from.op != OP_DEPTH_TO_SPACE || !find_like_inputs(rewrite, inputs))
        return RULE_UNUSED;
    const int block = rewrite->from.block, phases = block * block;
    const int channels = node->channels * phases;
    if (channels > MAX_GRAPH_CHANNELS)
        return RULE_UNUSED;
    if (node->op == OP_BINARY)
        return build_depth_to_space(builder, rebuild_node(builder, node, inputs), block);

    ChannelSource *sources;
    ARENA_NEW(builder->arena, sources, channels);
    for (int c = 0; c < channels; c++) {
        sources[c].channel = c / phases;
        if (node->op == OP_SELECT) {
            const ChannelSource source = node->sources[c / phases];
            sources[c] =
                (ChannelSource){inputs[source.input], source.channel * phases + c % phases};
        }
    }
    const int moved = node->op == OP_SELECT ? build_select(builder, sources, channels)
                                            : move_activation(builder, node, inputs[0], sources);
    return build_depth_to_space(builder, moved, block);
}

int sink_crop(const Rewrite *rewrite)
{
    const Node *crop = &rewrite->from;
    int inputs[MAX_SELECT_INPUTS] = {0};
    if (crop->op != OP_PAD || padding_adds(crop->padding) || !rewrite->is_only_reader ||
        !find_like_inputs(rewrite, inputs))
        return RULE_UNUSED;
    return build_pad(rewrite->builder, rebuild_node(rewrite->builder, &rewrite->node, inputs),
                     crop->padding);
}
