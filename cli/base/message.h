/* Messages on standard error, and the statuses that the command's functions return.
 * A function that fails prints why, once, and returns the exit status. All are thread-safe. */
#pragma once

#include <vinfer/vinfer.h>

enum { STATUS_OK = 0, STATUS_FAILED = 1, STATUS_USAGE = 2 };

/* Returns the status of a failed call. Only where nothing needs freeing. */
#define TRY(call)                        \
    do {                                 \
        const int tried_status = (call); \
        if (tried_status != STATUS_OK)   \
            return tried_status;         \
    } while (0)

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

/* Prints one line, if -loglevel lets it through. `level` is an AV_LOG_ level. */
__attribute__((format(printf, 2, 3))) void message(int level, const char *format, ...);
__attribute__((format(printf, 1, 2))) void print_error(const char *format, ...);
__attribute__((format(printf, 1, 2))) void warning(const char *format, ...);
/* vinfer did other than the obvious, for a reason. */
__attribute__((format(printf, 1, 2))) void notice(const char *format, ...);

#define FAIL(...) (print_error(__VA_ARGS__), STATUS_FAILED)
#define USAGE(...) (print_error(__VA_ARGS__), STATUS_USAGE)
#define OUT_OF_MEMORY() FAIL("out of memory")

/* Prints the failure of a library call, after `subject` unless that is NULL. */
int fail_with(const char *subject, int vinfer_status, const VinferError *error);

/* A VinferLogCallback. `name` is a string to print before each message, or NULL. */
void log_library(void *name, VinferLogLevel level, const char *text);

/* Routes FFmpeg's log through this file. An error from a demuxer whose `opaque` is set adds one
 * to the atomic_int that it points to. */
void message_init(void);

/* Takes a value of -loglevel. */
int message_set_level(const char *value);

/* Between calls with 1 and 0, drops what FFmpeg logs on this thread. */
void message_mute(int mute);

/* Between calls with 1 and 0, drops this thread's warnings and notices. */
void message_hush(int hush);

/* Between calls with 1 and 0, this thread's errors are printed as warnings. */
void message_soften(int soften);

/* Names the file, one of many, that this thread's messages are about; NULL for none. A warning or
 * notice that was given for another such file is then only counted. */
void message_set_subject(const char *name);
const char *message_subject(void);

/* Says of how many more files each of those was true. */
void message_tell_repeats(void);

/* Shows a line that the next status line or message replaces. NULL wipes it. */
void message_status_line(const char *text);
