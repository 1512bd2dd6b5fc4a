/* The files that a folder or a pattern stands for, in the order in which people number them:
 * "2.png" comes before "10.png". */
#pragma once

#include <stdint.h>

typedef struct ListedFile {
    char *path;
    int64_t bytes;
    int64_t changed; /* in seconds since 1970 */
    int number;      /* in a numbered sequence */
} ListedFile;

/* Zeroed, it is empty. */
typedef struct Listing {
    ListedFile *files;
    int count;
    int subfolders; /* that were not entered */
    int unreadable; /* subfolders, each of which was reported */
} Listing;

int is_folder(const char *name);

/* Lists regular files and links to them, but none that is hidden. With `descends` it enters the
 * subfolders, except links to folders and the folder `avoided`, which may be NULL. Each path is
 * `folder`, a slash and the rest. */
int list_folder(Listing *listing, const char *folder, int descends, const char *avoided);

/* Lists the files of a pattern such as "frames/%04d.png" whose number is `first` or more. */
int list_numbered(Listing *listing, const char *pattern, int first);

/* The number that `pattern` gives the file `name`, or -1. Neither has a folder in it. */
int number_in_name(const char *pattern, const char *name);

void listing_free(Listing *listing);
