#include "execute/model_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <libavutil/avstring.h>

#include "base/error.h"
#include "execute/format.h"

/* For each file of a model. It is also the most that a protobuf message can hold. */
#define MAX_MODEL_BYTES ((size_t)INT32_MAX)

static int too_large(const char *path, VinferError *error)
{
    return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                       "%s is past the limit of 2 GiB for a model's file", path);
}

static int unreadable(const char *path, VinferError *error)
{
    char text[128];
    return VINFER_FAIL(error, VINFER_ERROR_IO, "cannot read the model %s: %s", path,
                       strerror_r(errno, text, sizeof text));
}

static int read_whole(VinferBinary *content, int descriptor, size_t size, const char *path,
                      VinferError *error)
{
    if (size > MAX_MODEL_BYTES)
        return too_large(path, error);
    if (!(content->data = malloc(size + 1)))
        return OUT_OF_MEMORY(error);
    for (content->size = 0; content->size < size;) {
        const ssize_t count = read(descriptor, content->data + content->size, size - content->size);
        if (count < 0 && errno != EINTR)
            return unreadable(path, error);
        if (count == 0)
            break;
        content->size += count > 0 ? count : 0;
    }
    return VINFER_OK;
}

static int refuse_special(int descriptor, const char *path, VinferError *error)
{
    if (!faccessat(descriptor, "saved_model.pb", F_OK, 0))
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s is a TensorFlow SavedModel folder; freeze it into one .pb graph "
                           "with convert_variables_to_constants_v2, or convert it to ONNX",
                           path);
    return VINFER_FAIL(error, VINFER_ERROR_IO,
                       "%s is a folder, pipe or device; name the model's file", path);
}

static int read_file(VinferBinary *content, const char *path, VinferError *error)
{
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return unreadable(path, error);
    struct stat facts;
    const int status = fstat(descriptor, &facts) ? unreadable(path, error)
                       : S_ISREG(facts.st_mode)
                           ? read_whole(content, descriptor, facts.st_size, path, error)
                           : refuse_special(descriptor, path, error);
    close(descriptor);
    return status;
}

static void replace_extension(char sibling[PATH_MAX], const char *path, const char *extension)
{
    const char *dot = strrchr(av_basename(path), '.');
    const int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));
    (void)snprintf(sibling, PATH_MAX, "%.*s%s", stem, path, extension);
}

/* An IR without constants needs no .bin, so its absence is an error only if the IR says so. */
static int read_ir(ModelFile *file, VinferError *error)
{
    VinferModelConfig *source = &file->source;
    char path[PATH_MAX];
    replace_extension(path, source->path, ".bin");
    const bool absent = source->in_memory ? !source->weights.data : access(path, F_OK) != 0;
    if (absent && memmem(source->data.data, source->data.size, "\"Const\"", 7))
        return source->in_memory
                   ? VINFER_FAIL(error, VINFER_ERROR_INVALID,
                                 "%s is an OpenVINO IR, but its weights were not given",
                                 source->path)
                   : VINFER_FAIL(error, VINFER_ERROR_IO,
                                 "%s is missing: an OpenVINO IR keeps its weights there, so put "
                                 "that file beside %s",
                                 path, av_basename(source->path));
    if (absent || source->in_memory)
        return VINFER_OK;
    TRY(read_file(&source->weights, path, error));

    /* Weights can start with any bytes, so only a small file is taken for a failed download. */
    const char *advice = NULL;
    if (source->weights.size && !memchr(source->weights.data, 0, source->weights.size) &&
        strchr("v<\r\n", source->weights.data[0]))
        format_detect(source->weights, &advice);
    return advice ? VINFER_FAIL(error, VINFER_ERROR_INVALID, "%s is %s", path, advice) : VINFER_OK;
}

/* Whether the file is an IR's .bin, which could pass for anything. */
static bool is_weights(const VinferModelConfig *source, char ir[PATH_MAX])
{
    const char *extension = strrchr(source->path, '.');
    replace_extension(ir, source->path, ".xml");
    return !source->in_memory && extension && !strcmp(extension, ".bin") && !access(ir, F_OK);
}

int model_file_open(ModelFile *file, const char *path, VinferBinary data, VinferBinary weights,
                    VinferError *error)
{
    *file = (ModelFile){.source = {.path = path, .in_memory = data.data != NULL}};
    VinferModelConfig *source = &file->source;
    char ir[PATH_MAX];
    if (is_weights(source, ir))
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "%s holds the weights of an OpenVINO IR; name %s instead", path, ir);
    if (source->in_memory) {
        if (data.size > MAX_MODEL_BYTES || weights.size > MAX_MODEL_BYTES)
            return too_large(path, error);
        source->data = data;
        source->weights = weights;
    } else {
        TRY(read_file(&source->data, path, error));
    }

    source->format = format_detect(source->data, &file->advice);
    if (source->format == VINFER_FORMAT_OTHER || source->format == VINFER_FORMAT_TORCHSCRIPT)
        return VINFER_OK;
    if (source->format == VINFER_FORMAT_OPENVINO_IR)
        TRY(read_ir(file, error));
    const int status = model_read(&file->model, source, error);
    if (status >= 0) {
        source->external_data = model_external_file(file->model, 0) != NULL;
        return status;
    }
    if (error && av_strstart(error->message, "damaged", NULL))
        error_append(error, "; if it is truncated, copy or download it again");
    error_prepend(error, "%s: ", path);
    return status;
}

void model_file_close(ModelFile *file)
{
    model_free(&file->model);
    if (!file->source.in_memory) {
        free(file->source.data.data);
        free(file->source.weights.data);
    }
    *file = (ModelFile){0};
}

int model_file_refuse(const ModelFile *file, VinferError *error)
{
    const char *path = file->source.path, *extension = strrchr(path, '.');
    if (file->advice)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID, "%s is %s", path, file->advice);
    vinfer_describe(error,
                    "%s is not a model in a format that vinfer reads: OpenVINO IR, ONNX, a frozen "
                    "TensorFlow graph or TorchScript",
                    path);
    if (extension && !strcmp(extension, ".model")) /* its first version had no signature */
        error_append(error, ". FFmpeg's native .model format is retired; use the .pb graph that it "
                            "was converted from");
    return VINFER_ERROR_INVALID;
}
