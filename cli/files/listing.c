#include "files/listing.h"

#include <dirent.h>
#include <errno.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/message.h"

int is_folder(const char *name)
{
    struct stat facts;
    return name && stat(name, &facts) == 0 && S_ISDIR(facts.st_mode);
}

static int add_file(Listing *listing, const char *path, const struct stat *facts, int number)
{
    const ListedFile file = {av_strdup(path), facts->st_size, facts->st_mtime, number};
    if (file.path && av_dynarray2_add((void **)&listing->files, &listing->count, sizeof file,
                                      (const uint8_t *)&file))
        return STATUS_OK;
    av_free(file.path);
    return OUT_OF_MEMORY();
}

typedef struct FolderWalk {
    Listing *listing;
    int descends;
    struct stat avoided; /* zeroed if there is none */
} FolderWalk;

static int walk_folder(FolderWalk *walk, const char *folder);

static int walk_entry(FolderWalk *walk, const char *path)
{
    struct stat facts = {0}, link;
    /* A link that leads nowhere is listed, so that it is reported like any unreadable file. */
    if (stat(path, &facts) != 0 || S_ISREG(facts.st_mode))
        return add_file(walk->listing, path, &facts, 0);
    if (!S_ISDIR(facts.st_mode) ||
        (facts.st_dev == walk->avoided.st_dev && facts.st_ino == walk->avoided.st_ino))
        return STATUS_OK;
    if (!walk->descends || (lstat(path, &link) == 0 && S_ISLNK(link.st_mode)))
        walk->listing->subfolders++;
    else if (walk_folder(walk, path) != STATUS_OK)
        walk->listing->unreadable++;
    return STATUS_OK;
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static int walk_folder(FolderWalk *walk, const char *folder)
{
    struct dirent **entries;
    const int count = scandir(folder, &entries, is_visible, versionsort);
    if (count < 0)
        return FAIL("cannot read the folder %s: %s", folder, strerror(errno));
    int status = STATUS_OK;
    for (int i = 0; i < count; i++) {
        char *path = av_asprintf("%s/%s", folder, entries[i]->d_name);
        if (status == STATUS_OK)
            status = path ? walk_entry(walk, path) : OUT_OF_MEMORY();
        av_free(path);
        free(entries[i]);
    }
    free((void *)entries);
    return status;
}

int list_folder(Listing *listing, const char *folder, int descends, const char *avoided)
{
    FolderWalk walk = {listing, descends, {0}};
    if (avoided)
        stat(avoided, &walk.avoided);
    return walk_folder(&walk, folder);
}

int number_in_name(const char *pattern, const char *name)
{
    /* The digits may start at any place, since "%%" before them is one character of the name. */
    for (const char *digits = name; *digits; digits++) {
        char numbered[NAME_MAX + 1];
        long number = 0;
        for (const char *end = digits; av_isdigit(*end) && number < INT_MAX / 10; end++) {
            number = number * 10 + (*end - '0');
            if (av_get_frame_filename(numbered, sizeof numbered, pattern, (int)number) >= 0 &&
                !strcmp(numbered, name))
                return (int)number;
        }
    }
    return -1;
}

static int by_number(const void *a, const void *b)
{
    return FFDIFFSIGN(((const ListedFile *)a)->number, ((const ListedFile *)b)->number);
}

int list_numbered(Listing *listing, const char *pattern, int first)
{
    const char *name = av_basename(pattern);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s.", (int)(name - pattern), pattern);
    DIR *folder = opendir(path);
    int status = STATUS_OK;
    for (const struct dirent *entry; folder && status == STATUS_OK && (entry = readdir(folder));) {
        struct stat facts;
        const int number = number_in_name(name, entry->d_name);
        if (number >= FFMAX(first, 0) &&
            av_get_frame_filename(path, sizeof path, pattern, number) >= 0 &&
            stat(path, &facts) == 0)
            status = add_file(listing, path, &facts, number);
    }
    if (folder)
        closedir(folder);
    if (listing->count)
        qsort(listing->files, listing->count, sizeof *listing->files, by_number);
    return status;
}

void listing_free(Listing *listing)
{
    for (int i = 0; i < listing->count; i++)
        av_free(listing->files[i].path);
    av_free(listing->files);
    *listing = (Listing){0};
}
