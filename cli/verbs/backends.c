/* vinfer backends: each backend's version and devices, or why it is missing. */
#include <stdio.h>

#include "trial/report.h"
#include "verbs/verbs.h"

static const char *const formats[] = {"OpenVINO IR", "ONNX", "TensorFlow", "TorchScript", "other"};

typedef struct BackendReport {
    const char *name;
    VinferRuntimeInfo info;
    VinferDevice devices[VINFER_MAX_DEVICES];
    int device_count; /* negative if the backend is missing */
    VinferError error;
} BackendReport;

static void examine(BackendReport *report, const char *name)
{
    report->name = name;
    const int status = vinfer_backend_probe(name, &report->info, &report->error);
    report->device_count =
        status < 0 ? status : vinfer_backend_devices(name, report->devices, &report->error);
}

static void print_backend(const BackendReport *report)
{
    if (report->device_count < 0) {
        printf("%-11s missing: %s\n", report->name, report->error.message);
        return;
    }
    printf("%-11s %s\n%11s devices: %s\n", report->name, report->info.version, "",
           report->info.devices);
    for (int i = 0; i < report->device_count; i++) {
        const VinferDevice *device = &report->devices[i];
        if (device->description[0])
            printf("%13s %s%s: %s\n", "", device->is_missing ? "no " : "", device->name,
                   device->description);
    }
    printf("%11s reads:", "");
    for (int i = 0, count = 0; i < COUNT(formats); i++)
        if (vinfer_backend_reads(report->name, formats[i]))
            printf("%s %s", count++ ? "," : "", formats[i]);
    putchar('\n');
}

static json_t *backend_json(const BackendReport *report)
{
    const int available = report->device_count >= 0;
    json_t *names = json_array(), *details = json_array(), *reads = json_array();
    for (int i = 0; i < report->device_count; i++) {
        const VinferDevice *device = &report->devices[i];
        if (!device->is_missing)
            names = appended(names, json_text(device->name));
        details = appended(details, json_pack("{so sb so}", "name", json_text(device->name),
                                              "available", !device->is_missing,
                                              device->is_missing ? "reason" : "description",
                                              json_text(device->description)));
    }
    for (int i = 0; i < COUNT(formats); i++)
        if (vinfer_backend_reads(report->name, formats[i]))
            reads = appended(reads, json_text(formats[i]));
    return json_pack("{so sb so so so so so}", "name", json_text(report->name), "available",
                     available, "version", json_text(available ? report->info.version : NULL),
                     "devices", names, "device_details", details, "formats", reads, "reason",
                     json_text(available ? NULL : report->error.message));
}

int verb_backends(int argc, char **argv)
{
    int as_json = 0;
    const VerbSyntax syntax = {
        .usage = "[--json]",
        .description =
            "Lists each backend with its version and devices. For a backend or a device\n"
            "that is missing, says what to install.\n",
        .examples = "  vinfer backends\n  vinfer backends --json\n",
        .options = (const VerbOption[]){{"json", NULL, "Print JSON", .flag = &as_json}, {0}},
    };
    TRY(verb_parse(&syntax, argc, argv));

    json_t *list = as_json ? json_array() : NULL;
    const char *name;
    for (int i = 0; (name = vinfer_backend_name(i)); i++) {
        static BackendReport report;
        examine(&report, name);
        if (as_json)
            list = appended(list, backend_json(&report));
        else
            print_backend(&report);
    }
    return as_json ? print_json(json_pack("{so}", "backends", list)) : finish_printing();
}
