#include "names/builtin_models.h"

#include <string.h>
#include <sys/stat.h>

bool file_has_name(const char *name)
{
    struct stat file;
    return !stat(name, &file) && !S_ISDIR(file.st_mode);
}

static bool yields_to_file(const char *name)
{
    return strcmp(name, "standard") != 0 && strcmp(name, "fast") != 0 && file_has_name(name);
}

VinferBinary builtin_model(const char *filter, const char *name, int factor)
{
    for (const BuiltinModel *model = builtin_models; model->filter; model++)
        if (!strcmp(model->filter, filter) && model->factor == factor &&
            (!name || !strcmp(model->name, name)))
            return name && yields_to_file(name) ? (VinferBinary){0} : model->file;
    return (VinferBinary){0};
}

VinferBinary builtin_model_named(const char *name)
{
    for (const BuiltinModel *model = builtin_models; model->filter; model++)
        if (!strcmp(model->name, name))
            return model->file;
    return (VinferBinary){0};
}

int builtin_factor(VinferBinary model)
{
    for (const BuiltinModel *row = builtin_models; row->filter; row++)
        if (row->file.data == model.data)
            return row->factor;
    return 0;
}
