#include "graph/filter_options.h"

#include <libavutil/avstring.h>
#include <libavutil/mem.h>
#include <string.h>

#include "base/message.h"

int filter_options_add(FilterOptions *options, const char *flag, const char *value)
{
    if (!strchr(value, '=') || *value == '=')
        return USAGE("%s takes KEY=VALUE, not '%s'; `vinfer -h filter=NAME` lists the keys", flag,
                     value);
    if (options->count == MAX_FILTER_OPTIONS)
        return USAGE("%s is given more than %d times", flag, MAX_FILTER_OPTIONS);
    options->items[options->count++] = value;
    return STATUS_OK;
}

int filter_options_take(void *opaque, const char *value)
{
    return filter_options_add(opaque, "--option", value);
}

int filter_options_set(const FilterOptions *options, const char *keys, Chain *chain)
{
    int status = STATUS_OK;
    for (int i = 0; status == STATUS_OK && i < options->count; i++) {
        const char *option = options->items[i], *equals = strchr(option, '=');
        char *key = av_strndup(option, equals - option);
        if (!key)
            return OUT_OF_MEMORY();
        if (!keys || av_match_name(key, keys))
            status = chain_set(chain, key, equals + 1);
        av_free(key);
    }
    return status;
}
