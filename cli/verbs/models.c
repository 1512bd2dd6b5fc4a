/* vinfer models: the models that have names, and fetching them ahead of need. */
#include <stdio.h>
#include <string.h>

#include "trial/report.h"
#include "verbs/verbs.h"

static const char *or_dash(const char *text)
{
    return text ? text : "-";
}

static int print_models(const VinferModelList *list)
{
    int width = (int)strlen("name");
    for (int i = 0; i < list->count; i++)
        width = FFMAX(width, (int)strlen(list->models[i]->name));
    printf("%-*s  %-15s %-11s %-16s %s\n", width, "name", "filter", "licence", "where", "does");
    for (int i = 0; i < list->count; i++) {
        const VinferNamedModel *model = list->models[i];
        char to_fetch[32], line[1024];
        snprintf(to_fetch, sizeof to_fetch, "%.1f MB to fetch", (double)model->size / 1e6);
        const char *where = model->is_cached ? "in the cache" : to_fetch;
        snprintf(line, sizeof line, "%-*s  %-15s %-11s %-16s %s", width, model->name,
                 or_dash(model->filter), or_dash(model->licence), model->url ? where : "built in",
                 or_dash(model->description));
        print_plain(line);
        putchar('\n');
    }
    return finish_printing();
}

static json_t *models_json(const VinferModelList *list)
{
    json_t *models = json_array();
    for (int i = 0; i < list->count; i++) {
        const VinferNamedModel *model = list->models[i];
        models = appended(models,
                          json_pack("{so so so so sb so so sI so so so sb}", "name",
                                    json_text(model->name), "filter", json_text(model->filter),
                                    "description", json_text(model->description), "licence",
                                    json_text(model->licence), "built_in", !model->url, "source",
                                    json_text(model->source), "url", json_text(model->url), "size",
                                    (json_int_t)model->size, "sha256", json_text(model->sha256),
                                    "options", json_text(model->options), "path",
                                    json_text(model->path), "cached", model->is_cached));
    }
    return json_pack("{so}", "models", models);
}

static int fetch_model(void *opaque, const char *name)
{
    (void)opaque;
    VinferError error;
    const int status = vinfer_model_fetch(name, log_library, NULL, &error);
    return status < 0 ? fail_with(NULL, status, &error) : STATUS_OK;
}

int verb_models(int argc, char **argv)
{
    int as_json = 0;
    const VerbSyntax syntax = {
        .usage = "[--json] [--fetch NAME]",
        .description =
            "Lists the models that have names. A name works wherever a model's file does.\n"
            "Those that are not built in are fetched on first use, checked, and kept in the\n"
            "user's cache. VINFER_MODEL_MIRROR replaces the host of their addresses.\n",
        .examples = "  vinfer models\n"
                    "  vinfer models --fetch faces --fetch objects\n"
                    "  vinfer detect in.mp4 --model faces --blur out.mp4\n",
        .options =
            (const VerbOption[]){
                {"json", NULL, "Print JSON, with each address and checksum", .flag = &as_json},
                {"fetch", "NAME", "Fetch this model now, as before going offline",
                 .take = fetch_model},
                {0},
            },
    };
    TRY(verb_parse(&syntax, argc, argv));

    VinferModelList *list;
    VinferError error;
    int status = vinfer_model_list(&list, &error);
    if (status < 0)
        return fail_with(NULL, status, &error);
    status = as_json ? print_json(models_json(list)) : print_models(list);
    vinfer_model_list_free(&list);
    return status;
}
