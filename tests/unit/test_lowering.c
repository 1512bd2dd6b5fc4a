/* The shape of lowered graphs. That they compute the right picture is tested against the runtimes,
 * in cli/test_native_networks.py. */
#include "execute/cpu/rewrite/rewrite.h"
#include "model/graph/simplify.h"
#include "model/lower/value.h"
#include "unit.h"

typedef struct Fixture {
    VinferError error;
    Arena arena;
    Builder builder;
} Fixture;

static int set_up(void **state)
{
    static Fixture fixture;
    fixture.arena = (Arena){.limit = 1 << 20, .error = &fixture.error}; /* far less than a frame */
    fixture.builder = (Builder){.arena = &fixture.arena};
    *state = &fixture.builder;
    return build_input(&fixture.builder, 0, VINFER_TYPE_F32, 3, 2160, 3840);
}

static int tear_down(void **state)
{
    arena_free(((Builder *)*state)->arena);
    return 0;
}

static int convolve(Builder *builder, int input, int outputs, int side, int pad)
{
    assert_true(input >= 0);
    const Conv conv = {
        .kernel_height = side,
        .kernel_width = side,
        .dilation_y = 1,
        .dilation_x = 1,
        .groups = 1,
        .padding = {pad, pad, pad, pad, PAD_ZERO},
        .weights = builder_fill(builder, outputs * builder->nodes[input].channels * side * side, 1),
    };
    return build_conv(builder, input, conv, outputs);
}

static Graph *finish(Builder *builder, int node)
{
    Graph *graph;
    GraphOutput output = {node, 0};
    assert_true(node >= 0);
    assert_int_equal(simplify(builder, &output, 1, NULL), VINFER_OK);
    assert_int_equal(builder_finish(builder, &output, 1, &graph), VINFER_OK);
    return graph;
}

/* One letter for each node after the input, in the order of Operator. Frees the graph. */
static void assert_letters(Graph *graph, const char *expected)
{
    char letters[32] = {0};
    for (int n = 1; n < graph->node_count && n < 32; n++)
        letters[n - 1] = "icabspDStmrkBRw"[graph->nodes[n].op];
    graph_free(&graph);
    assert_string_equal(letters, expected);
}

static void assert_nodes(Builder *builder, int output, const char *expected)
{
    assert_letters(finish(builder, output), expected);
}

static void assert_cpu_nodes(Builder *builder, int output, const char *expected)
{
    Graph *graph = finish(builder, output), *rewritten;
    assert_int_equal(rewrite_for_cpu(&rewritten, graph, NULL), VINFER_OK);
    graph_free(&graph);
    assert_letters(rewritten, expected);
}

static void a_stride_stays_until_the_cpu_rewrites_it(void **state)
{
    Builder *b = *state;
    const int dense = convolve(b, 0, 8, 3, 1);
    Conv conv = b->nodes[dense].conv;
    conv.stride = 2;
    const int strided = build_conv(b, 0, conv, 8);
    assert_nodes(b, strided, "c");
    assert_cpu_nodes(b, strided, "Sc");
}

static void rounding_gives_a_type_that_moving_keeps(void **state)
{
    Builder *b = *state;
    const int bytes = build_pad(b, build_round(b, 0, 0, 255), (Padding){.top = 1});
    assert_int_equal(b->nodes[bytes].type, VINFER_TYPE_U8);
    const int scaled = build_affine(b, bytes, 0.5, 0);
    assert_int_equal(b->nodes[scaled].type, VINFER_TYPE_F32);
}

static void padding_scale_and_bias_join_the_convolution(void **state)
{
    Builder *b = *state;
    const int padded = build_pad(b, build_affine(b, 0, 2, -1), (Padding){1, 1, 1, 1, PAD_REFLECT});
    const int scaled = build_affine(b, convolve(b, padded, 8, 3, 0), 0.5, 0.1);
    assert_nodes(b, convolve(b, scaled, 3, 1, 0), "c");
}

static void a_bias_stays_before_zero_padding(void **state)
{
    Builder *b = *state;
    assert_nodes(b, convolve(b, build_affine(b, 0, 2, -1), 3, 3, 1), "ac");
}

static void a_bottleneck_is_not_merged(void **state)
{
    Builder *b = *state;
    assert_nodes(b, convolve(b, convolve(b, 0, 2, 3, 1), 32, 1, 0), "cc");
}

static void spelled_activations_become_one_node(void **state)
{
    Builder *b = *state;
    const int x = convolve(b, 0, 8, 3, 1);
    const int below = build_binary(b, BINARY_SUBTRACT, x, build_sloped(b, x, FUNCTION_PRELU, -1));
    const int relu = build_sloped(b, x, FUNCTION_PRELU, 0);
    assert_nodes(b, build_binary(b, BINARY_ADD, relu, build_affine(b, below, 0.1, 0)), "ca");
    assert_nodes(b, build_binary(b, BINARY_MAX, build_affine(b, x, 0.2, 0), x), "ca");
    assert_nodes(b, build_binary(b, BINARY_MULTIPLY, build_function(b, x, FUNCTION_SIGMOID), x),
                 "ca");
    assert_nodes(b, build_clip(b, build_affine(b, relu, 2, 0.5), 0, 1), "ca");
}

static void the_shuffle_ends_the_graph(void **state)
{
    Builder *b = *state;
    const Resize nearest = {INTERPOLATE_FLOOR, .y = {.up = 2, .down = 1},
                            .x = {.up = 2, .down = 1}};
    const int detail = build_depth_to_space(b, convolve(b, 0, 12, 3, 1), 2);
    const int sum = build_binary(b, BINARY_ADD, detail, build_resize(b, 0, &nearest, 4320, 7680));
    assert_nodes(b, build_clip(b, sum, 0, 1), "cDrba");
    assert_cpu_nodes(b, build_clip(b, sum, 0, 1), "csbaD");
}

static void a_reshaped_shuffle_is_one_node(void **state)
{
    Builder *b = *state;
    Value value;
    assert_int_equal(value_of_node(b, &value, convolve(b, 0, 12, 3, 1), LAYOUT_NHWC, ELEMENT_F32),
                     0);
    assert_int_equal(value_reshape(b, &value, &(Shape){6, {1, 2160, 3840, 2, 2, 3}}), 0);
    assert_int_equal(value_transpose(b, &value, (const int[]){0, 1, 3, 2, 4, 5}), 0);
    assert_int_equal(value_reshape(b, &value, &(Shape){4, {1, 4320, 7680, 3}}), 0);
    assert_nodes(b, value_settle(b, &value, LAYOUT_UNKNOWN), "cD");
    assert_int_equal(value.layout, LAYOUT_NHWC);
}

static void a_constant_plane_takes_no_memory(void **state)
{
    Builder *b = *state;
    Value parts[2], both;
    assert_int_equal(value_of_node(b, &parts[0], 0, LAYOUT_NCHW, ELEMENT_F32), 0);
    assert_int_equal(value_of_scalar(b, &parts[1], ELEMENT_F32, 0.25), 0);
    assert_int_equal(value_broadcast(b, &parts[1], &(Shape){4, {1, 1, 2160, 3840}}), 0);
    assert_int_equal(value_concat(b, &both, parts, 2, 1), 0);
    assert_nodes(b, both.node, "sas");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(padding_scale_and_bias_join_the_convolution),
        TEST(a_bias_stays_before_zero_padding),
        TEST(a_bottleneck_is_not_merged),
        TEST(spelled_activations_become_one_node),
        TEST(a_stride_stays_until_the_cpu_rewrites_it),
        TEST(rounding_gives_a_type_that_moving_keeps),
        TEST(the_shuffle_ends_the_graph),
        TEST(a_reshaped_shuffle_is_one_node),
        TEST(a_constant_plane_takes_no_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
