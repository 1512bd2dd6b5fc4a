#include "graph/entry_options.h"

#include <libavfilter/avfilter.h>
#include <libavutil/avstring.h>
#include <libavutil/opt.h>

#include "base/message.h"

int entry_filter(const ChainEntry *entry, VinferFilter **filter)
{
    VinferError error;
    int result = vinfer_filter_create(filter, entry->name, &error);
    if (result >= 0)
        result = vinfer_filter_parse(*filter, entry->arguments, &error);
    return result < 0 ? fail_with(entry->name, result, &error) : STATUS_OK;
}

static int options_of_vinfer(const ChainEntry *entry, AVDictionary **options)
{
    VinferFilter *filter;
    int status = entry_filter(entry, &filter);
    const char *name, *value;
    for (int i = 0; status == STATUS_OK && (name = vinfer_filter_given(filter, i, &value)); i++)
        if (av_dict_set(options, name, value, AV_DICT_MATCH_CASE) < 0)
            status = OUT_OF_MEMORY();
    vinfer_filter_free(&filter);
    return status;
}

/* libavfilter gives positions to a filter's options in order, synonyms aside. */
static const char *name_at(const AVFilter *filter, int position)
{
    int offset = -1;
    for (const AVOption *option = NULL; (option = av_opt_next(&filter->priv_class, option));) {
        if (option->type == AV_OPT_TYPE_CONST || option->offset == offset)
            continue;
        offset = option->offset;
        if (!position--)
            return option->name;
    }
    return "arguments";
}

static int options_of_libavfilter(const ChainEntry *entry, AVDictionary **options)
{
    const AVFilter *filter = avfilter_get_by_name(entry->name);
    const char *rest = entry->arguments;
    for (int position = 0; rest && *rest; position++, rest += *rest != '\0') {
        char *key, *value;
        if (av_opt_get_key_value(&rest, "=", ":", AV_OPT_FLAG_IMPLICIT_KEY, &key, &value) < 0)
            return OUT_OF_MEMORY();
        const int result =
            av_dict_set(options, key ? key : name_at(filter, position), value, AV_DICT_MATCH_CASE);
        av_free(key);
        av_free(value);
        if (result < 0)
            return OUT_OF_MEMORY();
    }
    return STATUS_OK;
}

int entry_options(const ChainEntry *entry, AVDictionary **options)
{
    *options = NULL;
    return is_vinfer_filter(entry->name) ? options_of_vinfer(entry, options)
                                         : options_of_libavfilter(entry, options);
}

int option_names_file(const char *name)
{
    return av_match_name(name, "labels,file,fontfile,psfile");
}
