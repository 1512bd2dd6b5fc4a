/* Notices a network source that has stopped sending.
 *
 * libavformat asks its interrupt callback about ten times a second while it waits for the network.
 * The watchdog is armed round each call that reads, and tells that callback when to give up. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "media/config.h"

/* Zeroed, it never gives up. */
typedef struct Watchdog {
    int64_t patience;      /* in AV_TIME_BASE units */
    atomic_llong deadline; /* by av_gettime_relative; 0 while it is not armed */
    atomic_int has_given_up;
} Watchdog;

void watchdog_init(Watchdog *watchdog, const InputConfig *config);

/* Whether opening the input waits for a sender to connect, which may rightly take any time. */
int awaits_sender(const InputConfig *config);

/* `more` is how long the call may take even with a sound source. */
void watchdog_arm(Watchdog *watchdog, int64_t more);
void watchdog_disarm(Watchdog *watchdog);

/* For the interrupt callback. Once true, it stays so. */
int watchdog_gives_up(Watchdog *watchdog);

/* Says that the source has stalled, and gives the status. `outcome` goes after the cause. */
int watchdog_fail(const Watchdog *watchdog, const char *name, const char *outcome);
