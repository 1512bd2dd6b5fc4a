/* Finds a library under its versioned name. Distributions ship libNAME.so only with the headers,
 * and most runtimes change their numbers with each release, so no list of names would last. */
#pragma once

/* Opens the highest `stem`.N... that the loader would find by that name, or gives NULL. */
void *open_versioned(const char *stem);
