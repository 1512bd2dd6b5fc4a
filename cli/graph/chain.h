/* The description of a filter chain: what -vf or -filter_complex says, or what a verb builds. */
#pragma once

#include <libavutil/bprint.h>
#include <libavutil/frame.h>

typedef struct Chain Chain;

/* Sees each frame at one point of the chain, on the chain's thread. Entries that it adds to the
 * empty `insert` run right after it from then on, so a verb can adapt to what a model does. */
typedef int (*ChainTap)(void *opaque, const AVFrame *frame, Chain *insert);

/* Makes a stage that a verb has written itself; see stage.h. */
struct Stage;
struct StageContext;
typedef int (*StageMaker)(struct Stage **stage, const struct StageContext *context, void *opaque);

typedef struct ChainEntry {
    char *name;      /* of vinfer's or libavfilter's filter; NULL for a tap or a verb's stage */
    char *arguments; /* with the one level of quoting that vinfer_filter_parse takes; or NULL */
    char *instance;  /* "@name", or NULL */
    char *inputs, *outputs; /* "[label]...", or NULL */
    char separator;         /* ',' or ';', between this entry and the next */
    int is_in_branch;       /* one of vinfer's filters, not fed by the entries before it alone */
    ChainTap tap;
    StageMaker make_stage;
    void *opaque;
} ChainEntry;

/* Zeroed, it is empty. */
struct Chain {
    ChainEntry *entries;
    int count;
    char *scaler_flags; /* for the scale filters that libavfilter adds by itself; or NULL */
    /* Of a tap's `insert`, at the first frame: its one entry gives other arguments to the next of
     * vinfer's filters, which must need the same frames with them. */
    int replaces_next;
};

/* Where a verb has frames that are marked as interlaced deinterlaced. Zeroed, they are not. */
typedef struct Deinterlacing {
    int is_on;
    int at;           /* after this many entries of the chain */
    int keeps_fields; /* to a frame for each field, not for each frame */
} Deinterlacing;

/* Appends the entries of a filter graph in FFmpeg's syntax. */
int chain_parse(Chain *chain, const char *text);

int chain_add(Chain *chain, const char *filter);
int chain_add_tap(Chain *chain, ChainTap tap, void *opaque);
int chain_add_stage(Chain *chain, StageMaker make_stage, void *opaque);

/* Sets an option of the entry added last. Both strings are taken as they are, with no escaping. */
int chain_set(Chain *chain, const char *key, const char *value);

void chain_free(Chain *chain);

/* Whether the library, and not libavfilter, has this filter. */
int is_vinfer_filter(const char *name);

/* Whether libavfilter cannot run the entry. */
int entry_is_own(const ChainEntry *entry);

/* Whether frames pass by one of those, so that the chain cannot simply be cut at each. */
int chain_bypasses(const Chain *chain);

/* Writes entries in FFmpeg's syntax. */
void chain_print(AVBPrint *text, const ChainEntry *entries, int count);
