#include "media/hardware/devices.h"

#include <libavutil/avstring.h>
#include <libavutil/bprint.h>
#include <pthread.h>
#include <string.h>

#include "base/message.h"

enum { MAX_DEVICES = 32, MAX_NAME = 64 };

typedef struct NamedDevice {
    char name[MAX_NAME];
    char *origin; /* the description or the address that it was made from; or NULL */
    AVBufferRef *device;
} NamedDevice;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static NamedDevice devices[MAX_DEVICES];
static int device_count;
static AVBufferRef *for_filters;

/* The functions down to the next heading are called with the lock. */

static AVBufferRef *find_named(const char *name)
{
    for (int i = 0; i < device_count; i++)
        if (!strcmp(devices[i].name, name))
            return devices[i].device;
    return NULL;
}

/* A NULL `origin` matches any. */
static AVBufferRef *find_made(enum AVHWDeviceType type, const char *origin)
{
    for (int i = 0; i < device_count; i++)
        if (hardware_type(devices[i].device) == type &&
            (!origin || (devices[i].origin && !strcmp(devices[i].origin, origin))))
            return devices[i].device;
    return NULL;
}

/* Takes the reference. With no name, it gets one such as vaapi0. */
static int keep(AVBufferRef *device, const char *name, const char *origin)
{
    NamedDevice entry = {.origin = av_strdup(origin), .device = device};
    if (device_count == MAX_DEVICES || (origin && !entry.origin)) {
        av_free(entry.origin);
        av_buffer_unref(&device);
        return AVERROR(ENOMEM);
    }
    av_strlcpy(entry.name, name, sizeof entry.name);
    for (int number = 0; !*entry.name || find_named(entry.name); number++)
        snprintf(entry.name, sizeof entry.name, "%s%d",
                 av_hwdevice_get_type_name(hardware_type(device)), number);
    devices[device_count++] = entry;
    return 0;
}

/* `rest` is [:DEVICE][,KEY=VALUE...]. */
static int create(AVBufferRef **device, enum AVHWDeviceType type, const char *rest)
{
    rest += *rest == ':';
    const size_t length = strcspn(rest, ",");
    char *address = av_strndup(rest, length);
    AVDictionary *options = NULL;
    int result = address ? 0 : AVERROR(ENOMEM);
    if (result >= 0 && rest[length])
        result = av_dict_parse_string(&options, rest + length + 1, "=", ",", 0);
    if (result >= 0)
        result = av_hwdevice_ctx_create(device, type, length ? address : NULL, options, 0);
    av_dict_free(&options);
    av_free(address);
    return result;
}

/* Moves *text past a word that ends at one of `ends`. */
static int take_word(char word[MAX_NAME], const char **text, const char *ends)
{
    const size_t length = strcspn(*text, ends);
    if (length >= MAX_NAME)
        return USAGE("-init_hw_device: a name can have %d letters", MAX_NAME - 1);
    av_strlcpy(word, *text, length + 1);
    *text += length;
    return STATUS_OK;
}

static int add_device(const char *description)
{
    const char *rest = description;
    char type_name[MAX_NAME], name[MAX_NAME] = "";
    enum AVHWDeviceType type;
    TRY(take_word(type_name, &rest, "=:@,"));
    TRY(hardware_parse_type("-init_hw_device", type_name, &type));
    if (find_made(type, description))
        return STATUS_OK;
    if (*rest == '=') {
        rest++;
        TRY(take_word(name, &rest, ":@,"));
    }
    if (find_named(name))
        return USAGE("-init_hw_device: two devices are named '%s'", name);
    AVBufferRef *source = *rest == '@' ? find_named(rest + 1) : NULL, *device = NULL;
    if (*rest == '@' && !source)
        return USAGE("-init_hw_device: no device before this one is named '%s'", rest + 1);

    int result = source ? av_hwdevice_ctx_create_derived(&device, type, source, 0)
                        : create(&device, type, rest);
    if (result >= 0)
        result = keep(device, name, description);
    if (result < 0)
        return FAIL("cannot open the device '%s': %s; check the GPU and its driver, or leave the "
                    "device out and use a software codec, such as -c:v libx264",
                    description, av_err2str(result));
    return STATUS_OK;
}

/* ---- Calls that take the lock ---- */

int hardware_add_device(const char *description)
{
    pthread_mutex_lock(&lock);
    const int status = add_device(description);
    pthread_mutex_unlock(&lock);
    return status;
}

AVBufferRef *hardware_named(const char *name)
{
    pthread_mutex_lock(&lock);
    AVBufferRef *device = find_named(name);
    pthread_mutex_unlock(&lock);
    return device;
}

AVBufferRef *hardware_of_type(enum AVHWDeviceType type)
{
    pthread_mutex_lock(&lock);
    AVBufferRef *device =
        for_filters && hardware_type(for_filters) == type ? for_filters : find_made(type, NULL);
    pthread_mutex_unlock(&lock);
    return device;
}

int hardware_choose_for_filters(const char *name)
{
    pthread_mutex_lock(&lock);
    const AVBufferRef *device = for_filters = find_named(name);
    pthread_mutex_unlock(&lock);
    return device ? STATUS_OK
                  : USAGE("-filter_hw_device: no device is named '%s'; make one before it, as in "
                          "-init_hw_device vaapi=%s",
                          name, name);
}

AVBufferRef *hardware_for_filters(void)
{
    pthread_mutex_lock(&lock);
    AVBufferRef *device =
        for_filters || !device_count ? for_filters : devices[device_count - 1].device;
    pthread_mutex_unlock(&lock);
    return device;
}

int hardware_open(AVBufferRef **device, enum AVHWDeviceType type, const char *address)
{
    if (!address && (*device = hardware_of_type(type)))
        return 0;
    int result = 0;
    pthread_mutex_lock(&lock);
    if (!(*device = find_made(type, address)) &&
        (result = av_hwdevice_ctx_create(device, type, address, NULL, 0)) >= 0)
        result = keep(*device, "", address);
    pthread_mutex_unlock(&lock);
    if (result < 0)
        *device = NULL;
    return result;
}

int hardware_parse_type(const char *option, const char *name, enum AVHWDeviceType *type)
{
    const enum AVHWDeviceType wanted = av_hwdevice_find_type_by_name(name);
    AVBPrint known;
    av_bprint_init(&known, 0, AV_BPRINT_SIZE_AUTOMATIC);
    for (*type = AV_HWDEVICE_TYPE_NONE; (*type = av_hwdevice_iterate_types(*type));) {
        if (*type == wanted)
            return STATUS_OK;
        av_bprintf(&known, "%s%s", known.len ? ", " : "", av_hwdevice_get_type_name(*type));
    }
    return USAGE("%s: this FFmpeg has no devices of the type '%s'; it has %s", option, name,
                 known.len ? known.str : "none");
}
