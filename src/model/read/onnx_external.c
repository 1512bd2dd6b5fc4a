#include "model/read/onnx_external.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/numbers.h"

enum { TENSOR_EXTERNAL_DATA = 13, ENTRY_KEY = 1, ENTRY_VALUE = 2 };

typedef enum Message { MODEL, TRAINING, FUNCTION, GRAPH, NODE, ATTRIBUTE, SPARSE, TENSOR } Message;

/* Every field of the schema that leads to a tensor. */
static const struct {
    Message parent;
    int field;
    Message child;
} nested[] = {
    {MODEL, 7, GRAPH},         {MODEL, 20, TRAINING},   {MODEL, 25, FUNCTION},
    {TRAINING, 1, GRAPH},      {TRAINING, 2, GRAPH},    {FUNCTION, 7, NODE},
    {FUNCTION, 11, ATTRIBUTE}, {GRAPH, 1, NODE},        {GRAPH, 5, TENSOR},
    {GRAPH, 15, SPARSE},       {NODE, 5, ATTRIBUTE},    {ATTRIBUTE, 5, TENSOR},
    {ATTRIBUTE, 6, GRAPH},     {ATTRIBUTE, 10, TENSOR}, {ATTRIBUTE, 11, GRAPH},
    {ATTRIBUTE, 22, SPARSE},   {ATTRIBUTE, 23, SPARSE}, {SPARSE, 1, TENSOR},
    {SPARSE, 2, TENSOR},
};

static bool has_parent_step(const char *path)
{
    for (const char *dots = path; (dots = strstr(dots, "..")); dots++)
        if ((dots == path || strchr("/\\", dots[-1])) && strchr("/\\", dots[2]))
            return true;
    return false;
}

static int outside(Model *model, const char *location)
{
    return DAMAGED(model, "its external data '%s' is outside the model's folder, and is not read",
                   location);
}

static int unreadable(Model *model, const char *location)
{
    if (errno == ENOMEM)
        return OUT_OF_MEMORY(model->arena.error);
    return VINFER_FAIL(model->arena.error, VINFER_ERROR_IO,
                       "cannot read its external data '%s', which belongs beside the model: %s",
                       location, strerror(errno));
}

/* Gives the file's path with links resolved, and its size. */
static int resolve(Model *model, const VinferModelConfig *config, Wire name, char real[PATH_MAX],
                   int64_t *size)
{
    char location[PATH_MAX], folder[PATH_MAX], joined[2 * PATH_MAX];
    if (!name.size || name.size >= sizeof location || memchr(name.data, 0, name.size))
        return DAMAGED(model, "its external data has no valid file name");
    memcpy(location, name.data, name.size);
    location[name.size] = 0;
    if (config->in_memory)
        return DAMAGED(model, "a model in memory has no folder for its external data '%s'",
                       location);
    /* A runtime may drop "link/.." by spelling alone, and so reach another file than realpath. */
    if (strchr("/\\", location[0]) || has_parent_step(location))
        return outside(model, location);

    const char *slash = strrchr(config->path, '/');
    (void)snprintf(joined, sizeof joined, "%.*s.", slash ? (int)(slash + 1 - config->path) : 0,
                   config->path);
    if (!realpath(joined, folder))
        return unreadable(model, location);
    (void)snprintf(joined, sizeof joined, "%s/%s", folder, location);
    if (!realpath(joined, real))
        return unreadable(model, location);
    const size_t length = strcmp(folder, "/") ? strlen(folder) : 0;
    if (strncmp(real, folder, length) != 0 || real[length] != '/')
        return outside(model, location);

    struct stat status;
    if (stat(real, &status))
        return unreadable(model, location);
    if (!S_ISREG(status.st_mode))
        return DAMAGED(model, "its external data '%s' is not a regular file", location);
    *size = status.st_size;
    return VINFER_OK;
}

static int list_file(Model *model, const char *path)
{
    for (int i = 0; i < model->external_file_count; i++)
        if (!strcmp(model->external_files[i], path))
            return VINFER_OK;
    const char *copy = arena_string(&model->arena, path, strlen(path));
    ARENA_CHECK(&model->arena, copy);
    ARENA_GROW(&model->arena, model->external_files, model->external_file_count);
    model->external_files[model->external_file_count++] = copy;
    return VINFER_OK;
}

static int check_tensor(Model *model, const VinferModelConfig *config, Wire tensor)
{
    char real[PATH_MAX];
    int64_t size;
    for (Wire entry; wire_next_bytes(&tensor, TENSOR_EXTERNAL_DATA, &entry);) {
        if (!wire_equals(wire_bytes(entry, ENTRY_KEY), "location"))
            continue;
        TRY(resolve(model, config, wire_bytes(entry, ENTRY_VALUE), real, &size));
        TRY(list_file(model, real));
    }
    return VINFER_OK;
}

static int check(Model *model, const VinferModelConfig *config, Message type, Wire message,
                 int depth)
{
    if (type == TENSOR)
        return check_tensor(model, config, message);
    if (type == GRAPH && ++depth > MAX_NESTING)
        return source_past_limit(model, MAX_NESTING, "levels of nesting");
    for (WireField field; wire_next(&message, &field);)
        for (int i = 0; i < COUNT_OF(nested); i++)
            if (nested[i].parent == type && nested[i].field == field.number)
                TRY(check(model, config, nested[i].child, field.bytes, depth));
    return VINFER_OK;
}

int onnx_check_external(Model *model, const VinferModelConfig *config, Wire message)
{
    return check(model, config, MODEL, message, 0);
}

int onnx_locate_external(Model *model, const VinferModelConfig *config, Wire tensor,
                         Constant *constant)
{
    Wire location = {0};
    const char *offset = "0";
    for (Wire entry; wire_next_bytes(&tensor, TENSOR_EXTERNAL_DATA, &entry);) {
        const Wire key = wire_bytes(entry, ENTRY_KEY), value = wire_bytes(entry, ENTRY_VALUE);
        if (wire_equals(key, "location"))
            location = value;
        else if (wire_equals(key, "offset"))
            TRY(source_string(model, value, &offset));
    }
    char real[PATH_MAX], *end;
    int64_t size = 0;
    TRY(resolve(model, config, location, real, &size));
    constant->offset = strtoll(offset, &end, 10);
    if (*end || constant->offset < 0 || constant->offset > size)
        return DAMAGED(model, "its external data %s is cut short", real);
    constant->size = size - constant->offset;
    ARENA_CHECK(&model->arena, constant->file = arena_string(&model->arena, real, strlen(real)));
    return VINFER_OK;
}
