#include "mutation.h"

#include <string.h>

#include "fuzz.h"
#include "model/lower/operation.h"

/* Absent from the programs that only replay, which never mutate. */
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

enum { MAX_NAME = 64, MAX_OPERATORS = 512, ROOM_TO_GROW = 32 };

size_t choose_below(Mutation *mutation, size_t count)
{
    return count ? (size_t)rand_r(&mutation->seed) % count : 0;
}

/* Mostly small, and otherwise beside a power of two, where limits and overflows are. */
int64_t choose_number(Mutation *mutation)
{
    if (choose_below(mutation, 3))
        return (int64_t)choose_below(mutation, 12) - 3;
    const size_t bit = choose_below(mutation, choose_below(mutation, 2) ? 33 : 64);
    const uint64_t number = ((uint64_t)1 << bit) + choose_below(mutation, 3) - 1;
    return (int64_t)(choose_below(mutation, 4) ? number : -number);
}

bool replace(Mutation *mutation, Span span, const void *bytes, size_t size)
{
    if (mutation->size - span.size + size > mutation->capacity)
        return false;
    uint8_t *copy = malloc(size + 1), *place = mutation->data + span.start;
    REQUIRE(copy);
    memcpy(copy, bytes, size);
    memmove(place + size, place + span.size, mutation->size - span.start - span.size);
    memcpy(place, copy, size);
    mutation->size += size - span.size;
    free(copy);
    return true;
}

typedef struct Operators {
    int count;
    char names[MAX_OPERATORS][MAX_NAME];
} Operators;

static const Operators *list_operators(VinferFormat format)
{
    static Operators lists[3];
    Operators *list = &lists[format == VINFER_FORMAT_ONNX ? 2 : format == VINFER_FORMAT_TENSORFLOW];
    if (list->count)
        return list;
    for (const Spelling *const *table = spelling_tables; *table; table++) {
        for (const Spelling *row = *table; row->lower; row++) {
            const char *names = spelling_names(row, format);
            for (int size; sscanf(names, "%63s%n", list->names[list->count], &size) == 1;) {
                REQUIRE(++list->count < MAX_OPERATORS);
                names += size;
            }
        }
    }
    return list;
}

bool is_operator(const Mutation *mutation, Span span)
{
    const Operators *list = list_operators(mutation->format);
    const char *text = (const char *)mutation->data + span.start;
    for (int i = 0; i < list->count && span.size && span.size < MAX_NAME; i++)
        if (*text == *list->names[i] && strlen(list->names[i]) == span.size &&
            !memcmp(text, list->names[i], span.size))
            return true;
    return false;
}

bool replace_operator(Mutation *mutation, Span span)
{
    const Operators *list = list_operators(mutation->format);
    const char *name = list->names[choose_below(mutation, list->count)];
    return replace(mutation, span, name, strlen(name));
}

bool change_bytes(Mutation *mutation, Span span)
{
    const size_t width = choose_below(mutation, 2) ? sizeof(int32_t) : sizeof(int64_t);
    if (span.size >= width && choose_below(mutation, 2)) {
        const int64_t number = choose_number(mutation);
        const size_t offset = choose_below(mutation, span.size / width) * width;
        return replace(mutation, (Span){span.start + offset, width}, &number, width);
    }
    uint8_t *bytes = malloc(span.size + ROOM_TO_GROW);
    REQUIRE(bytes);
    memcpy(bytes, mutation->data + span.start, span.size);
    const size_t size = LLVMFuzzerMutate(bytes, span.size, span.size + ROOM_TO_GROW);
    const bool changed = replace(mutation, span, bytes, size);
    free(bytes);
    return changed;
}

size_t mutate_model(Mutation mutation)
{
    const bool is_xml = mutation.format == VINFER_FORMAT_OPENVINO_IR;
    if (choose_below(&mutation, 5) && (is_xml ? mutate_xml : mutate_protobuf)(&mutation))
        return mutation.size;
    return LLVMFuzzerMutate(mutation.data, mutation.size, mutation.capacity);
}
