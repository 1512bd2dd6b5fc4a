#include "files/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <libavutil/avstring.h>
#include <libavutil/error.h>
#include <libavutil/mem.h>
#include <libavutil/random_seed.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"
#include "base/signals.h"
#include "files/names.h"

enum { MAX_LINKS = 40 };

int fail_to_write(const char *name, int error)
{
    const char *fix = "";
    if (error == AVERROR(ENOSPC) || error == AVERROR(EDQUOT) || error == AVERROR(EFBIG))
        fix = "; free some space, or write to another disk";
    else if (error == AVERROR(EPIPE))
        fix = "; the program that was reading it has stopped";
    else if (error == AVERROR(ENOENT))
        fix = "; create its folder first";
    else if (error == AVERROR(EACCES) || error == AVERROR(EROFS))
        fix = "; the file and its folder must both be writable";
    return FAIL("cannot write %s: %s%s", strcmp(name, "-") ? name : "to standard output",
                av_err2str(error), fix);
}

static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* Unlike realpath, also follows a link to a file that does not exist yet. */
static char *follow_links(const char *start)
{
    char *path = av_strdup(start);
    for (int i = 0; path && i < MAX_LINKS; i++) {
        char link[PATH_MAX];
        const ssize_t length = readlink(path, link, sizeof link);
        if (length <= 0)
            break;
        char *next = av_asprintf("%.*s%.*s", link[0] == '/' ? 0 : folder_length(path), path,
                                 (int)length, link);
        av_free(path);
        path = next;
    }
    return path;
}

int names_descriptor(const char *path)
{
    return av_strstart(path, "/dev/std", NULL) || av_strstart(path, "/dev/fd/", NULL) ||
           av_strstart(path, "/proc/", NULL);
}

static char *name_unfinished(const char *target, const char *workshop)
{
    const unsigned number = av_get_random_seed();
    const int folder = folder_length(target);
    if (workshop && folder == folder_length(workshop) && !strncmp(target, workshop, folder))
        return av_asprintf("%s/.vinfer-%08x.part", workshop, number);
    return av_asprintf("%.*s.vinfer-%08x.part", folder, target, number);
}

static int create_unfinished(Destination *destination, const char *path, const struct stat *old)
{
    if (old && access(path, W_OK) != 0)
        return fail_to_write(destination->name, AVERROR(errno));
    const char *target = destination->target = follow_links(path);
    if (!target)
        return OUT_OF_MEMORY();
    char *unfinished = name_unfinished(target, destination->workshop);
    if (!unfinished)
        return OUT_OF_MEMORY();
    const int file = open(unfinished, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0) {
        const int error = AVERROR(errno);
        av_free(unfinished);
        return fail_to_write(destination->name, error);
    }
    destination->unfinished = unfinished;
    if (old)
        fchmod(file, (old->st_mode & 0777) | S_IWUSR); /* not every file system has modes */
    close(file);
    return STATUS_OK;
}

int destination_reserve(Destination *destination, const char *name)
{
    if (!(destination->name = av_strdup(name)))
        return OUT_OF_MEMORY();
    const char *path = local_path(name);
    if (path && !names_descriptor(path)) {
        struct stat old;
        const int exists = stat(path, &old) == 0;
        if (!exists && (errno != ENOENT || !*path))
            return fail_to_write(name, AVERROR(errno));
        if (!exists || S_ISREG(old.st_mode))
            TRY(create_unfinished(destination, path, exists ? &old : NULL));
    }
    destination->url =
        url_of(destination->unfinished ? destination->unfinished : name, STDOUT_FILENO);
    return destination->url ? STATUS_OK : OUT_OF_MEMORY();
}

int destination_open(Destination *destination, const char *name)
{
    TRY(destination_reserve(destination, name));
    const int result = avio_open(&destination->io, destination->url, AVIO_FLAG_WRITE);
    return result < 0 ? fail_to_write(name, result) : STATUS_OK;
}

static struct {
    int are_shared;
    Destination files[8];
} reports;

void reports_begin(void)
{
    reports.are_shared = 1;
}

int destination_open_report(Destination *destination, const char *name)
{
    destination->spares_old_file = 1;
    if (!reports.are_shared)
        return destination_open(destination, name);
    for (Destination *file = reports.files; file < reports.files + COUNT(reports.files); file++) {
        if (file->name && strcmp(file->name, name) != 0)
            continue;
        file->spares_old_file = 1;
        destination->is_continued = file->name != NULL;
        if (!file->name && destination_open(file, name) != STATUS_OK) {
            destination_close(file);
            return STATUS_USAGE; /* it would fail for every file */
        }
        destination->io = file->io;
        destination->is_borrowed = 1;
        return STATUS_OK;
    }
    return USAGE("a folder can have %d reports", COUNT(reports.files));
}

int reports_end(int keep)
{
    int status = STATUS_OK;
    for (Destination *file = reports.files; file < reports.files + COUNT(reports.files); file++) {
        if (keep && file->name)
            status |= destination_commit(file);
        destination_close(file);
    }
    reports.are_shared = 0;
    return status;
}

static int sync_path(const char *path, int mode)
{
    const int file = open(path, mode | O_CLOEXEC);
    const int result = file < 0 || fsync(file) != 0 ? AVERROR(errno) : 0;
    if (file >= 0)
        close(file);
    return result;
}

void sync_folder_of(const char *path)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", folder_length(path), path);
    sync_path(folder, O_RDONLY);
}

static int step_aside(Destination *destination)
{
    if (!destination->unfinished || access(destination->target, F_OK) != 0)
        return STATUS_OK;
    char *aside = av_asprintf("%s.partial", destination->target);
    if (!aside)
        return OUT_OF_MEMORY();
    notice("%s is left as it was; the part that this run made is in %s", destination->name, aside);
    av_free(destination->target);
    destination->target = aside;
    return STATUS_OK;
}

static int close_data(Destination *destination)
{
    int result = 0;
    if (destination->io) {
        avio_flush(destination->io);
        result = destination->io->error;
        const int closed = avio_closep(&destination->io);
        result = result < 0 ? result : closed;
    }
    if (result >= 0 && destination->workshop && destination->unfinished)
        result = sync_path(destination->unfinished, O_WRONLY);
    return result < 0 ? fail_to_write(destination->name, result) : STATUS_OK;
}

static int take_name(Destination *destination)
{
    if (!destination->unfinished)
        return STATUS_OK;
    if (rename(destination->unfinished, destination->target) != 0)
        return fail_to_write(destination->name, AVERROR(errno));
    if (destination->workshop)
        sync_folder_of(destination->target);
    av_freep(&destination->unfinished);
    return STATUS_OK;
}

int destination_commit(Destination *destination)
{
    if (destination->is_borrowed)
        return STATUS_OK;
    if (destination->spares_old_file && signals_caught())
        TRY(step_aside(destination));
    TRY(close_data(destination));
    return take_name(destination);
}

int destinations_add(DestinationList *list, Destination *destination)
{
    return av_dynarray_add_nofree((void *)&list->items, &list->count, destination) < 0
               ? OUT_OF_MEMORY()
               : STATUS_OK;
}

/* Gives the file that is about to be replaced a hidden name, if there is one. Where a file cannot
 * have two names, it is without its own for a moment. */
static int keep_old_file(Destination *destination)
{
    struct stat old;
    if (lstat(destination->target, &old) != 0 || !S_ISREG(old.st_mode))
        return STATUS_OK;
    if (!(destination->old = name_unfinished(destination->target, NULL)))
        return OUT_OF_MEMORY();
    if (link(destination->target, destination->old) == 0 ||
        rename(destination->target, destination->old) == 0)
        return STATUS_OK;
    const int error = AVERROR(errno);
    av_freep(&destination->old);
    return fail_to_write(destination->name, error);
}

static void settle_old_file(Destination *destination, int is_restored)
{
    if (is_restored && destination->old)
        rename(destination->old, destination->target);
    else if (is_restored && destination->target && !destination->unfinished)
        unlink(destination->target);
    if (destination->old)
        unlink(destination->old);
    av_freep(&destination->old);
}

int destinations_commit(DestinationList *list, int status)
{
    for (int i = 0; status == STATUS_OK && i < list->count; i++)
        status = close_data(list->items[i]);
    int begun = 0;
    while (status == STATUS_OK && begun < list->count) {
        Destination *destination = list->items[begun++];
        if (destination->unfinished && begun < list->count) /* nothing can fail after the last */
            status = keep_old_file(destination);
        if (status == STATUS_OK)
            status = take_name(destination);
    }
    while (begun--)
        settle_old_file(list->items[begun], status != STATUS_OK);
    av_freep((void *)&list->items);
    list->count = 0;
    return status;
}

void destination_close(Destination *destination)
{
    if (destination->is_borrowed)
        destination->io = NULL;
    avio_closep(&destination->io);
    if (destination->unfinished)
        unlink(destination->unfinished);
    av_freep(&destination->unfinished);
    av_freep(&destination->target);
    av_freep(&destination->url);
    av_freep(&destination->name);
}
