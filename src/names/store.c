#include "names/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <libavutil/avstring.h>
#include <libavutil/error.h>
#include <libavutil/hash.h>

#include "base/error.h"
#include "names/download.h"
#include "user_cache.h"

enum { WAIT_MICROSECONDS = 100000 }; /* between offers to stop, while another process downloads */

static bool matches(VinferBinary content, const VinferNamedModel *model)
{
    struct AVHashContext *hash;
    uint8_t digits[2 * AV_HASH_MAX_SIZE + 1];
    if ((int64_t)content.size != model->size || av_hash_alloc(&hash, "SHA256") < 0)
        return false;
    av_hash_init(hash);
    av_hash_update(hash, content.data, content.size);
    av_hash_final_hex(hash, digits, sizeof digits);
    av_hash_freep(&hash);
    return !av_strcasecmp((const char *)digits, model->sha256);
}

static bool read_cached(VinferBinary *content, const VinferNamedModel *model)
{
    struct stat facts;
    if (!model->path || stat(model->path, &facts) || facts.st_size != model->size)
        return false;
    FILE *file = fopen(model->path, "rbe");
    if (!file)
        return false;
    content->size = fread(content->data, 1, model->size, file);
    (void)fclose(file);
    return matches(*content, model);
}

bool store_has(const VinferNamedModel *model)
{
    VinferBinary content = {model->path ? malloc(model->size) : NULL, 0};
    const bool has = content.data && read_cached(&content, model);
    free(content.data);
    return has;
}

/* Makes the cache's folder, and gives a descriptor that holds its lock, or -1. The lock only saves
 * a second download, so all goes on without it. The system frees it if its holder is killed. */
static int lock_folder(const VinferNamedModel *model)
{
    if (!model->path)
        return -1;
    char folder[PATH_MAX];
    av_strlcpy(folder, model->path, av_basename(model->path) - model->path);
    const int lock = make_folders(folder) ? open(folder, O_RDONLY | O_CLOEXEC) : -1;
    while (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK &&
           download_goes_on(model, 0))
        usleep(WAIT_MICROSECONDS);
    return lock;
}

static int keep(VinferBinary content, const VinferNamedModel *model, VinferError *error)
{
    if (model->path && write_cached(content.data, content.size, model->path))
        return VINFER_OK;
    return VINFER_FAIL(error, VINFER_ERROR_IO,
                       "cannot keep the model '%s' in %s: %s; set XDG_CACHE_HOME to a folder that "
                       "can be written",
                       model->name, model->path ? model->path : "a cache",
                       model->path ? av_err2str(AVERROR(errno)) : "HOME is not set");
}

static int fetch(VinferBinary *content, const VinferNamedModel *model, const Log *log,
                 VinferError *error)
{
    const bool is_spoilt = model->path && !access(model->path, F_OK);
    log_message(log, VINFER_LOG_NOTICE, "fetching the model '%s' (%.1f MB%s%s) from %s%s",
                model->name, (double)model->size / 1e6, model->licence ? ", " : "",
                model->licence ? model->licence : "", model->url,
                is_spoilt ? ", as the copy in the cache does not match" : "");
    int status = download(content, model, error);
    (void)download_goes_on(model, VINFER_DOWNLOAD_OVER);
    if (status >= 0 && !matches(*content, model))
        status = VINFER_FAIL(error, VINFER_ERROR_INVALID,
                             "what came does not match the model's SHA-256 checksum");
    if (status >= 0)
        return status;
    error_prepend(error, "cannot fetch the model '%s': ", model->name);
    error_append(error, "\nDownload %s and %s%s", model->url,
                 model->path ? "save it as " : "name that file", model->path ? model->path : "");
    if (is_spoilt)
        error_append(error, "\nThe file that is there does not match the checksum %s",
                     model->sha256);
    return status;
}

static int fetch_and_keep(VinferBinary *content, const VinferNamedModel *model, bool must_keep,
                          const Log *log, VinferError *error)
{
    VinferError warning;
    TRY(fetch(content, model, log, error));
    if (must_keep)
        return keep(*content, model, error);
    if (keep(*content, model, &warning) < 0)
        log_message(log, VINFER_LOG_WARNING, "%s", warning.message);
    return VINFER_OK;
}

int store_get(VinferBinary *content, const VinferNamedModel *model, bool must_keep, const Log *log,
              VinferError *error)
{
    if (!(content->data = malloc(model->size)))
        return OUT_OF_MEMORY(error);
    if (read_cached(content, model))
        return VINFER_OK;
    const int lock = lock_folder(model);
    int status = VINFER_OK;
    if (read_cached(content, model))
        (void)download_goes_on(model, VINFER_DOWNLOAD_OVER);
    else
        status = fetch_and_keep(content, model, must_keep, log, error);
    if (lock >= 0)
        close(lock);
    return status;
}
