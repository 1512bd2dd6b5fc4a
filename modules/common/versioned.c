#include "common/versioned.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Keeps the file's name in `best` if it is a higher version. "libx.so.1-gdb.py" is none. */
static void offer(char best[NAME_MAX + 1], const char *path, const char *stem)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const size_t length = strlen(stem);
    if (!strncmp(name, stem, length) && name[length] == '.' &&
        !name[length + strspn(name + length, ".0123456789")] && strverscmp(name, best) > 0)
        (void)snprintf(best, NAME_MAX + 1, "%.*s", NAME_MAX, name);
}

static void search_folder(char best[NAME_MAX + 1], const char *folder, const char *stem)
{
    char pattern[PATH_MAX];
    glob_t found;
    if (snprintf(pattern, sizeof pattern, "%s/%s.*", folder, stem) >= (int)sizeof pattern ||
        glob(pattern, GLOB_NOSORT, NULL, &found))
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        offer(best, found.gl_pathv[i], stem);
    globfree(&found);
}

/* The run paths, LD_LIBRARY_PATH and the system's folders, up to the first that has a version. */
static void search_path(char best[NAME_MAX + 1], const char *stem)
{
    static const char anchor;
    Dl_info symbol;
    Dl_serinfo sizes, *path;
    void *self;
    if (!dladdr1(&anchor, &symbol, &self, RTLD_DL_LINKMAP) ||
        dlinfo(self, RTLD_DI_SERINFOSIZE, &sizes) || !(path = malloc(sizes.dls_size)))
        return;
    *path = sizes;
    if (!dlinfo(self, RTLD_DI_SERINFO, path))
        for (unsigned i = 0; i < path->dls_cnt && !*best; i++)
            search_folder(best, path->dls_serpath[i].dls_name, stem);
    free(path);
}

/* The loader knows the folders of ld.so.conf only by ldconfig's cache, which in all its formats
 * holds each library's path as a C string. */
static void search_cache(char best[NAME_MAX + 1], const char *stem)
{
    FILE *cache = fopen("/etc/ld.so.cache", "rbe");
    if (!cache)
        return;
    char *text = NULL;
    size_t room = 0;
    while (getdelim(&text, &room, '\0', cache) > 0)
        offer(best, text, stem);
    free(text);
    (void)fclose(cache);
}

void *open_versioned(const char *stem)
{
    char best[NAME_MAX + 1] = "";
    search_path(best, stem);
    if (!*best)
        search_cache(best, stem);
    return *best ? dlopen(best, RTLD_LAZY | RTLD_LOCAL) : NULL;
}
