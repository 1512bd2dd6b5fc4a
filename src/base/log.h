/* Messages for the program's log callback. Safe from any thread. */
#pragma once

#include <vinfer/vinfer.h>

typedef struct Log {
    VinferLogCallback callback; /* NULL: silent */
    void *opaque;
} Log;

__attribute__((format(printf, 3, 4))) void log_message(const Log *log, VinferLogLevel level,
                                                       const char *format, ...);
