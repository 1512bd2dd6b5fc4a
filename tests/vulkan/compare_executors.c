/* compare_executors MODEL WIDTH HEIGHT ARITHMETIC: runs a picture of noise through an RGB model on
 * the native engine, exactly, and on Vulkan, and prints how many dB they are apart and which
 * shaders ran. ARITHMETIC is matrix, tiled or exact. The filters would pad for some networks, and
 * the self-check would hide a wrong shader behind a plainer one; neither happens here. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "../unit/random.h"
#include "base/error.h"
#include "base/options/options.h"
#include "execute/cpu/native.h"
#include "execute/model_file.h"
#include "execute/vulkan/check.h"
#include "execute/vulkan/vulkan.h"

static void read_noise(void *opaque, int input, int x, int y, int count, float *values, int stride)
{
    (void)opaque;
    (void)input;
    for (int c = 0; c < 3; c++)
        for (int i = 0; i < count; i++) {
            uint64_t seed = ((uint64_t)c << 40 | (uint64_t)y << 20 | (x + i)) * 0x9e3779b97f4a7c15;
            values[c * stride + i] = (float)random_int(&seed, 0, 255) / 255;
        }
}

static int run_open_model(const Executor *executor, void *model, Ports *ports, bool exact,
                          Capture *capture, VinferError *error)
{
    static const RowJob noise = {.read = read_noise};
    Estimate estimate;
    TRY(executor->measure(model, ports, &estimate, error));
    ports->outputs[0].white = 1;
    RowJob job;
    TRY(capture_open(capture, ports, &noise, &job, error));
    void *context;
    TRY(executor->backend->open_context(&context, model, error));
    RowRun run = {.ports = ports,
                  .jobs = &job,
                  .job_count = 1,
                  .exact = exact,
                  .depth = 8,
                  .memory = INT64_MAX,
                  .log = &(Log){0}};
    const int status = executor->run_rows(context, &run, error);
    executor->backend->close_context(context);
    if (executor == &vulkan_executor)
        printf("%s %s ", executor->traits(model).isa, run.precision ? run.precision : "f32");
    return status;
}

static int run_on(const Executor *executor, VinferModelConfig config, Ports *ports,
                  const char *arithmetic, Capture *capture, VinferError *error)
{
    const VinferBackend *backend = executor->backend;
    void *settings, *model;
    VinferModelInfo info;
    TRY(settings_create(&settings, backend->options, error));
    if (executor == &vulkan_executor)
        ((VulkanSettings *)settings)->matrix_units = !strcmp(arithmetic, "matrix");
    config.settings = settings;
    int status = backend->open(&model, &config, &info, error);
    if (status >= 0) {
        status =
            run_open_model(executor, model, ports, !strcmp(arithmetic, "exact"), capture, error);
        backend->close(model);
    }
    settings_free(&settings, backend->options);
    return status;
}

int main(int count, char **arguments)
{
    if (count != 5)
        return 2;
    const VinferTensor picture = {
        .type = VINFER_TYPE_F32,
        .rank = 4,
        .shape = {1, 3, strtol(arguments[3], NULL, 10), strtol(arguments[2], NULL, 10)}};
    Ports ports = {.inputs = {{.tensor = picture, .layout = LAYOUT_NCHW}}, .input_count = 1};
    ModelFile file;
    VinferError error;
    Capture expected = {0}, actual = {0};
    int status = model_file_open(&file, arguments[1], (VinferBinary){0}, (VinferBinary){0}, &error);
    if (status >= 0)
        status = run_on(&cpu_executor, file.source, &ports, "exact", &expected, &error);
    if (status >= 0)
        status = run_on(&vulkan_executor, file.source, &ports, arguments[4], &actual, &error);
    if (status >= 0)
        printf("%.1f\n", -20 * log10(capture_difference(&actual, &expected)));
    else
        (void)fprintf(stderr, "%s\n", error.message);
    capture_free(&expected);
    capture_free(&actual);
    model_file_close(&file);
    return status < 0;
}
