/* A folder's manifest: what is accepted has cuts in order, and prints as a manifest that is
 * accepted with the same checksum. */
#include <string.h>

#include <libavutil/log.h>

#include "base/message.h"
#include "fuzz.h"
#include "segments/manifest.h"

static void check_round_trip(Manifest *manifest)
{
    const Cuts *cuts = &manifest->cuts;
    REQUIRE(cuts->time_base.num > 0 && cuts->time_base.den > 0 && cuts->count <= MAX_SEGMENTS);
    for (int i = 1; i < cuts->count; i++)
        REQUIRE(cuts->segments[i].start > cuts->segments[i - 1].start);
    char *text;
    Manifest again = {0};
    REQUIRE(manifest_print(manifest, &text) == STATUS_OK);
    REQUIRE(manifest_parse(&again, text, strlen(text), "printed") == STATUS_OK);
    REQUIRE(!strcmp(again.checksum.text, manifest->checksum.text));
    REQUIRE(again.cuts.count == cuts->count && json_equal(again.identity, manifest->identity));
    manifest_free(&again);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    av_log_set_level(AV_LOG_QUIET);
    Manifest manifest = {0};
    const int status = manifest_parse(&manifest, (const char *)data, size, "input");
    REQUIRE(status != STATUS_OK || *manifest.checksum.text);
    if (*manifest.checksum.text) /* it passed all but the comparison, which no fuzzer would */
        check_round_trip(&manifest);
    manifest_free(&manifest);
    return 0;
}
