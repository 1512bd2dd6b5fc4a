/* How failures travel. A function returns a negative VinferStatus and describes the cause in its
 * VinferError, with VINFER_FAIL from the module header. Callers pass the status on with TRY, and
 * may add what they know, such as the file's name. */
#pragma once

#include <vinfer/module.h>

#define OUT_OF_MEMORY(error) VINFER_FAIL(error, VINFER_ERROR_MEMORY, "out of memory")

/* Returns the status of a failed call. Only where nothing needs freeing. */
#define TRY(call)                        \
    do {                                 \
        const int tried_status = (call); \
        if (tried_status < 0)            \
            return tried_status;         \
    } while (0)

/* Put text before or after a message that is already there. `error` may be NULL. */
__attribute__((format(printf, 2, 3))) void error_prepend(VinferError *error, const char *format,
                                                         ...);
__attribute__((format(printf, 2, 3))) void error_append(VinferError *error, const char *format,
                                                        ...);
