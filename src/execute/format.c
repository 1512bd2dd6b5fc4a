#include "execute/format.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include <libavutil/intreadwrite.h>

#include "base/numbers.h"

#define CONVERT                                                                      \
    "which holds weights but no network; for an upscaler or a restorer, run "        \
    "`vinfer-convert MODEL MODEL.onnx`. Load any other in Python, and save it with " \
    "torch.onnx.export, or as TorchScript with torch.jit.trace(...).save"
#define CHECKPOINT "a PyTorch checkpoint, " CONVERT
#define KERAS "a Keras model; export it as ONNX, or freeze it into a TensorFlow .pb graph"
#define MAGIC(offset, bytes, advice)             \
    {                                            \
        offset, bytes, sizeof(bytes) - 1, advice \
    }

static const struct {
    size_t offset;
    const char *bytes;
    size_t size;
    const char *advice;
} signatures[] = {
    MAGIC(0, "FFMPEGDNNNATIVE",
          "in FFmpeg's retired native .model format; use the TensorFlow .pb graph that it was "
          "converted from"),
    MAGIC(0, "\x80\x02", CHECKPOINT),
    MAGIC(0, "\x80\x04\x95", CHECKPOINT),
    MAGIC(0, "\x80\x05\x95", CHECKPOINT),
    MAGIC(4, "\0\0\0\0{\"", "a safetensors file, " CONVERT),
    MAGIC(0, "\x89HDF", KERAS),
    MAGIC(4, "TFL3", "a TensorFlow Lite model; convert it to ONNX"),
    MAGIC(0, "7767517", "an ncnn model; use the ONNX file that it was converted from"),
    MAGIC(0, "\x1f\x8b", "a gzip archive; unpack it, and name the model inside"),
    /* Schema 1, then a MetaGraphDef. ONNX starts alike, but its versions in use start at 3. */
    MAGIC(0, "\x08\x01\x12",
          "part of a TensorFlow SavedModel; freeze that into one .pb graph with "
          "convert_variables_to_constants_v2, or convert it to ONNX"),
};

static bool holds(const uint8_t *data, size_t size, const char *text)
{
    return memmem(data, size, text, strlen(text)) != NULL;
}

/* PyTorch's files differ in the names in their directory, which ends the archive. */
static VinferFormat detect_zip(VinferBinary file, const char **advice)
{
    enum { END_RECORD = 22, MAX_COMMENT = 65535 };
    const size_t tail = file.size < END_RECORD + MAX_COMMENT ? file.size : END_RECORD + MAX_COMMENT;
    if (!holds(file.data + file.size - tail, tail, "PK\5\6")) {
        *advice = "a truncated TorchScript or zip archive; copy or download it again";
        return VINFER_FORMAT_OTHER;
    }
    const uint8_t *names = memmem(file.data, file.size, "PK\1\2", 4);
    const size_t size = names ? (size_t)(file.data + file.size - names) : 0;
    if (names && holds(names, size, "/constants.pkl"))
        return VINFER_FORMAT_TORCHSCRIPT;
    if (names && (holds(names, size, "archive_format") || holds(names, size, "exported_program")))
        *advice = "a torch.export program, not TorchScript; save it with torch.onnx.export";
    else if (names && holds(names, size, "/data.pkl"))
        *advice = CHECKPOINT;
    else if (names && holds(names, size, "model.weights.h5"))
        *advice = KERAS;
    else
        *advice = "a zip archive; unpack it, and name the model inside";
    return VINFER_FORMAT_OTHER;
}

/* The start of the file in lower case, without a byte-order mark, leading space or the zeros of
 * UTF-16. False if it is not text. */
static bool read_text(char *text, size_t capacity, VinferBinary file)
{
    const bool wide =
        file.size >= 2 && (AV_RB16(file.data) == 0xfffe || AV_RB16(file.data) == 0xfeff);
    size_t at = wide ? 2 : file.size >= 3 && AV_RB24(file.data) == 0xefbbbf ? 3 : 0, length = 0;
    for (; at < file.size && length + 1 < capacity; at++) {
        const int byte = file.data[at];
        if (byte < ' ' && !isspace(byte) && !wide)
            return false;
        if (byte > ' ' || (length && isspace(byte)))
            text[length++] = (char)(byte < 0x80 ? tolower(byte) : byte);
    }
    text[length] = 0;
    return true;
}

static VinferFormat detect_text(const char *text, const char **advice)
{
    if (strstr(text, "version https://git-lfs") == text)
        *advice = "a Git LFS pointer, not the model itself; fetch that with `git lfs pull`";
    else if (text[0] == '<' && (strstr(text, "<!doctype html") || strstr(text, "<html")))
        *advice = "an HTML page, not a model; download the file itself, from the page's Raw or "
                  "Download link";
    else if (text[0] == '<' && (strstr(text, "<net") || strstr(text, "<?xml") == text))
        return VINFER_FORMAT_OPENVINO_IR;
    else if (strstr(text, "node {") == text)
        *advice = "a TensorFlow graph as text; write it with as_text=False";
    return VINFER_FORMAT_OTHER;
}

VinferFormat format_detect(VinferBinary file, const char **advice)
{
    *advice = NULL;
    if (!file.size) {
        *advice = "empty; copy or download it again";
        return VINFER_FORMAT_OTHER;
    }
    for (int i = 0; i < COUNT_OF(signatures); i++)
        if (file.size >= signatures[i].offset + signatures[i].size &&
            !memcmp(file.data + signatures[i].offset, signatures[i].bytes, signatures[i].size)) {
            *advice = signatures[i].advice;
            return VINFER_FORMAT_OTHER;
        }
    if (file.size >= 4 && !memcmp(file.data, "PK\3\4", 4))
        return detect_zip(file, advice);
    char text[4096];
    if (read_text(text, sizeof text, file))
        return detect_text(text, advice);

    /* The others are protobuf messages, told by the tag of their first field. */
    switch (file.data[0]) {
    case 1 << 3:     /* ir_version */
    case 2 << 3 | 2: /* producer_name */
    case 7 << 3 | 2: /* graph */
    case 8 << 3 | 2: /* opset_import */
        return VINFER_FORMAT_ONNX;
    case 1 << 3 | 2: /* node */
    case 4 << 3 | 2: /* versions */
        return VINFER_FORMAT_TENSORFLOW;
    default:
        return VINFER_FORMAT_OTHER;
    }
}

const char *format_name(VinferFormat format)
{
    switch (format) {
    case VINFER_FORMAT_OPENVINO_IR:
        return "OpenVINO IR";
    case VINFER_FORMAT_ONNX:
        return "ONNX";
    case VINFER_FORMAT_TENSORFLOW:
        return "TensorFlow";
    case VINFER_FORMAT_TORCHSCRIPT:
        return "TorchScript";
    default:
        return "other";
    }
}
