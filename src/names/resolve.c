#include "names/resolve.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/nearest.h"
#include "names/builtin_models.h"
#include "names/catalogue.h"
#include "names/store.h"

static void suggest_name(const VinferModelList *catalogue, const char *name, VinferError *error)
{
    Nearest nearest = {.wanted = name};
    for (int i = 0; i < catalogue->count; i++)
        nearest_offer(&nearest, catalogue->models[i]->name);
    nearest_suggest(&nearest, error);
    if (!nearest.name)
        error_append(error, "; 'vinfer models' lists the names");
}

/* Leaves `resolved` without content if there is no such name. */
static int look_up(ResolvedModel *resolved, const char *name, bool must_keep, const Log *log,
                   VinferError *error)
{
    resolved->content = builtin_model_named(name);
    if (resolved->content.data)
        return VINFER_OK;
    TRY(catalogue_read(&resolved->catalogue, error));
    resolved->entry = catalogue_find(resolved->catalogue, name);
    return resolved->entry ? store_get(&resolved->content, resolved->entry, must_keep, log, error)
                           : VINFER_OK;
}

int name_resolve(ResolvedModel *resolved, const char *text, const Log *log, VinferError *error)
{
    if (!text || !is_model_name(text) || file_has_name(text))
        return VINFER_OK;
    TRY(look_up(resolved, text, false, log, error));
    /* Opening a folder as a model tells what is wrong with it. */
    if (resolved->content.data || !access(text, F_OK))
        return VINFER_OK;
    vinfer_describe(error,
                    "cannot read the model %s: No such file or directory, and no model has that "
                    "name",
                    text);
    suggest_name(resolved->catalogue, text, error);
    return VINFER_ERROR_IO;
}

void resolved_model_free(ResolvedModel *resolved)
{
    if (resolved->entry)
        free(resolved->content.data);
    vinfer_model_list_free(&resolved->catalogue);
    *resolved = (ResolvedModel){0};
}

int vinfer_model_fetch(const char *name, VinferLogCallback log, void *opaque, VinferError *error)
{
    if (!name)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE, "the model's name is NULL");
    ResolvedModel resolved = {0};
    int status = look_up(&resolved, name, true, &(Log){log, opaque}, error);
    if (status >= 0 && !resolved.content.data) {
        status = VINFER_FAIL(error, VINFER_ERROR_USAGE, "no model has the name '%.200s'", name);
        suggest_name(resolved.catalogue, name, error);
    }
    resolved_model_free(&resolved);
    return status;
}

int vinfer_model_list(VinferModelList **list, VinferError *error)
{
    if (!list)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE, "there is no place for the list of models");
    TRY(catalogue_read(list, error));
    for (int i = 0; i < (*list)->count; i++) {
        VinferNamedModel *model = (*list)->models[i];
        if (model->url)
            model->is_cached = store_has(model);
        else
            model->size = (int64_t)builtin_model_named(model->name).size;
    }
    return VINFER_OK;
}
