#include "trial/signature.h"

#include <stdio.h>

#include "trial/report.h"

static json_t *inputs_json(const VinferSignature *signature)
{
    json_t *inputs = json_array();
    for (int i = 0; i < signature->input_count; i++) {
        const VinferInputRole *input = &signature->inputs[i];
        inputs = appended(inputs, json_pack("{so ss si si ss? so}", "name", json_text(input->name),
                                            "role", input->role, "first_frame", input->first_frame,
                                            "frame_count", input->frame_count, "extra",
                                            input->extra, "output", json_text(input->output)));
    }
    return inputs;
}

json_t *signature_json(const VinferSignature *s)
{
    json_t *all = json_pack("{so si si si}", "inputs", inputs_json(s), "channels", s->channels,
                            "frames", s->frames, "lookahead", s->lookahead);
    if (!all || !s->output)
        return all;
    json_t *picture =
        json_pack("{so si sf sf sb s[ff] s[ii] s[ii] si si so}", "output", json_text(s->output),
                  "output_channels", s->output_channels, "input_white", s->input_white,
                  "output_white", s->output_white, "logits", s->gives_logits, "scale", s->scale[0],
                  s->scale[1], "border", s->border[0], s->border[1], "fixed_size", s->fixed_size[0],
                  s->fixed_size[1], "size_multiple", s->size_multiple, "size_remainder",
                  s->size_remainder, "reach", s->reach < 0 ? json_null() : json_integer(s->reach));
    if (json_object_update(all, picture)) {
        json_decref(all);
        all = NULL;
    }
    json_decref(picture);
    return all;
}

static double number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static double along(const json_t *object, const char *key, int axis)
{
    return json_number_value(json_array_get(json_object_get(object, key), axis));
}

static const char *text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

typedef struct FrameName {
    char text[16];
} FrameName;

static FrameName frame_name(int offset)
{
    FrameName name = {"n"};
    if (offset)
        snprintf(name.text, sizeof name.text, "n%+d", offset);
    return name;
}

static void print_input(const json_t *input, int current)
{
    const int first = (int)number(input, "first_frame") - current;
    const int count = (int)number(input, "frame_count");
    printf("%-10s ", "takes");
    print_plain(text(input, "name") ? text(input, "name") : "");
    if (count > 1)
        printf(": frames %s to %s", frame_name(first).text, frame_name(first + count - 1).text);
    else if (count)
        printf(": frame %s", frame_name(first).text);
    else
        printf(": %s", text(input, "role"));
    if (text(input, "extra"))
        printf(", then the %s", text(input, "extra"));
    if (text(input, "output")) {
        printf(", from ");
        print_plain(text(input, "output"));
    }
    putchar('\n');
}

static void print_sizes(const json_t *signature)
{
    const double width = along(signature, "fixed_size", 0),
                 height = along(signature, "fixed_size", 1);
    printf("%-10s ", "sizes");
    if (width > 0 && height > 0)
        printf("%gx%g", width, height);
    else if (number(signature, "size_multiple") == 1)
        printf("any");
    else if (number(signature, "size_remainder") > 0)
        printf("%g more than a multiple of %g", number(signature, "size_remainder"),
               number(signature, "size_multiple"));
    else
        printf("multiples of %g", number(signature, "size_multiple"));
    if ((width > 0) != (height > 0))
        printf(", but always %g %s", width + height, width > 0 ? "wide" : "high");
    putchar('\n');
}

void print_signature(const json_t *signature)
{
    const int frames = (int)number(signature, "frames"),
              after = (int)number(signature, "lookahead");
    const json_t *inputs = json_object_get(signature, "inputs");
    for (size_t i = 0; i < json_array_size(inputs); i++)
        print_input(json_array_get(inputs, i), frames - 1 - after);
    if (!text(signature, "output"))
        return;
    printf("%-10s %d frame%s, %d after the one that is made\n", "window", frames,
           frames == 1 ? "" : "s", after);
    printf("%-10s ", "gives");
    print_plain(text(signature, "output"));
    printf(": %g channel%s%s\n", number(signature, "output_channels"),
           number(signature, "output_channels") == 1 ? "" : "s",
           json_is_true(json_object_get(signature, "logits")) ? " of logits" : "");
    printf("%-10s white is %g in, and %g out\n", "range", number(signature, "input_white"),
           number(signature, "output_white"));
    printf("%-10s x%g", "scale", along(signature, "scale", 0));
    if (along(signature, "scale", 1) != along(signature, "scale", 0))
        printf(" across, and x%g down", along(signature, "scale", 1));
    putchar('\n');
    if (along(signature, "border", 0) != 0 || along(signature, "border", 1) != 0)
        printf("%-10s %gx%g pixels come off the result\n", "border", along(signature, "border", 0),
               along(signature, "border", 1));
    print_sizes(signature);
    if (json_is_null(json_object_get(signature, "reach")))
        printf("%-10s the whole picture\n", "reach");
    else
        printf("%-10s %g pixels\n", "reach", number(signature, "reach"));
}
