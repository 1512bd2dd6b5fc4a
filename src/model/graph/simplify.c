#include "model/graph/simplify.h"

#define MAX_PASSES 16 /* real models settle in two to four */

static const Rule common_rules[] = {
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
    hoist_over_broadcast,
    NULL,
};

int count_uses(Builder *builder, const GraphOutput *outputs, int output_count, int **result)
{
    int *uses;
    ARENA_NEW(builder->arena, uses, builder->count);
    for (int i = 0; i < output_count; i++)
        uses[outputs[i].node]++;
    for (int n = builder->count - 1; n > 0; n--)
        for (int i = 0; uses[n] && i < builder->nodes[n].input_count; i++)
            uses[builder->nodes[n].inputs[i]]++;
    *result = uses;
    return VINFER_OK;
}

static int apply_first(const Rule *rules, const Rewrite *rewrite)
{
    int replacement = RULE_UNUSED;
    for (; rules && *rules && replacement == RULE_UNUSED; rules++)
        replacement = (*rules)(rewrite);
    return replacement;
}

static int rewrite_node(Builder *builder, int index, const int *replacements, const int *uses,
                        const Rule *own_rules)
{
    if (!builder->nodes[index].input_count)
        return index;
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

    int replacement = apply_first(common_rules, &rewrite);
    if (replacement == RULE_UNUSED)
        replacement = apply_first(own_rules, &rewrite);
    if (replacement != RULE_UNUSED)
        return replacement;
    return is_moved ? rebuild_node(builder, &rewrite.node, inputs) : index;
}

int simplify(Builder *builder, GraphOutput *outputs, int output_count, const Rule *own_rules)
{
    bool changed = true;
    for (int pass = 0; pass < MAX_PASSES && changed; pass++) {
        const int count = builder->count;
        int *uses, *replacements;
        TRY(count_uses(builder, outputs, output_count, &uses));
        ARENA_NEW(builder->arena, replacements, count);
        for (int n = 0; n < count; n++)
            if (uses[n])
                TRY(replacements[n] = rewrite_node(builder, n, replacements, uses, own_rules));
        changed = false;
        for (GraphOutput *output = outputs; output < outputs + output_count; output++) {
            changed |= replacements[output->node] != output->node;
            output->node = replacements[output->node];
        }
    }
    return VINFER_OK;
}
