/* Calls a module as the library does, for the tests of its interface.
 *
 *     run_module MODULE FORMAT MODEL OUTPUT NAME=VALUE[,SIZE...]...
 *
 * Each input has the given sizes, and VALUE in every element. Prints the output's sizes and then
 * its first element, or the status and the message of a failure. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include <vinfer/module.h>

enum { MAX_INPUTS = 8, MAX_ELEMENTS = 4096, MAX_FILE = 1 << 20 };

static void check(int status, const VinferError *error)
{
    if (status < 0) {
        printf("%d %s\n", status, error->message);
        exit(1);
    }
}

static void fill(VinferTensor *input, char *text)
{
    const double value = strtod(text, &text);
    for (input->rank = 0; *text == ',';)
        input->shape[input->rank++] = strtol(text + 1, &text, 10);
    for (int i = 0; i < MAX_ELEMENTS; i++)
        if (input->type == VINFER_TYPE_I64)
            ((int64_t *)input->data)[i] = (int64_t)value;
        else
            ((float *)input->data)[i] = (float)value;
}

int main(int argc, char **argv)
{
    static uint8_t file[MAX_FILE];
    static _Alignas(64) int64_t settings[64], elements[MAX_INPUTS][MAX_ELEMENTS];
    const int count = argc - 5;
    void *library = count > 0 && count <= MAX_INPUTS ? dlopen(argv[1], RTLD_NOW) : NULL;
    FILE *stream = library ? fopen(argv[3], "rb") : NULL;
    if (!stream)
        return 2;
    const size_t size = fread(file, 1, sizeof file, stream);
    (void)fclose(stream);

    const char *names[MAX_INPUTS];
    for (int i = 0; i < count; i++)
        names[i] = strsep(&argv[5 + i], "=");
    const VinferModelConfig config = {.path = argv[3],
                                      .format = strtol(argv[2], NULL, 10),
                                      .data = {file, size},
                                      .input = names[0],
                                      .inputs = names,
                                      .input_count = count,
                                      .outputs = (const char *const *)&argv[4],
                                      .output_count = 1,
                                      .threads = 1,
                                      .contexts = 1,
                                      .settings = settings};
    const VinferBackend *backend = dlsym(library, "vinfer_module");
    VinferModelInfo info = {0};
    VinferError error;
    void *model, *context;
    check(backend->open(&model, &config, &info, &error), &error);
    check(backend->open_context(&context, model, &error), &error);

    VinferTensor inputs[MAX_INPUTS];
    for (int i = 0; i < count; i++) {
        inputs[i] = info.inputs[i];
        inputs[i].data = elements[i];
        fill(&inputs[i], argv[5 + i]);
    }
    VinferRun run = {
        .input = inputs[0], .inputs = inputs, .input_count = count, .exact = 1, .contexts = 1};
    const int status = backend->run(context, &run, &error);
    if (status >= 0) {
        for (int axis = 0; axis < run.outputs->rank; axis++)
            printf("%d ", (int)run.outputs->shape[axis]);
        printf("%g\n", *(const float *)run.outputs->data);
    }
    /* Also after a failure: OpenVINO can crash at the exit if a model is still open. */
    backend->close_context(context);
    backend->close(model);
    check(status, &error);
    return 0;
}
