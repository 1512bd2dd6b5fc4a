#include "execute/settings.h"

#include <limits.h>

#include "base/tensor.h"

#define AT(field) offsetof(BaseSettings, field)

static const VinferNamedValue layouts[] = {
    {"none", LAYOUT_UNKNOWN, "none: inferred from the model"},
    {"nchw", LAYOUT_NCHW, "channels before rows"},
    {"nhwc", LAYOUT_NHWC, "channels last"},
    {0},
};

static const VinferNamedValue precisions[] = {
    {"auto", PRECISION_AUTO, "faster arithmetic for video of up to 10 bits"},
    {"exact", PRECISION_EXACT, "32-bit float throughout"},
    {"auto8", PRECISION_AUTO_8_BIT, "as auto for 8-bit video, and exact for deeper"},
    {0},
};

static const VinferNamedValue channel_orders[] = {
    {"auto", CHANNEL_ORDER_AUTO, "the usual one for this kind of model"},
    {"rgb", CHANNEL_ORDER_RGB, "red first"},
    {"bgr", CHANNEL_ORDER_BGR, "blue first"},
    {0},
};

static const VinferOption options[] = {
    {"model", VINFER_OPTION_STRING, AT(model),
     .help = "the model's file, or a name that `vinfer models` lists"},
    {"input", VINFER_OPTION_STRING, AT(input), .help = "name of the model's input tensor"},
    {"output", VINFER_OPTION_STRING, AT(output),
     .help = "names of up to four output tensors, joined by '&'"},
    {"backend_configs", VINFER_OPTION_STRING, AT(backend_configs),
     .help = "other options, as key=value&key=value", .deprecated = 1},
    {"options", VINFER_OPTION_STRING, AT(backend_configs), .help = "the same as backend_configs",
     .deprecated = 1},
    {"nireq", VINFER_OPTION_INT, AT(nireq), "0", 0, INT_MAX,
     .help = "most requests in flight; 0 is automatic"},
    {"async", VINFER_OPTION_BOOL, AT(async), "true", 0, 1, .help = "run several requests at once"},
    {"device", VINFER_OPTION_STRING, AT(device), .help = "device to run on; the CPU when unset"},
    {"device_id", VINFER_OPTION_INT, AT(device_id), "0", 0, INT_MAX,
     .help = "which of several such devices"},
    {"batch_size", VINFER_OPTION_INT, AT(batch_size), "1", 1, 1000,
     .help = "most inputs in one request"},
    {"input_resizable", VINFER_OPTION_BOOL, AT(input_resizable), "false", 0, 1,
     .help = "accepted; resizing is automatic"},
    {"layout", VINFER_OPTION_INT, AT(layout), "none", 0, 2, "input layout of model",
     .values = layouts},
    {"scale", VINFER_OPTION_TRIPLE, AT(scale), "0", INT_MIN, INT_MAX,
     .help = "the tensor gets (pixel - mean) / scale; one value or three joined by '|'; 0 is "
             "automatic"},
    {"mean", VINFER_OPTION_TRIPLE, AT(mean), "0", INT_MIN, INT_MAX,
     .help = "subtracted from pixels of 0 to 255; one value or three joined by '|'"},
    {"precision", VINFER_OPTION_INT, AT(precision), "auto", 0, PRECISION_AUTO_8_BIT, "arithmetic",
     .values = precisions},
    {"channel_order", VINFER_OPTION_INT, AT(channel_order), "auto", 0, 2,
     "order of the model's colour channels", .values = channel_orders},
    {"threads", VINFER_OPTION_INT, AT(threads), "0", 0, 1024,
     .help = "threads for the network; 0 is one for each CPU"},
    {"tile", VINFER_OPTION_INT, AT(tile), "0", 0, 32768,
     .help = "side of the tiles that a picture is cut into; 0 is automatic"},
    {"memory", VINFER_OPTION_BYTES, AT(memory), "1Gi", 1024, 0x1p50,
     .help = "budget for frames and activations, in bytes"},
    {0},
};

const VinferOptionGroup base_options = {"dnn_base", options, sizeof(BaseSettings)};
