/* run_engine MODEL SHAPE...: runs a model on whole f32 tensors of exactly these shapes, such as
 * 1,3,22,37, which the filters would pad for some networks. The inputs follow each other on
 * standard input. For each instruction set, it writes every output to standard output, and a line
 * with the set's name and their shapes to standard error. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/options/options.h"
#include "execute/cpu/kernels/kernels.h"
#include "execute/cpu/native.h"
#include "execute/model_file.h"

static int read_input(VinferTensor *input, char *shape, VinferError *error)
{
    *input = (VinferTensor){.type = VINFER_TYPE_F32};
    for (; *shape && input->rank < VINFER_MAX_RANK; shape += *shape == ',')
        input->shape[input->rank++] = strtol(shape, &shape, 10);
    input->data = malloc(tensor_bytes(input));
    if (!input->data || fread(input->data, tensor_bytes(input), 1, stdin) != 1)
        return VINFER_FAIL(error, VINFER_ERROR_IO, "an input is cut short");
    return VINFER_OK;
}

static int run_open_model(void *model, const VinferModelInfo *info, VinferRun run,
                          VinferError *error)
{
    void *context;
    TRY(native_backend.open_context(&context, model, error));
    const int status = native_backend.run(context, &run, error);
    for (int i = 0; status >= 0 && i < info->output_count; i++) {
        (void)fwrite(run.outputs[i].data, tensor_bytes(&run.outputs[i]), 1, stdout);
        (void)fprintf(stderr, " %s", tensor_shape_text(&run.outputs[i]).text);
    }
    native_backend.close_context(context);
    return status;
}

static int run_on(const char *isa, VinferModelConfig config, VinferRun run, VinferError *error)
{
    void *settings, *model;
    VinferModelInfo info;
    TRY(settings_create(&settings, native_backend.options, error));
    config.settings = settings;
    config.threads = 2;
    int status = option_set(option_find(native_backend.options, "isa"), settings, isa, error);
    if (status >= 0)
        status = native_backend.open(&model, &config, &info, error);
    if (status >= 0) {
        (void)fprintf(stderr, "%s", isa);
        status = run_open_model(model, &info, run, error);
        (void)fprintf(stderr, "\n");
        native_backend.close(model);
    }
    settings_free(&settings, native_backend.options);
    return status;
}

int main(int count, char **arguments)
{
    if (count < 3 || count > 2 + MAX_PORTS)
        return 2;
    ModelFile file;
    VinferError error;
    VinferTensor inputs[MAX_PORTS] = {0};
    int status = model_file_open(&file, arguments[1], (VinferBinary){0}, (VinferBinary){0}, &error);
    for (int i = 2; status >= 0 && i < count; i++)
        status = read_input(&inputs[i - 2], arguments[i], &error);
    const VinferRun run = {.input = inputs[0], .inputs = inputs, .input_count = count - 2};
    for (int i = 0; status >= 0 && kernels_at(i); i++)
        status = run_on(kernels_at(i)->name, file.source, run, &error);
    if (status < 0)
        (void)fprintf(stderr, "%s\n", error.message);
    for (int i = 0; i < MAX_PORTS; i++)
        free(inputs[i].data);
    model_file_close(&file);
    return status < 0;
}
