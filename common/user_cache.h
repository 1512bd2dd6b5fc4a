/* Where vinfer keeps what it can make or fetch again: vinfer/ in the user's cache folder, as the
 * XDG base directory specification names that. For the library and the modules alike. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

/* The file appears whole or not at all. False sets errno. */
static inline bool write_cached(const void *data, size_t size, const char *path)
{
    char temporary[PATH_MAX + 8];
    (void)snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    const int descriptor = mkostemp(temporary, O_CLOEXEC);
    if (descriptor < 0)
        return false;
    (void)fchmod(descriptor, 0644); /* an image's builder fetches for its other users */
    FILE *file = fdopen(descriptor, "wb");
    const bool is_written = file && fwrite(data, 1, size, file) == size;
    const bool is_closed = !(file ? fclose(file) : close(descriptor));
    if (is_written && is_closed && !rename(temporary, path))
        return true;
    const int cause = errno;
    (void)unlink(temporary);
    errno = cause;
    return false;
}
