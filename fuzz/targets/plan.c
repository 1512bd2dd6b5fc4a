/* Plans and runs a tiny picture on the native backend. The input is a byte each for the format, the
 * height, the width and the settings, and then a model. */
#include "base/numbers.h"
#include "base/options/options.h"
#include "execute/cpu/native.h"
#include "models.h"
#include "mutate/mutation.h"

enum { HEADER = 4, MAX_SIDE = 40 };
#define MAX_WORK 2e6 /* multiply-adds and samples: a run stays within milliseconds */

static bool is_cheap(const Graph *graph)
{
    double work = graph_cost(graph) * graph->nodes[0].height * graph->nodes[0].width;
    for (int n = 0; n < graph->node_count; n++)
        work += (double)graph->nodes[n].channels * graph->nodes[n].height * graph->nodes[n].width;
    return work < MAX_WORK && graph->nodes[0].op == OP_INPUT;
}

typedef struct Pictures {
    PictureShape input, output;
    uint8_t *is_written;
} Pictures;

static void check_inside(PictureShape shape, int x, int y, int count)
{
    REQUIRE(x >= 0 && count > 0 && x + count <= shape.width && y >= 0 && y < shape.height);
}

static void read_row(void *opaque, int port, int x, int y, int count, float *values, int stride)
{
    const PictureShape input = ((const Pictures *)opaque)->input;
    REQUIRE(port == 0);
    check_inside(input, x, y, count);
    for (int c = 0; c < input.channels; c++)
        for (int i = 0; i < count; i++)
            values[c * stride + i] = (float)((x + i + 3 * y + 5 * c) % 8) / 7;
}

static void write_row(void *opaque, int port, int x, int y, int count, const float *values,
                      int stride)
{
    const Pictures *pictures = opaque;
    REQUIRE(port == 0);
    check_inside(pictures->output, x, y, count);
    const volatile float last = values[(pictures->output.channels - 1) * stride + count - 1];
    (void)last;
    for (int i = 0; i < count; i++)
        REQUIRE(!pictures->is_written[y * pictures->output.width + x + i]++);
}

static void run(void *native, const Node *input, Layout layout, bool exact)
{
    const VinferTensor planar = {.rank = 4,
                                 .shape = {1, input->channels, input->height, input->width}};
    const VinferTensor interleaved = {.rank = 4,
                                      .shape = {1, input->height, input->width, input->channels}};
    Ports ports = {.inputs = {{layout == LAYOUT_NCHW ? planar : interleaved, layout, .white = 1}},
                   .input_count = 1};
    Estimate estimate;
    void *context;
    VinferError error;
    if (cpu_executor.measure(native, &ports, &estimate, &error) < 0)
        return;
    ports.outputs[0].white = 1;
    Pictures pictures = {port_shape(ports.inputs), port_shape(ports.outputs), NULL};
    const int pixels = pictures.output.height * pictures.output.width;
    REQUIRE(pictures.is_written = calloc(pixels, 1));
    const RowJob job = {.opaque = &pictures, .read = read_row, .write = write_row};
    RowRun rows = {&ports, &job, 1, exact, .depth = 8, .memory = 1 << 30};
    REQUIRE(native_backend.open_context(&context, native, &error) == VINFER_OK);
    if (cpu_executor.run_rows(context, &rows, &error) == VINFER_OK)
        for (int i = 0; i < pixels; i++)
            REQUIRE(pictures.is_written[i]);
    native_backend.close_context(context);
    free(pictures.is_written);
}

static void open_and_run(VinferModelConfig config, const Model *model, const Graph *graph,
                         int choices)
{
    int count;
    config.outputs = &model_outputs(model, &count)->name;
    config.output_count = 1;

    static const char *const isas[] = {"auto", "c", "avx2"};
    const VinferOptionGroup *group = native_backend.options;
    void *settings;
    REQUIRE(settings_create(&settings, group, NULL) == VINFER_OK);
    option_set(option_find(group, "isa"), settings, isas[choices / 2 % COUNT_OF(isas)], NULL);
    config.settings = settings;

    void *native;
    VinferModelInfo info;
    VinferError error;
    if (native_backend.open(&native, &config, &info, &error) == VINFER_OK) {
        Layout layout;
        model_infer_input(model, NULL, &layout, &count);
        run(native, graph->nodes, layout, choices % 2);
        native_backend.close(native);
    }
    settings_free(&settings, group);
}

static VinferFormat format_of(const uint8_t *header)
{
    static const VinferFormat formats[] = {VINFER_FORMAT_OPENVINO_IR, VINFER_FORMAT_ONNX,
                                           VINFER_FORMAT_TENSORFLOW};
    return formats[header[0] % COUNT_OF(formats)];
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    if (size <= HEADER || capacity <= HEADER)
        return size;
    if (rand_r(&seed) % 4)
        return HEADER + mutate_model((Mutation){format_of(data), data + HEADER, size - HEADER,
                                                capacity - HEADER, seed});
    const int setting = 1 + rand_r(&seed) % (HEADER - 1);
    data[setting] = (uint8_t)rand_r(&seed);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < HEADER)
        return 0;
    const VinferModelConfig config = fuzz_config(format_of(data), data + HEADER, size - HEADER);
    Model *model;
    if (model_read(&model, &config, NULL) < 0)
        return 0;
    Graph *graph = fuzz_lower(model, 1 + data[1] % MAX_SIDE, 1 + data[2] % MAX_SIDE);
    if (graph && is_cheap(graph))
        open_and_run(config, model, graph, data[3]);
    graph_free(&graph);
    model_free(&model);
    return 0;
}
