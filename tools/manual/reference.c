/* reference markdown|roff: prints every filter's options, from the library's own tables. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <vinfer/vinfer.h>

static bool roff;

static void print_text(const char *text)
{
    for (; *text; text++) {
        if (*text == '\\')
            printf(roff ? "\\e" : "\\\\");
        else if (roff && *text == '\'')
            printf("\\(aq");
        else
            printf(strchr(roff ? "-" : "|*<", *text) ? "\\%c" : "%c", *text);
    }
}

static void print_name(const char *name)
{
    printf(roff ? "\\fB%s\\fR" : "`%s`", name);
}

static void print_range(const char *kind, const VinferOption *option)
{
    printf("%s", kind);
    if (option->max < 1e9)
        printf(", %g to %g", option->min, option->max);
    else if (option->min > -1e9)
        printf(", from %g", option->min);
}

static void print_type(const VinferOption *option)
{
    switch (option->type) {
    case VINFER_OPTION_INT:
        if (option->values)
            printf("name or number");
        else
            print_range("integer", option);
        break;
    case VINFER_OPTION_BOOL:
        printf("boolean");
        break;
    case VINFER_OPTION_FLOAT:
        print_range("number", option);
        break;
    case VINFER_OPTION_TRIPLE:
        print_range("one or three numbers", option);
        break;
    case VINFER_OPTION_BYTES:
        printf("size");
        break;
    case VINFER_OPTION_STRING:
        printf("text");
        break;
    case VINFER_OPTION_BINARY:
        printf("hex");
        break;
    }
}

static void print_option(const VinferOption *option)
{
    printf(roff ? ".TP\n" : "| ");
    print_name(option->name);
    printf(roff ? " (" : " | ");
    print_type(option);
    printf(roff ? (option->default_value ? "; default " : "") : " | ");
    if (option->default_value)
        print_name(option->default_value);
    printf(roff ? ")\n\\&" : " | ");
    print_text(option->help ? option->help : "");
    if (option->deprecated)
        printf(" (deprecated)");
    for (const VinferNamedValue *named = option->values; named && named->name; named++) {
        printf(roff ? "\n.br\n" : "<br>");
        print_name(named->name);
        printf(" (%d): ", named->value);
        print_text(named->help ? named->help : "");
    }
    printf(roff ? "\n" : " |\n");
}

static void print_group(const VinferOptionGroup *group, const char *description)
{
    printf(roff ? ".SS %s\n" : "\n## %s\n\n", group->name);
    print_text(description);
    printf(roff ? "\n" : "\n\n| option | type | default | meaning |\n|---|---|---|---|\n");
    for (const VinferOption *option = group->options; option && option->name; option++)
        print_option(option);
}

int main(int argc, char **argv)
{
    roff = argc > 1 && !strcmp(argv[1], "roff");
    const VinferFilterInfo *filter;
    for (int i = 0; (filter = vinfer_filter_info(i)); i++)
        print_group(vinfer_option_group(filter->name, 0), filter->description);
    const VinferOptionGroup *group;
    for (int i = 1; (group = vinfer_option_group(vinfer_filter_info(0)->name, i)); i++)
        print_group(group, i == 1 ? "Options of every filter, on every backend."
                                  : "Options of every filter, on this backend.");
    return fflush(stdout) != 0;
}
