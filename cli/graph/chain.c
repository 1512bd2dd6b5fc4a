#include "graph/chain.h"

#include <libavutil/avstring.h>
#include <libavutil/mem.h>
#include <string.h>

#include "base/message.h"

#define SPACES " \n\t\r"

enum { MAX_ENTRIES = 10000 };

int is_vinfer_filter(const char *name)
{
    const VinferFilterInfo *info;
    for (int i = 0; name && (info = vinfer_filter_info(i)); i++)
        if (!strcmp(info->name, name))
            return 1;
    return 0;
}

static int append(Chain *chain, ChainEntry entry)
{
    if (chain->count == MAX_ENTRIES)
        return USAGE("the filter chain has more than %d filters", MAX_ENTRIES);
    ChainEntry *entries = av_realloc_array(chain->entries, chain->count + 1, sizeof *entries);
    if (!entries)
        return OUT_OF_MEMORY();
    entry.separator = ',';
    entries[chain->count++] = entry;
    chain->entries = entries;
    return STATUS_OK;
}

static ChainEntry *last_entry(Chain *chain)
{
    return &chain->entries[chain->count - 1];
}

int chain_add(Chain *chain, const char *filter)
{
    TRY(append(chain, (ChainEntry){0}));
    return (last_entry(chain)->name = av_strdup(filter)) ? STATUS_OK : OUT_OF_MEMORY();
}

int chain_add_tap(Chain *chain, ChainTap tap, void *opaque)
{
    return append(chain, (ChainEntry){.tap = tap, .opaque = opaque});
}

int chain_add_stage(Chain *chain, StageMaker make_stage, void *opaque)
{
    return append(chain, (ChainEntry){.make_stage = make_stage, .opaque = opaque});
}

static void print_escaped(AVBPrint *text, const char *value, const char *special)
{
    av_bprint_escape(text, value, special, AV_ESCAPE_MODE_BACKSLASH, 0);
}

int chain_set(Chain *chain, const char *key, const char *value)
{
    ChainEntry *entry = last_entry(chain);
    AVBPrint text;
    av_bprint_init(&text, 0, AV_BPRINT_SIZE_UNLIMITED);
    if (entry->arguments)
        av_bprintf(&text, "%s:", entry->arguments);
    print_escaped(&text, key, ":=");
    av_bprint_chars(&text, '=', 1);
    print_escaped(&text, value, ":");
    const int complete = av_bprint_is_complete(&text);
    av_freep(&entry->arguments);
    return av_bprint_finalize(&text, &entry->arguments) >= 0 && complete ? STATUS_OK
                                                                         : OUT_OF_MEMORY();
}

static int parse_labels(const char **cursor, char **labels)
{
    const char *start = *cursor + strspn(*cursor, SPACES), *end = start;
    for (*cursor = start; **cursor == '['; *cursor = end + strspn(end, SPACES)) {
        end = strchr(*cursor, ']');
        if (!end)
            return USAGE("in the filters, the label at '%.40s' has no closing ]", *cursor);
        end++;
    }
    if (end > start && !(*labels = av_strndup(start, end - start)))
        return OUT_OF_MEMORY();
    return STATUS_OK;
}

/* [inputs]name@instance=arguments[outputs] */
static int parse_entry(ChainEntry *entry, const char **cursor)
{
    TRY(parse_labels(cursor, &entry->inputs));
    if (!(entry->name = av_get_token(cursor, "=,;[")))
        return OUT_OF_MEMORY();
    char *instance = strchr(entry->name, '@');
    if (instance) {
        if (!(entry->instance = av_strdup(instance)))
            return OUT_OF_MEMORY();
        *instance = '\0';
    }
    if (!*entry->name)
        return USAGE("in the filters, a filter's name is missing before '%.40s'", *cursor);
    if (**cursor == '=') {
        ++*cursor;
        if (!(entry->arguments = av_get_token(cursor, "[],;")))
            return OUT_OF_MEMORY();
    }
    TRY(parse_labels(cursor, &entry->outputs));
    if (**cursor && !strchr(",;", **cursor))
        return USAGE(
            "in the filters, expected a comma before '%.40s'; inside a value, write [ ] , and ; "
            "between single quotes",
            *cursor);
    if (**cursor)
        entry->separator = *(*cursor)++;
    return STATUS_OK;
}

/* Whether frames pass from entry `index` to the entries after it, and to nowhere else. */
static int feeds_rest(const Chain *chain, int index)
{
    const ChainEntry *entry = &chain->entries[index];
    if (!entry->outputs)
        return entry->separator == ',';
    for (int i = index + 1; i < chain->count; i++) {
        const ChainEntry *later = &chain->entries[i];
        if (later->inputs && strstr(later->inputs, entry->outputs))
            return 1;
        if (is_vinfer_filter(later->name))
            break;
    }
    return 0;
}

static void mark_branches(Chain *chain, int first)
{
    for (int i = first; i < chain->count; i++)
        chain->entries[i].is_in_branch = is_vinfer_filter(chain->entries[i].name) &&
                                         ((i > first && !feeds_rest(chain, i - 1)) ||
                                          (i + 1 < chain->count && !feeds_rest(chain, i)));
}

int entry_is_own(const ChainEntry *entry)
{
    return !entry->name || is_vinfer_filter(entry->name);
}

/* `label` starts with one in brackets. */
static int has_label(const char *labels, const char *label)
{
    return labels && memmem(labels, strlen(labels), label, strcspn(label, "]") + 1);
}

/* Whether the next entry that mentions a label of entry `index` lies beyond one of vinfer's own. */
static int reaches_past_own(const Chain *chain, int index, const char *label)
{
    int has_passed = 0;
    for (const ChainEntry *later = &chain->entries[index + 1];
         later < chain->entries + chain->count; later++) {
        if (has_label(later->inputs, label) || has_label(later->outputs, label))
            return has_passed;
        has_passed |= entry_is_own(later);
    }
    return 0;
}

static int any_reaches_past_own(const Chain *chain, int index, const char *labels)
{
    for (; labels && (labels = strchr(labels, '[')); labels++)
        if (reaches_past_own(chain, index, labels))
            return 1;
    return 0;
}

int chain_bypasses(const Chain *chain)
{
    for (int i = 0; i < chain->count; i++) {
        const ChainEntry *entry = &chain->entries[i];
        if (entry->is_in_branch || any_reaches_past_own(chain, i, entry->outputs) ||
            any_reaches_past_own(chain, i, entry->inputs))
            return 1;
    }
    return 0;
}

int chain_parse(Chain *chain, const char *text)
{
    const int first = chain->count;
    const char *flags;
    text += strspn(text, SPACES);
    if (av_strstart(text, "sws_flags=", &flags) && strchr(flags, ';')) {
        text = strchr(flags, ';') + 1;
        av_free(chain->scaler_flags);
        if (!(chain->scaler_flags = av_strndup(flags, text - 1 - flags)))
            return OUT_OF_MEMORY();
    }
    do {
        TRY(append(chain, (ChainEntry){0}));
        TRY(parse_entry(last_entry(chain), &text));
        text += strspn(text, SPACES);
    } while (*text);
    last_entry(chain)->separator = ',';
    mark_branches(chain, first);
    return STATUS_OK;
}

void chain_print(AVBPrint *text, const ChainEntry *entries, int count)
{
    for (int i = 0; i < count; i++) {
        const ChainEntry *entry = &entries[i];
        if (entry->inputs)
            av_bprintf(text, "%s", entry->inputs);
        print_escaped(text, entry->name ? entry->name : "...", "=,;[");
        if (entry->instance)
            print_escaped(text, entry->instance, "=,;[");
        if (entry->arguments) {
            av_bprint_chars(text, '=', 1);
            print_escaped(text, entry->arguments, "[],;");
        }
        if (entry->outputs)
            av_bprintf(text, "%s", entry->outputs);
        if (i + 1 < count)
            av_bprint_chars(text, entry->separator, 1);
    }
}

void chain_free(Chain *chain)
{
    for (int i = 0; i < chain->count; i++) {
        ChainEntry *entry = &chain->entries[i];
        av_free(entry->name);
        av_free(entry->arguments);
        av_free(entry->instance);
        av_free(entry->inputs);
        av_free(entry->outputs);
    }
    av_free(chain->entries);
    av_free(chain->scaler_flags);
    *chain = (Chain){0};
}
