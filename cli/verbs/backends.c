/* vinfer backends: each backend's version and devices, or why it is missing. */
#include <stdio.h>
#include <string.h>

#include "trial/report.h"
#include "verbs/verbs.h"

static const char *const formats[] = {"OpenVINO IR", "ONNX", "TensorFlow", "TorchScript", "other"};

static void print_backend(const char *name)
{
    VinferRuntimeInfo info;
    VinferError error;
    if (vinfer_backend_probe(name, &info, &error) < 0) {
        printf("%-11s missing: %s\n", name, error.message);
        return;
    }
    printf("%-11s %s\n%11s devices: %s\n%11s reads:", name, info.version, "", info.devices, "");
    for (int i = 0, count = 0; i < COUNT(formats); i++)
        if (vinfer_backend_reads(name, formats[i]))
            printf("%s %s", count++ ? "," : "", formats[i]);
    putchar('\n');
}

static json_t *backend_json(const char *name)
{
    VinferRuntimeInfo info;
    VinferError error;
    const int available = vinfer_backend_probe(name, &info, &error) >= 0;
    json_t *devices = json_array(), *reads = json_array();
    for (char *rest = info.devices, *device; (device = strtok_r(rest, ",", &rest));)
        devices = appended(devices, json_text(device + strspn(device, " ")));
    for (int i = 0; i < COUNT(formats); i++)
        if (vinfer_backend_reads(name, formats[i]))
            reads = appended(reads, json_text(formats[i]));
    return json_pack("{so sb so so so so}", "name", json_text(name), "available", available,
                     "version", json_text(available ? info.version : NULL), "devices", devices,
                     "formats", reads, "reason", json_text(available ? NULL : error.message));
}

int verb_backends(int argc, char **argv)
{
    int as_json = 0;
    const VerbSyntax syntax = {
        .usage = "[--json]",
        .description = "Lists each backend with its version and devices, or why it is missing and\n"
                       "how to install it.\n",
        .examples = "  vinfer backends\n  vinfer backends --json\n",
        .options = (const VerbOption[]){{"json", NULL, "Print JSON", .flag = &as_json}, {0}},
    };
    TRY(verb_parse(&syntax, argc, argv));

    json_t *list = as_json ? json_array() : NULL;
    const char *name;
    for (int i = 0; (name = vinfer_backend_name(i)); i++)
        if (as_json)
            list = appended(list, backend_json(name));
        else
            print_backend(name);
    return as_json ? print_json(json_pack("{so}", "backends", list)) : finish_printing();
}
