/* vinfer inspect: what a model is, and which backends run it. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "trial/report.h"
#include "trial/signature.h"
#include "verbs/verbs.h"

typedef struct ModelReport {
    Trial trial;
    VinferInspection *model;
    Outcome outcomes[MAX_BACKENDS];
    const Outcome *working; /* the first that worked, or NULL */
    json_t *signature;      /* as that one found it, or NULL */
    AVBPrint command;
} ModelReport;

static int was_tried(const ModelReport *findings, int backend)
{
    const Outcome *outcome = &findings->outcomes[backend];
    return outcome->status >= 0 || outcome->error.message[0];
}

static int find_signature(ModelReport *findings)
{
    if (!findings->working)
        return STATUS_OK;
    static Outcome outcome;
    Trial trial = findings->trial;
    trial.backend = vinfer_backend_name((int)(findings->working - findings->outcomes));
    trial.describes = 1;
    trial_run(&outcome, &trial, findings->model);
    if (outcome.status < 0)
        return fail_with(NULL, outcome.status, &outcome.error);
    findings->signature = json_loads(outcome.signature, 0, NULL);
    return STATUS_OK;
}

static void print_tensors(const char *label, const VinferTensorInfo *tensors, int count)
{
    for (int i = 0; i < count; i++) {
        printf("%-10s ", label);
        print_plain(tensors[i].name);
        printf("  %s [%s", tensors[i].type, tensors[i].rank < 0 ? "..." : "");
        for (int axis = 0; axis < tensors[i].rank; axis++) {
            printf("%s", axis ? "," : "");
            if (tensors[i].shape[axis] < 0)
                putchar('?');
            else
                printf("%" PRId64, tensors[i].shape[axis]);
        }
        printf("]\n");
    }
}

static void print_operators(const VinferInspection *model)
{
    enum { INDENT = 10, WIDTH = 100 };
    size_t column = INDENT;
    printf("%-*s", INDENT, "operators");
    for (int i = 0; i < model->operator_count; i++) {
        const VinferOperatorCount *operator= & model->operators[i];
        if (i && column + strlen(operator->name) + 8 > WIDTH) {
            printf("\n%*s", INDENT, "");
            column = INDENT;
        }
        putchar(' ');
        print_plain(operator->name);
        column += 1 + strlen(operator->name) +
                  printf(" x%d%s", operator->count, i + 1 < model->operator_count ? "," : "");
    }
    putchar('\n');
}

static int print_findings(const ModelReport *findings)
{
    const VinferInspection *model = findings->model;
    printf("%-10s %s\n", "format", model->format);
    print_tensors("input", model->inputs, model->input_count);
    print_tensors("output", model->outputs, model->output_count);
    if (model->layout && model->channels)
        printf("%-10s %s, %d channel%s\n", "layout", model->layout, model->channels,
               model->channels == 1 ? "" : "s");
    if (findings->signature)
        print_signature(findings->signature);
    if (model->operator_count)
        print_operators(model);
    if (model->cost > 0)
        printf("%-10s %.0f multiply-adds for each input pixel\n", "cost", model->cost);
    else
        printf("%-10s not counted: only for networks that the native engine runs\n", "cost");
    const char *name, *label = "backends";
    for (int i = 0; i < MAX_BACKENDS && (name = vinfer_backend_name(i)); i++) {
        if (!was_tried(findings, i))
            continue;
        const Outcome *outcome = &findings->outcomes[i];
        printf("%-10s %-11s %s", label, name, outcome->status < 0 ? "no: " : "yes, in ");
        print_plain(outcome->status < 0 ? outcome->error.message : outcome->precision);
        putchar('\n');
        label = "";
    }
    if (findings->working) {
        printf("%-10s ", "try");
        print_plain(findings->command.str);
        putchar('\n');
    }
    return finish_printing();
}

static json_t *tensors_json(const VinferTensorInfo *tensors, int count)
{
    json_t *list = json_array();
    for (int i = 0; i < count; i++) {
        json_t *shape = tensors[i].rank < 0 ? json_null() : json_array();
        for (int axis = 0; axis < tensors[i].rank; axis++) {
            const int64_t size = tensors[i].shape[axis];
            shape = appended(shape, size < 0 ? json_null() : json_integer(size));
        }
        list = appended(list, json_pack("{so ss so}", "name", json_text(tensors[i].name), "type",
                                        tensors[i].type, "shape", shape));
    }
    return list;
}

static json_t *real_or_null(double value)
{
    return value > 0 ? json_real(value) : json_null();
}

static json_t *findings_json(const ModelReport *findings)
{
    const VinferInspection *model = findings->model;
    json_t *operators = json_array(), *backends = json_array(), *refusals = json_array();
    for (int i = 0; i < model->operator_count; i++)
        operators =
            appended(operators, json_pack("{so si}", "name", json_text(model->operators[i].name),
                                          "count", model->operators[i].count));
    const char *name;
    for (int i = 0; i < MAX_BACKENDS && (name = vinfer_backend_name(i)); i++)
        if (findings->outcomes[i].status >= 0)
            backends = appended(backends, json_text(name));
        else if (was_tried(findings, i))
            refusals =
                appended(refusals, json_pack("{so so}", "backend", json_text(name), "reason",
                                             json_text(findings->outcomes[i].error.message)));
    return json_pack(
        "{so ss so so ss? so so so so so so ss? so sO?}", "model", json_text(findings->trial.model),
        "format", model->format, "inputs", tensors_json(model->inputs, model->input_count),
        "outputs", tensors_json(model->outputs, model->output_count), "layout", model->layout,
        "channels", model->channels ? json_integer(model->channels) : json_null(), "scale",
        real_or_null(
            json_number_value(json_array_get(json_object_get(findings->signature, "scale"), 0))),
        "operators", operators, "cost_per_pixel", real_or_null(model->cost), "backends", backends,
        "refusals", refusals, "filter", findings->working ? findings->trial.filter : NULL,
        "command", json_text(findings->working ? findings->command.str : NULL), "signature",
        findings->signature);
}

static int report(ModelReport *findings, int as_json)
{
    trial_survey(findings->outcomes, &findings->trial, findings->model);
    for (int i = 0; i < MAX_BACKENDS && vinfer_backend_name(i); i++) {
        const Outcome *outcome = &findings->outcomes[i];
        if (outcome->status == VINFER_ERROR_USAGE)
            return fail_with(findings->trial.options.count ? "--option" : NULL, outcome->status,
                             &outcome->error);
        if (!findings->working && outcome->status >= 0)
            findings->working = outcome;
    }
    TRY(find_signature(findings));
    TRY(describe_command(&findings->command, &findings->trial));
    return as_json ? print_json(findings_json(findings)) : print_findings(findings);
}

int verb_inspect(int argc, char **argv)
{
    static ModelReport findings = {.trial = {.width = 64, .height = 64}};
    int as_json = 0;
    const VerbSyntax syntax = {
        .usage = "MODEL [--json]",
        .description =
            "Shows a model's format, tensors, operators and cost, and what vinfer makes of\n"
            "them. Runs a frame through it on each backend that reads the format, and gives\n"
            "a command to try.\n",
        .examples = "  vinfer inspect model.onnx\n"
                    "  vinfer inspect graph.pb --option output=y --json\n",
        .options =
            (const VerbOption[]){
                {"json", NULL, "Print JSON", .flag = &as_json},
                {"filter", "NAME", "The filter that the model is for; guessed when unset",
                 .value = &findings.trial.filter},
                {"option", "KEY=VALUE", "A filter option for the trial",
                 .take = filter_options_take},
                {0},
            },
        .opaque = &findings.trial.options,
        .operands = {{"MODEL", &findings.trial.model}},
    };
    TRY(verb_parse(&syntax, argc, argv));

    VinferError error;
    int status = vinfer_inspect(&findings.model, findings.trial.model, &error);
    if (status < 0)
        return fail_with(NULL, status, &error);
    av_bprint_init(&findings.command, 0, AV_BPRINT_SIZE_UNLIMITED);
    status = report(&findings, as_json);
    av_bprint_finalize(&findings.command, NULL);
    json_decref(findings.signature);
    vinfer_inspection_free(&findings.model);
    return status;
}
