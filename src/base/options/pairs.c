#include "base/options/pairs.h"

#include <libavutil/avstring.h>
#include <libavutil/mem.h>
#include <string.h>

#include "base/error.h"

#define SPACES " \n\t\r"
#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./"

static int read_pair(Pair *pair, const char **text, const char *separator, VinferError *error)
{
    *pair = (Pair){0};
    const char *key = *text + strspn(*text, SPACES);
    const size_t length = strspn(key, KEY_CHARACTERS);
    const char *after = key + length + strspn(key + length, SPACES);
    if (*after == '=') {
        if (!(pair->key = av_strndup(key, length)))
            return OUT_OF_MEMORY(error);
        *text = after + 1;
    }
    if (!(pair->value = av_get_token(text, separator)))
        return OUT_OF_MEMORY(error);
    if (**text)
        ++*text;
    return VINFER_OK;
}

int pairs_split(Pairs *pairs, const char *text, const char *separator, VinferError *error)
{
    pairs->count = 0;
    int status = VINFER_OK;
    while (status >= 0 && text[strspn(text, SPACES)]) {
        if (pairs->count == MAX_PAIRS)
            status = VINFER_FAIL(error, VINFER_ERROR_USAGE, "more than %d options", MAX_PAIRS);
        else
            status = read_pair(&pairs->items[pairs->count++], &text, separator, error);
    }
    if (status < 0)
        pairs_free(pairs);
    return status;
}

void pairs_free(Pairs *pairs)
{
    for (int i = 0; i < pairs->count; i++) {
        av_free(pairs->items[i].key);
        av_free(pairs->items[i].value);
    }
    pairs->count = 0;
}
