/* A filter's arguments. The first byte picks the filter. */
#include <string.h>
#include <vinfer/vinfer.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const VinferFilterInfo *info = size ? vinfer_filter_info(data[0] % 8) : NULL;
    char *arguments = info ? strndup((const char *)data + 1, size - 1) : NULL;
    VinferFilter *filter;
    if (arguments && vinfer_filter_create(&filter, info->name, NULL) == VINFER_OK) {
        VinferError error = {""};
        const int status = vinfer_filter_parse(filter, arguments, &error);
        REQUIRE(status == VINFER_OK || (status == VINFER_ERROR_USAGE && error.message[0]));
        vinfer_filter_free(&filter);
    }
    free(arguments);
    return 0;
}
