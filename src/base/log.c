#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

void log_message(const Log *log, VinferLogLevel level, const char *format, ...)
{
    if (!log->callback)
        return;
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    log->callback(log->opaque, level, message);
}
