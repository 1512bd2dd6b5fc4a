#include "model/graph/simplify.h"

#include "base/numbers.h"

#define MAX_PASSES 16 /* real models settle in two to four */

static int (*const rules[])(const Rewrite *) = {
    fold_affine_into_earlier_conv,
    fold_affine_into_later_conv,
    fold_pointwise_conv,
    fold_padding,
    merge_activations,
    merge_selects,
    merge_shuffles,
    fold_select_into_earlier_conv,
    fold_select_into_later_conv,
    hoist_select,
    sink_shuffle,
    sink_crop,
};

int count_uses(Builder *builder, int output, int **result)
{
    int *uses;
    ARENA_NEW(builder->arena, uses, output + 1);
    uses[output] = 1;
    for (int n = output; n > 0; n--)
        for (int i = 0; uses[n] && i < builder->nodes[n].input_count; i++)
            uses[builder->nodes[n].inputs[i]]++;
    *result = uses;
    return VINFER_OK;
}

int rebuild_node(Builder *builder, const Node *node, const int *inputs)
{
    ChannelSource *sources;
    switch (node->op) {
    case OP_CONV:
        return build_conv(builder, inputs[0], node->conv, node->channels);
    case OP_ACTIVATION:
        return build_activation(builder, inputs[0], node->activation);
    case OP_BINARY:
        return build_plain_binary(builder, node->binary, inputs[0], inputs[1]);
    case OP_SELECT:
        ARENA_NEW(builder->arena, sources, node->channels);
        for (int c = 0; c < node->channels; c++)
            sources[c] = (ChannelSource){inputs[node->sources[c].input], node->sources[c].channel};
        return build_select(builder, sources, node->channels);
    case OP_PAD:
        return build_pad(builder, inputs[0], node->padding);
    case OP_DEPTH_TO_SPACE:
        return build_depth_to_space(builder, inputs[0], node->block);
    case OP_SPACE_TO_DEPTH:
        return build_space_to_depth(builder, inputs[0], node->block);
    default:
        return 0;
    }
}

static int rewrite_node(Builder *builder, int index, const int *replacements, const int *uses)
{
    int inputs[MAX_SELECT_INPUTS] = {0};
    Rewrite rewrite = {.builder = builder, .node = builder->nodes[index], .is_only_reader = true};
    bool is_moved = false;
    for (int i = 0; i < rewrite.node.input_count; i++) {
        const int input = rewrite.node.inputs[i];
        inputs[i] = replacements[input];
        is_moved |= inputs[i] != input;
        rewrite.is_only_reader &= uses[input] == 1;
    }
    /* A rule that only drops a node leaves its readers reading an older one, whose other readers
     * are not counted until the next pass. */
    for (int i = 0; i < rewrite.node.input_count; i++)
        rewrite.is_only_reader &= inputs[i] >= rewrite.node.inputs[i];
    rewrite.node.inputs = inputs;
    rewrite.from = builder->nodes[inputs[0]];

    for (int i = 0; i < COUNT_OF(rules); i++) {
        const int replacement = rules[i](&rewrite);
        if (replacement != RULE_UNUSED)
            return replacement;
    }
    return is_moved ? rebuild_node(builder, &rewrite.node, inputs) : index;
}

int simplify(Builder *builder, int output)
{
    for (int pass = 0; pass < MAX_PASSES; pass++) {
        int *uses, *replacements;
        TRY(count_uses(builder, output, &uses));
        ARENA_NEW(builder->arena, replacements, output + 1);
        for (int n = 1; n <= output; n++)
            if (uses[n])
                TRY(replacements[n] = rewrite_node(builder, n, replacements, uses));
        if (replacements[output] == output)
            break;
        output = replacements[output];
    }
    return output;
}
