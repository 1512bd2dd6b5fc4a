#include "names/catalogue.h"

#include <inttypes.h>
#include <stddef.h>

#include <libavutil/avstring.h>
#include <libavutil/error.h>
#include <libavutil/mem.h>
#include <yaml.h>

#include "base/error.h"
#include "base/numbers.h"
#include "user_cache.h"

enum { MAX_NAME_LENGTH = 64, SHA256_DIGITS = 64 };

typedef struct CatalogueEntry {
    VinferNamedModel public; /* first, so that either pointer frees both */
    const char *size_text;
} CatalogueEntry;

#define AT(field) offsetof(CatalogueEntry, field)

/* Each string of an entry, which owns them. A file cannot set those that have no key. */
static const struct {
    const char *key;
    size_t offset;
} fields[] = {
    {"filter", AT(public.filter)},   {"description", AT(public.description)},
    {"licence", AT(public.licence)}, {"source", AT(public.source)},
    {"url", AT(public.url)},         {"size", AT(size_text)},
    {"sha256", AT(public.sha256)},   {"options", AT(public.options)},
    {"labels", AT(public.labels)},   {NULL, AT(public.name)},
    {NULL, AT(public.path)},
};

static char **field_at(void *entry, size_t offset)
{
    return (char **)((char *)entry + offset);
}

void vinfer_model_list_free(VinferModelList **list)
{
    if (!list || !*list)
        return;
    for (int i = 0; i < (*list)->count; i++) {
        for (int field = 0; field < COUNT_OF(fields); field++)
            av_free(*field_at((*list)->models[i], fields[field].offset));
        av_free((*list)->models[i]);
    }
    av_free((void *)(*list)->models);
    av_freep((void *)list);
}

const VinferNamedModel *catalogue_find(const VinferModelList *list, const char *name)
{
    for (int i = 0; i < list->count; i++)
        if (!strcmp(list->models[i]->name, name))
            return list->models[i];
    return NULL;
}

int is_model_name(const char *text)
{
    const size_t length =
        strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    return length && length <= MAX_NAME_LENGTH && !text[length];
}

/* NULL for a list or a mapping. */
static const char *text_at(yaml_document_t *document, int index)
{
    const yaml_node_t *node = yaml_document_get_node(document, index);
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static int set_field(CatalogueEntry *entry, const char *key, const char *text, VinferError *error)
{
    for (int i = 0; key && fields[i].key; i++) {
        if (strcmp(fields[i].key, key) != 0)
            continue;
        char **field = field_at(entry, fields[i].offset);
        if (!text || *field)
            return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                               "`%s` must be given once, as text; put quotes round a list", key);
        return (*field = av_strdup(text)) ? VINFER_OK : OUT_OF_MEMORY(error);
    }
    vinfer_describe(error, "there is no key '%.100s'; the keys are", key ? key : "");
    for (int i = 0; fields[i].key; i++)
        error_append(error, "%s %s", i ? "," : "", fields[i].key);
    return VINFER_ERROR_INVALID;
}

static int follow_mirror(VinferNamedModel *model, VinferError *error)
{
    const char *mirror = secure_getenv("VINFER_MODEL_MIRROR");
    if (!mirror || !*mirror)
        return VINFER_OK;
    const char *host = strstr(model->url, "://") + 3;
    const int length = (int)strlen(mirror) - (mirror[strlen(mirror) - 1] == '/');
    char *url = av_asprintf("%.*s%s", length, mirror, host + strcspn(host, "/"));
    av_free((void *)model->url);
    return (model->url = url) ? VINFER_OK : OUT_OF_MEMORY(error);
}

/* The checksum is in the file's name, so that two versions of a model can share a cache. */
static int place_in_cache(VinferNamedModel *model, VinferError *error)
{
    const char *extension = strrchr(av_basename(model->url), '.');
    char name[128], path[PATH_MAX];
    (void)snprintf(name, sizeof name, "models/%s-%.8s%.*s", model->name, model->sha256,
                   extension ? (int)strcspn(extension, "?#") : 0, extension ? extension : "");
    if (!user_cache_path(path, name))
        return VINFER_OK;
    return (model->path = av_strdup(path)) ? VINFER_OK : OUT_OF_MEMORY(error);
}

static int complete_download(CatalogueEntry *entry, VinferError *error)
{
    VinferNamedModel *model = &entry->public;
    if (!model->url || !strstr(model->url, "://"))
        return VINFER_FAIL(error, VINFER_ERROR_INVALID, "it needs a `url`, with its https://");
    if (!model->sha256 || strspn(model->sha256, "0123456789abcdefABCDEF") != SHA256_DIGITS ||
        model->sha256[SHA256_DIGITS])
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "it needs a `sha256`: the 64 digits that sha256sum prints");
    char *end = NULL;
    model->size = entry->size_text ? strtoimax(entry->size_text, &end, 10) : 0;
    if (!end || *end || model->size < 1 || model->size > INT32_MAX)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID, "it needs a `size` in bytes, below 2 GiB");
    TRY(place_in_cache(model, error));
    return follow_mirror(model, error);
}

static int read_fields(CatalogueEntry *entry, yaml_document_t *document, const yaml_node_t *node,
                       bool is_users, VinferError *error)
{
    if (node->type != YAML_MAPPING_NODE)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID, "it needs keys, such as `url`, below it");
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++)
        TRY(set_field(entry, text_at(document, pair->key), text_at(document, pair->value), error));
    return entry->public.url || is_users ? complete_download(entry, error) : VINFER_OK;
}

static int add_entry(VinferModelList *list, yaml_document_t *document, const yaml_node_pair_t *pair,
                     bool is_users, VinferError *error)
{
    const char *name = text_at(document, pair->key);
    if (!name || !is_model_name(name))
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "'%.100s' is no name; use up to %d letters, digits, '-' and '_'",
                           name ? name : "", MAX_NAME_LENGTH);
    if (catalogue_find(list, name))
        return VINFER_FAIL(error, VINFER_ERROR_INVALID, "the name '%s' is taken", name);
    CatalogueEntry *entry = av_mallocz(sizeof *entry);
    if (!entry || av_dynarray_add_nofree((void *)&list->models, &list->count, entry) < 0) {
        av_free(entry);
        return OUT_OF_MEMORY(error);
    }
    if (!(entry->public.name = av_strdup(name)))
        return OUT_OF_MEMORY(error);
    const yaml_node_t *node = yaml_document_get_node(document, pair->value);
    const int status = read_fields(entry, document, node, is_users, error);
    if (status < 0)
        error_prepend(error, "%s: ", name);
    return status;
}

static int add_entries(VinferModelList *list, yaml_document_t *document, bool is_users,
                       VinferError *error)
{
    const yaml_node_t *root = yaml_document_get_root_node(document);
    if (!root)
        return VINFER_OK;
    if (root->type != YAML_MAPPING_NODE)
        return VINFER_FAIL(error, VINFER_ERROR_INVALID,
                           "it must be YAML, with a key for each model");
    for (const yaml_node_pair_t *pair = root->data.mapping.pairs.start;
         pair < root->data.mapping.pairs.top; pair++)
        TRY(add_entry(list, document, pair, is_users, error));
    return VINFER_OK;
}

/* Reads the user's file, or with NULL the embedded one. */
static int add_file(VinferModelList *list, FILE *file, VinferError *error)
{
    yaml_parser_t parser;
    yaml_document_t document;
    if (!yaml_parser_initialize(&parser))
        return OUT_OF_MEMORY(error);
    if (file)
        yaml_parser_set_input_file(&parser, file);
    else
        yaml_parser_set_input_string(&parser, embedded_catalogue.data, embedded_catalogue.size);
    int status;
    if (yaml_parser_load(&parser, &document)) {
        status = add_entries(list, &document, file != NULL, error);
        yaml_document_delete(&document);
    } else if (parser.error == YAML_MEMORY_ERROR) {
        status = OUT_OF_MEMORY(error);
    } else {
        status = VINFER_FAIL(error, VINFER_ERROR_INVALID, "line %zu: %s",
                             parser.problem_mark.line + 1, parser.problem);
    }
    yaml_parser_delete(&parser);
    return status;
}

static int add_users_file(VinferModelList *list, VinferError *error)
{
    const char *path = secure_getenv("VINFER_CATALOGUE");
    if (!path || !*path)
        return VINFER_OK;
    FILE *file = fopen(path, "rbe");
    const int status = file ? add_file(list, file, error)
                            : VINFER_FAIL(error, VINFER_ERROR_IO, "%s", av_err2str(AVERROR(errno)));
    if (file)
        (void)fclose(file);
    if (status < 0)
        error_prepend(error, "%s, which VINFER_CATALOGUE names: ", path);
    return status;
}

int catalogue_read(VinferModelList **list, VinferError *error)
{
    if (!(*list = av_mallocz(sizeof **list)))
        return OUT_OF_MEMORY(error);
    int status = add_file(*list, NULL, error);
    if (status >= 0)
        status = add_users_file(*list, error);
    if (status < 0)
        vinfer_model_list_free(list);
    return status;
}
