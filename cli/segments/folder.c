#include "segments/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libavutil/bprint.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"
#include "base/signals.h"
#include "files/destination.h"

#define MANIFEST "manifest.json"
#define RECEIPT "receipt"
#define FINGERPRINT "input.json"
#define LOCK "lock"
#define SEGMENTS "segment-[0-9]*"

/* The bytes of the lock file that stand for the folder, and for segment 0. */
enum { FOLDER_BYTE = 0, FIRST_SEGMENT_BYTE = 2 };

int folder_name(Folder *folder, const char *output)
{
    const int length = snprintf(folder->path, sizeof folder->path, "%s.vinfer", output);
    return length < (int)sizeof folder->path ? STATUS_OK
                                             : fail_to_write(output, AVERROR(ENAMETOOLONG));
}

Path folder_file(const Folder *folder, const char *name)
{
    Path path;
    snprintf(path.text, sizeof path.text, "%s/%.60s", folder->path, name);
    return path;
}

Path folder_segment(const Folder *folder, int index)
{
    char name[32];
    snprintf(name, sizeof name, "segment-%05d", index);
    return folder_file(folder, name);
}

static int lock_byte(const Folder *folder, int byte, int access)
{
    const struct flock lock = {
        .l_type = access & FOLDER_ALONE ? F_WRLCK : F_RDLCK, .l_start = byte, .l_len = 1};
    if (fcntl(folder->lock, F_SETLK, &lock) == 0)
        return STATUS_OK;
    if (errno == EAGAIN || errno == EACCES) {
        if (!(access & FOLDER_WAIT))
            return FAIL("another vinfer is at work in %s; wait for it, or stop it", folder->path);
        notice("waiting for another vinfer that is at work in %s", folder->path);
        if (!signals_caught() && fcntl(folder->lock, F_SETLKW, &lock) == 0)
            return STATUS_OK;
    }
    if (signals_caught())
        return STATUS_FAILED;
    return FAIL("cannot lock %s: %s; write to a file system that has locks", folder->path,
                strerror(errno));
}

/* The last holder of the lock may have removed the folder. */
static int still_has_name(int file, const char *path)
{
    struct stat opened, named;
    return fstat(file, &opened) == 0 && stat(path, &named) == 0 && opened.st_ino == named.st_ino;
}

int folder_open(Folder *folder, int access)
{
    const Path lock = folder_file(folder, LOCK);
    while (!folder->is_open) {
        if (access & FOLDER_CREATE && mkdir(folder->path, 0777) != 0 && errno != EEXIST)
            return fail_to_write(folder->path, AVERROR(errno));
        if ((folder->lock = open(lock.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666)) < 0)
            return errno == ENOENT && !(access & FOLDER_CREATE)
                       ? STATUS_OK
                       : fail_to_write(lock.text, AVERROR(errno));
        const int status = lock_byte(folder, FOLDER_BYTE, access);
        folder->is_open = status == STATUS_OK && still_has_name(folder->lock, lock.text);
        if (!folder->is_open)
            close(folder->lock);
        TRY(status);
    }
    return STATUS_OK;
}

void folder_close(Folder *folder)
{
    if (folder->is_open)
        close(folder->lock);
    folder->is_open = 0;
}

int folder_claim(const Folder *folder, int segment)
{
    return lock_byte(folder, FIRST_SEGMENT_BYTE + segment, FOLDER_ALONE | FOLDER_WAIT);
}

/* Reads at most `limit` bytes. Gives an AVERROR. */
static int read_text(const char *path, AVBPrint *text, size_t limit)
{
    av_bprint_init(text, 0, AV_BPRINT_SIZE_UNLIMITED);
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return AVERROR(errno);
    char block[4096];
    ssize_t size = 0;
    while (text->len < limit && (size = read(file, block, FFMIN(sizeof block, limit))) > 0)
        av_bprint_append_data(text, block, size);
    const int error = size < 0 ? errno : av_bprint_is_complete(text) ? 0 : ENOMEM;
    close(file);
    return AVERROR(error);
}

static int write_text(const Folder *folder, const char *name, const char *text)
{
    Destination file = {.workshop = folder->path};
    int status = destination_open(&file, folder_file(folder, name).text);
    if (status == STATUS_OK) {
        avio_print(file.io, text, "\n");
        status = destination_commit(&file);
    }
    destination_close(&file);
    return status;
}

int folder_read_manifest(const Folder *folder, Manifest *manifest)
{
    const Path path = folder_file(folder, MANIFEST);
    AVBPrint text;
    const int result = read_text(path.text, &text, MAX_MANIFEST_BYTES + 1);
    int status = STATUS_OK;
    if (result >= 0)
        status = manifest_parse(manifest, text.str, text.len, path.text);
    else if (result != AVERROR(ENOENT))
        status = FAIL("cannot read %s: %s", path.text, av_err2str(result));
    av_bprint_finalize(&text, NULL);
    return status;
}

int folder_write_manifest(const Folder *folder, Manifest *manifest)
{
    char *text;
    TRY(manifest_print(manifest, &text));
    const int status = write_text(folder, MANIFEST, text);
    free(text);
    sync_folder_of(folder->path);
    return status;
}

int folder_write_receipt(const Folder *folder, Digest receipt)
{
    return write_text(folder, RECEIPT, receipt.text);
}

Digest folder_read_receipt(const Folder *folder)
{
    Digest receipt = {""};
    AVBPrint text;
    if (read_text(folder_file(folder, RECEIPT).text, &text, DIGEST_LENGTH) >= 0)
        snprintf(receipt.text, sizeof receipt.text, "%s", text.str);
    av_bprint_finalize(&text, NULL);
    return receipt;
}

json_t *folder_read_fingerprint(const Folder *folder)
{
    AVBPrint text;
    const int result = read_text(folder_file(folder, FINGERPRINT).text, &text, MAX_MANIFEST_BYTES);
    json_t *fingerprint = result >= 0 ? json_loadb(text.str, text.len, 0, NULL) : NULL;
    av_bprint_finalize(&text, NULL);
    return fingerprint;
}

int folder_write_fingerprint(const Folder *folder, const json_t *fingerprint)
{
    char *text = json_dumps(fingerprint, JSON_COMPACT);
    const int status = text ? write_text(folder, FINGERPRINT, text) : OUT_OF_MEMORY();
    free(text);
    return status;
}

/* Counts the files that match, and removes them if asked. */
static int find_files(const Folder *folder, const char *pattern, int removes)
{
    DIR *listing = opendir(folder->path);
    if (!listing)
        return 0;
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const int matches = fnmatch(pattern, entry->d_name, 0) == 0;
        if (matches && removes)
            unlinkat(dirfd(listing), entry->d_name, 0);
        count += matches;
    }
    closedir(listing);
    return count;
}

int folder_has_segments(const Folder *folder)
{
    return find_files(folder, SEGMENTS, 0) > 0;
}

void folder_sweep(const Folder *folder)
{
    find_files(folder, ".vinfer-*.part", 1);
}

void folder_remove(Folder *folder)
{
    static const char *const in_order[] = {SEGMENTS, FINGERPRINT, MANIFEST, RECEIPT, LOCK};
    folder_sweep(folder);
    for (int i = 0; i < COUNT(in_order); i++)
        find_files(folder, in_order[i], 1);
    folder_close(folder); /* first, since NFS keeps an open file under another name */
    if (rmdir(folder->path) != 0 && errno != ENOENT)
        warning("cannot remove %s: %s", folder->path, strerror(errno));
}
