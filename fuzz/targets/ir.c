#include "models.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_reader(VINFER_FORMAT_OPENVINO_IR, data, size);
    return 0;
}
