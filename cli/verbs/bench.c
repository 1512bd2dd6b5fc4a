/* vinfer bench: a model's frames a second by backend, async, nireq and batch_size. */
#include <stdio.h>
#include <string.h>

#include <libavutil/common.h>

#include "trial/report.h"
#include "verbs/verbs.h"

/* A later row must win by this much: the earlier ones take less memory and add less delay. */
static const double MARGIN = 1.03;

typedef struct Bench {
    Trial trial, best; /* the best has no backend until a row has run */
    double best_rate;
    VinferInspection *model;
    int as_json;
    json_t *rows;
} Bench;

static json_t *row_json(const Trial *trial, double rate)
{
    return json_pack("{so si si si sf}", "backend", json_text(trial->backend), "async",
                     trial->async, "nireq", trial->nireq, "batch_size", trial->batch_size, "fps",
                     rate);
}

/* Gives the rate, or 0 if the row did not run as it says. */
static double run_row(Bench *bench, const Trial *trial)
{
    Outcome outcome;
    trial_run(&outcome, trial, bench->model);
    if (outcome.status < 0)
        warning("%s", outcome.error.message);
    if (outcome.status < 0 || outcome.lowered)
        return 0;
    if (outcome.rate > bench->best_rate * MARGIN) {
        bench->best = *trial;
        bench->best_rate = outcome.rate;
    }
    if (bench->as_json) {
        bench->rows = appended(bench->rows, row_json(trial, outcome.rate));
    } else {
        printf("%-11s %5d %5d %10d %10.1f  %s\n", trial->backend, trial->async, trial->nireq,
               trial->batch_size, outcome.rate, outcome.precision);
        fflush(stdout);
    }
    return outcome.rate;
}

static void run_backend(Bench *bench, const char *backend)
{
    static const int batch_sizes[] = {1, 4, 16};
    const int cpus = vinfer_cpu_count();
    const int requests[] = {1, 2, cpus > 4 ? cpus / 2 : 4};
    Trial trial = bench->trial;
    trial.backend = backend;
    double plain_rate = 0;
    for (int i = 0; i < COUNT(requests); i++)
        for (int j = 0; j < COUNT(batch_sizes); j++) {
            trial.async = requests[i] > 1;
            trial.nireq = requests[i];
            trial.batch_size = batch_sizes[j];
            /* Where one round of requests would take many times the time allowed, frames are too
             * slow for a batch to save anything. */
            if (j && trial.nireq * trial.batch_size > 4 * plain_rate * FFMAX(trial.seconds, 0.25))
                continue;
            const double rate = run_row(bench, &trial);
            plain_rate = i || j ? plain_rate : rate;
        }
}

static int print_best(Bench *bench)
{
    AVBPrint command;
    av_bprint_init(&command, 0, AV_BPRINT_SIZE_UNLIMITED);
    int status = describe_command(&command, &bench->best);
    const Trial *best = &bench->best;
    if (status == STATUS_OK && bench->as_json) {
        status = print_json(json_pack(
            "{so ss si si sO so so}", "model", json_text(best->model), "filter", best->filter,
            "width", best->width, "height", best->height, "results", bench->rows, "best",
            row_json(best, bench->best_rate), "command", json_text(command.str)));
    } else if (status == STATUS_OK) {
        printf("\nbest: dnn_backend=%s:async=%d:nireq=%d:batch_size=%d, at %.1f frames a second\n",
               best->backend, best->async, best->nireq, best->batch_size, bench->best_rate);
        print_plain(command.str);
        putchar('\n');
        status = finish_printing();
    }
    av_bprint_finalize(&command, NULL);
    return status;
}

static int run_bench(Bench *bench)
{
    static Outcome outcomes[MAX_BACKENDS];
    Trial *trial = &bench->trial;
    const int working = trial_survey(outcomes, trial, bench->model);
    for (int i = 0; i < MAX_BACKENDS && vinfer_backend_name(i); i++)
        if (outcomes[i].status == VINFER_ERROR_USAGE)
            return fail_with(NULL, outcomes[i].status, &outcomes[i].error);
        else if (outcomes[i].status < 0 && outcomes[i].error.message[0])
            (working ? notice : print_error)("%s", outcomes[i].error.message);
    if (!working)
        return STATUS_FAILED;

    if (!bench->as_json)
        printf("%s on %dx%d frames, without decoding or encoding\n\n"
               "backend     async nireq batch_size   frames/s  precision\n",
               trial->filter, trial->width, trial->height);
    for (int i = 0; i < MAX_BACKENDS && vinfer_backend_name(i); i++)
        if (outcomes[i].status >= 0)
            run_backend(bench, vinfer_backend_name(i));
    return bench->best.backend ? print_best(bench) : FAIL("no measurement succeeded");
}

static int check_backend(const char *wanted)
{
    for (int i = 0; vinfer_backend_name(i); i++)
        if (!strcmp(vinfer_backend_name(i), wanted))
            return STATUS_OK;
    return USAGE("--backend: there is no backend '%s'; `vinfer backends` lists them", wanted);
}

int verb_bench(int argc, char **argv)
{
    Bench bench = {0};
    Trial *trial = &bench.trial;
    const char *size = NULL, *seconds = "0.5";
    const VerbSyntax syntax = {
        .usage = "MODEL [--size WxH]",
        .description =
            "Times a model on each backend that runs it, by async, nireq and batch_size,\n"
            "and names the best options. Rows that would not fit the memory option, or\n"
            "whose batches would take seconds, are left out.\n",
        .examples =
            "  vinfer bench model.onnx\n"
            "  vinfer bench model.xml --size 1280x720 --backend openvino --option device=GPU\n",
        .options =
            (const VerbOption[]){
                {"size", "WxH", "Of the frames (the model's own, else 640x360)", .value = &size},
                {"backend", "NAME", "Time only this backend", .value = &trial->backend},
                {"seconds", "N", "How long to time each row (0.5)", .value = &seconds},
                {"option", "KEY=VALUE", "Any other option of the filter",
                 .take = filter_options_take},
                {"json", NULL, "Print JSON", .flag = &bench.as_json},
                {0},
            },
        .opaque = &trial->options,
        .operands = {{"MODEL", &trial->model}},
    };
    TRY(verb_parse(&syntax, argc, argv));
    TRY(parse_number("--seconds", seconds, 0.001, 3600, &trial->seconds));
    if (size)
        TRY(parse_size("--size", size, &trial->width, &trial->height));
    if (trial->backend)
        TRY(check_backend(trial->backend));

    VinferError error;
    int status = vinfer_inspect(&bench.model, trial->model, &error);
    if (status < 0)
        return fail_with(NULL, status, &error);
    if (!size) {
        trial->width = bench.model->width ? bench.model->width : 640;
        trial->height = bench.model->height ? bench.model->height : 360;
    }
    bench.rows = json_array();
    status = run_bench(&bench);
    json_decref(bench.rows);
    vinfer_inspection_free(&bench.model);
    return status;
}
