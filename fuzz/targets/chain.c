/* The -vf parser: a chain that is accepted prints as text that parses to the same chain, and any
 * value that a verb sets comes through both levels of quoting unchanged. */
#include <string.h>

#include <libavutil/avstring.h>
#include <libavutil/mem.h>

#include "base/message.h"
#include "fuzz.h"
#include "graph/chain.h"

static int same_text(const char *a, const char *b)
{
    return a && b ? !strcmp(a, b) : a == b;
}

static void check_round_trip(const Chain *chain)
{
    AVBPrint text;
    av_bprint_init(&text, 0, AV_BPRINT_SIZE_UNLIMITED);
    av_bprintf(&text, "sws_flags=;"); /* so that no filter's name is taken for that prefix */
    chain_print(&text, chain->entries, chain->count);
    Chain again = {0};
    REQUIRE(chain_parse(&again, text.str) == STATUS_OK && again.count == chain->count);
    for (int i = 0; i < chain->count; i++) {
        const ChainEntry *a = &chain->entries[i], *b = &again.entries[i];
        REQUIRE(same_text(a->name, b->name) && same_text(a->arguments, b->arguments));
        REQUIRE(same_text(a->inputs, b->inputs) && same_text(a->outputs, b->outputs));
        REQUIRE(a->separator == b->separator);
    }
    chain_free(&again);
    av_bprint_finalize(&text, NULL);
}

static void check_value(const char *value)
{
    Chain chain = {0};
    REQUIRE(chain_add(&chain, "sr") == STATUS_OK && chain_set(&chain, "k", value) == STATUS_OK);
    check_round_trip(&chain);
    const char *rest = chain.entries->arguments + strlen("k=");
    char *read = av_get_token(&rest, ":");
    REQUIRE(same_text(read, value) && !*rest);
    av_free(read);
    chain_free(&chain);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    av_log_set_level(AV_LOG_QUIET);
    char *text = strndup((const char *)data, size);
    Chain chain = {0};
    REQUIRE(text);
    if (chain_parse(&chain, text) == STATUS_OK)
        check_round_trip(&chain);
    chain_free(&chain);
    check_value(text);
    free(text);
    return 0;
}
