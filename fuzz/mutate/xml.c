/* Changes one attribute of an IR, or one number of its weights. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "mutation.h"

/* The first `word` after a random place; NULL if there is none. */
static const uint8_t *choose_word(Mutation *mutation, size_t end, const void *word, size_t size)
{
    const size_t start = choose_below(mutation, end);
    const uint8_t *found = memmem(mutation->data + start, end - start, word, size);
    return found ? found : memmem(mutation->data, end, word, size);
}

/* What lies between the first two quotes after `from`; empty at `end` if there are none. */
static Span quoted(const Mutation *mutation, const uint8_t *from, size_t end)
{
    const uint8_t *limit = mutation->data + end;
    const uint8_t *open = from ? memchr(from, '"', limit - from) : NULL;
    const uint8_t *close = open ? memchr(open + 1, '"', limit - open - 1) : NULL;
    return close ? (Span){open + 1 - mutation->data, close - open - 1} : (Span){end, 0};
}

static Span choose_value(Mutation *mutation, size_t end, const char *element)
{
    Span value = quoted(mutation, choose_word(mutation, end, element, strlen(element)), end);
    for (size_t skip = choose_below(mutation, 6); skip && value.start + value.size + 1 < end;
         skip--)
        value = quoted(mutation, mutation->data + value.start + value.size + 1, end);
    return value;
}

/* One item of a list such as 1,3,8,8. */
static Span choose_item(Mutation *mutation, Span list)
{
    size_t start = list.start + choose_below(mutation, list.size), end = start;
    while (start > list.start && mutation->data[start - 1] != ',')
        start--;
    while (end < list.start + list.size && mutation->data[end] != ',')
        end++;
    return (Span){start, end - start};
}

bool mutate_xml(Mutation *mutation)
{
    const size_t end = strnlen((const char *)mutation->data, mutation->size);
    const Span value = choose_value(mutation, end, choose_below(mutation, 3) ? "<data" : "<edge ");
    switch (choose_below(mutation, 6)) {
    case 0: {
        const Span type = quoted(mutation, choose_word(mutation, end, " type=", 6), end);
        return is_operator(mutation, type) && replace_operator(mutation, type);
    }
    case 1: { /* a tensor's numbers, which lie at its offset and need not be aligned */
        const size_t start = end + 1 + choose_below(mutation, mutation->size - end);
        return start + 8 <= mutation->size && change_bytes(mutation, (Span){start, 8});
    }
    case 2: {
        const Span other = choose_value(mutation, end, "<data");
        return replace(mutation, value, mutation->data + other.start, other.size);
    }
    case 3:
        return change_bytes(mutation, value);
    default: {
        char text[24];
        const int size = snprintf(text, sizeof text, "%" PRId64, choose_number(mutation));
        return replace(mutation, choose_item(mutation, value), text, size);
    }
    }
}
