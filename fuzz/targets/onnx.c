#include "models.h"
#include "mutate/mutation.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_reader(VINFER_FORMAT_ONNX, data, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    return mutate_model((Mutation){VINFER_FORMAT_ONNX, data, size, capacity, seed});
}
