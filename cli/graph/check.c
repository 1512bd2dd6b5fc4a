#include "graph/check.h"

#include <libavfilter/avfilter.h>
#include <libavutil/opt.h>
#include <string.h>

#include "base/message.h"
#include "base/nearest.h"

int check_filter_name(const char *name)
{
    if (avfilter_get_by_name(name))
        return STATUS_OK;
    NearestWord nearest = {.wanted = name};
    const VinferFilterInfo *info;
    for (int i = 0; (info = vinfer_filter_info(i)); i++)
        nearest_offer(&nearest, info->name);
    void *cursor = NULL;
    for (const AVFilter *filter; (filter = av_filter_iterate(&cursor));)
        nearest_offer(&nearest, filter->name);
    return USAGE("there is no filter '%s'%s", name,
                 nearest_hint(&nearest, "", "; vinfer -filters lists them"));
}

static int check_option(const AVFilter *filter, const char *key)
{
    static const char *const common[] = {"enable", "threads", "thread_type", "extra_hw_frames"};
    for (int i = 0; i < COUNT(common); i++)
        if (!strcmp(key, common[i]))
            return STATUS_OK;
    NearestWord nearest = {.wanted = key};
    /* With no near name, it may be a filter that reads its own arguments: FFmpeg will tell. */
    if (class_has_option(filter->priv_class, &nearest) || !nearest.best)
        return STATUS_OK;
    return USAGE("%s has no option '%s'%s", filter->name, key, nearest_hint(&nearest, "", ""));
}

int check_entry(const ChainEntry *entry)
{
    TRY(check_filter_name(entry->name));
    const AVFilter *filter = avfilter_get_by_name(entry->name);
    const char *rest = filter->priv_class ? entry->arguments : NULL;
    int status = STATUS_OK;
    while (status == STATUS_OK && rest && *rest) {
        char *key, *value;
        if (av_opt_get_key_value(&rest, "=", ":", AV_OPT_FLAG_IMPLICIT_KEY, &key, &value) < 0)
            return OUT_OF_MEMORY();
        if (key)
            status = check_option(filter, key);
        av_free(key);
        av_free(value);
        rest += *rest != '\0';
    }
    return status;
}
