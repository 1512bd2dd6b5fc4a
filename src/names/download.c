#include "names/download.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

enum { CONNECT_SECONDS = 20, STALLED_SECONDS = 30, MAX_REDIRECTS = 10 };

/* From curl/curl.h. They are fixed for as long as the library is libcurl.so.4. */
enum {
    CURL_ERROR_SIZE = 256,
    CURL_GLOBAL_DEFAULT = 3,
    CURLOPT_LOW_SPEED_LIMIT = 19,
    CURLOPT_LOW_SPEED_TIME = 20,
    CURLOPT_NOPROGRESS = 43,
    CURLOPT_FAILONERROR = 45,
    CURLOPT_FOLLOWLOCATION = 52,
    CURLOPT_MAXREDIRS = 68,
    CURLOPT_CONNECTTIMEOUT = 78,
    CURLOPT_NOSIGNAL = 99,
    CURLOPT_WRITEDATA = 10001,
    CURLOPT_URL = 10002,
    CURLOPT_ERRORBUFFER = 10010,
    CURLOPT_USERAGENT = 10018,
    CURLOPT_XFERINFODATA = 10057,
    CURLOPT_CAINFO = 10065,
    CURLOPT_WRITEFUNCTION = 20011,
    CURLOPT_XFERINFOFUNCTION = 20219,
};

static struct {
    int (*global_init)(long flags);
    void *(*easy_init)(void);
    int (*easy_setopt)(void *handle, int option, ...);
    int (*easy_perform)(void *handle);
    void (*easy_cleanup)(void *handle);
    bool is_loaded;
} curl;

static pthread_mutex_t listener_lock = PTHREAD_MUTEX_INITIALIZER;
static struct DownloadListener {
    VinferDownloadCallback callback;
    void *opaque;
} listener;

typedef struct Download {
    const VinferNamedModel *model;
    VinferBinary *content;
    bool is_too_long, was_stopped;
} Download;

void vinfer_set_download_callback(VinferDownloadCallback callback, void *opaque)
{
    pthread_mutex_lock(&listener_lock);
    listener = (struct DownloadListener){callback, opaque};
    pthread_mutex_unlock(&listener_lock);
}

bool download_goes_on(const VinferNamedModel *model, int64_t received)
{
    pthread_mutex_lock(&listener_lock);
    const struct DownloadListener now = listener;
    pthread_mutex_unlock(&listener_lock);
    return !now.callback || !now.callback(now.opaque, model, received);
}

static void load_curl(void)
{
    void *library = dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        library = dlopen("libcurl-gnutls.so.4", RTLD_LAZY | RTLD_LOCAL); /* Debian's git has this */
#define FIND(name) (*(void **)&curl.name = dlsym(library, "curl_" #name))
    curl.is_loaded = library && FIND(global_init) && FIND(easy_init) && FIND(easy_setopt) &&
                     FIND(easy_perform) && FIND(easy_cleanup) &&
                     !curl.global_init(CURL_GLOBAL_DEFAULT);
#undef FIND
}

static size_t receive(char *data, size_t one, size_t size, void *opaque)
{
    (void)one;
    Download *state = opaque;
    VinferBinary *content = state->content;
    if ((state->is_too_long = size > (size_t)state->model->size - content->size))
        return 0;
    memcpy(content->data + content->size, data, size);
    content->size += size;
    return size;
}

/* libcurl calls this about once a second even while nothing comes. */
static int report(void *opaque, int64_t to_get, int64_t got, int64_t to_send, int64_t sent)
{
    (void)to_get, (void)got, (void)to_send, (void)sent;
    Download *state = opaque;
    return state->was_stopped |= !download_goes_on(state->model, (int64_t)state->content->size);
}

static void configure(void *handle, Download *state, char cause[CURL_ERROR_SIZE])
{
    curl.easy_setopt(handle, CURLOPT_URL, state->model->url);
    curl.easy_setopt(handle, CURLOPT_USERAGENT, "vinfer/" VINFER_VERSION);
    curl.easy_setopt(handle, CURLOPT_ERRORBUFFER, cause);
    curl.easy_setopt(handle, CURLOPT_FAILONERROR, 1L);
    curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl.easy_setopt(handle, CURLOPT_FOLLOWLOCATION, 1L);
    curl.easy_setopt(handle, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
    curl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl.easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl.easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, (long)STALLED_SECONDS);
    curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    curl.easy_setopt(handle, CURLOPT_WRITEDATA, state);
    curl.easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    curl.easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, report);
    curl.easy_setopt(handle, CURLOPT_XFERINFODATA, state);
    const char *authorities = secure_getenv("SSL_CERT_FILE"); /* as behind a company's proxy */
    if (authorities && *authorities)
        curl.easy_setopt(handle, CURLOPT_CAINFO, authorities);
}

int download(VinferBinary *content, const VinferNamedModel *model, VinferError *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_curl);
    if (!curl.is_loaded)
        return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                           "libcurl is not installed (Debian's package is libcurl4)");
    void *handle = curl.easy_init();
    if (!handle)
        return OUT_OF_MEMORY(error);
    Download state = {.model = model, .content = content};
    char cause[CURL_ERROR_SIZE] = "";
    content->size = 0;
    configure(handle, &state, cause);
    const int result = curl.easy_perform(handle);
    curl.easy_cleanup(handle);

    if (state.was_stopped)
        return VINFER_FAIL(error, VINFER_ERROR_IO, "the download was interrupted");
    if (state.is_too_long)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "what came does not match: it is longer than the model's %" PRId64
                           " bytes",
                           model->size);
    if (result)
        return VINFER_FAIL(error, VINFER_ERROR_IO, "%s%s",
                           content->size ? "the download was cut off: " : "", cause);
    if ((int64_t)content->size < model->size)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "what came was cut off, or does not match: it has %zu of %" PRId64
                           " bytes",
                           content->size, model->size);
    return VINFER_OK;
}
