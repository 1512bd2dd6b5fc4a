/* Where vinfer keeps what it can make or fetch again: vinfer/ in the user's cache folder, as the
 * XDG base directory specification names that. For the library and the modules alike. */
#pragma once

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The path of `name` in that folder. False if the user has none, or the path is too long. */
static inline bool user_cache_path(char path[PATH_MAX], const char *name)
{
    const char *cache = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    if (cache && cache[0] == '/')
        return snprintf(path, PATH_MAX, "%s/vinfer/%s", cache, name) < PATH_MAX;
    return home && home[0] == '/' &&
           snprintf(path, PATH_MAX, "%s/.cache/vinfer/%s", home, name) < PATH_MAX;
}

/* Makes a folder with all above it, as `mkdir -p` does. `path` is absolute. False sets errno. */
static inline bool make_folders(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        (void)mkdir(path, 0777); /* the last one's failure tells the cause */
        *slash = '/';
    }
    return !mkdir(path, 0777) || errno == EEXIST;
}
