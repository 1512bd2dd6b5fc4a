/* A verb's long options, operands and --help. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arguments/arguments.h"
#include "base/nearest.h"
#include "files/listing.h"
#include "verbs/folder.h"
#include "verbs/verbs.h"

int is_help(const char *word)
{
    return !strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "-help");
}

void verb_print_help(const VerbSyntax *syntax, const char *verb)
{
    printf("Usage: vinfer %s %s\n\n%s\nOptions:\n", verb, syntax->usage, syntax->description);
    for (const VerbOption *option = syntax->options; option && option->name; option++) {
        char left[64];
        snprintf(left, sizeof left, "--%s %s", option->name,
                 option->value_name ? option->value_name : "");
        printf("  %-24s %s\n", left, option->help);
    }
    if (syntax->job) {
        printf("  %-24s %s\n", "--live", "Keep up with a camera or stream, by dropping frames");
        printf("  %-24s %s\n", "--recursive", "If INPUT is a folder, take its subfolders too");
    }
    printf("  %-24s %s\n", "--help", "Show this help");
    if (syntax->job)
        printf("\nThe output options of `vinfer -h` work too, such as -y, -t, -c:v and -crf.\n"
               "For input options, write them first and name the input with -i.\n");
    printf("\nExamples:\n%s", syntax->examples);
}

static int take_value(const VerbSyntax *syntax, const VerbOption *option, const char *value)
{
    if (option->take)
        return option->take(syntax->opaque, value);
    if (option->flag)
        *option->flag = 1;
    else
        *option->value = value;
    return STATUS_OK;
}

static int take_long_option(const VerbSyntax *syntax, Words *words, const char *verb)
{
    const char *word = next_word(words) + 2;
    const char *value = strchr(word, '=');
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);

    NearestWord nearest = {.wanted = name};
    for (const VerbOption *option = syntax->options; option && option->name; option++) {
        nearest_offer(&nearest, option->name);
        if (strcmp(option->name, name) != 0)
            continue;
        if (!option->value_name)
            return value ? USAGE("--%s takes no value", name) : take_value(syntax, option, NULL);
        value = value ? value + 1 : next_word(words);
        if (!value)
            return USAGE("--%s needs a value: --%s %s", name, name, option->value_name);
        return take_value(syntax, option, value);
    }
    return USAGE("%s has no option --%s%s", verb, name,
                 nearest_hint(&nearest, "--", "; see its --help"));
}

/* The first operand that has no value yet, or -1. */
static int missing_operand(const VerbSyntax *syntax)
{
    for (int i = 0; i < MAX_OPERANDS && syntax->operands[i].name; i++)
        if (!*syntax->operands[i].value)
            return i;
    return -1;
}

static int take_operand(const VerbSyntax *syntax, const char *word, const char *verb)
{
    const int index = missing_operand(syntax);
    if (index < 0)
        return USAGE("'%s' is one name too many; the form is: vinfer %s %s", word, verb,
                     syntax->usage);
    *syntax->operands[index].value = word;
    return STATUS_OK;
}

static int take_short_option(const VerbSyntax *syntax, Words *words, const char *verb)
{
    if (!syntax->job)
        return USAGE("%s has no option %s; see its --help", verb, *words->next);
    return arguments_take_option(syntax->job, words);
}

static int settle_input(Job *job, int descends, int argc, char **argv)
{
    if (!job_is_simple(job))
        return USAGE("a verb filters one video, so it takes no -filter_complex, no -vn and no "
                     "options for a second video; use the FFmpeg form: see vinfer -h");
    TRY(arguments_finish(job));
    if (!folder_direct(job) && !job->inputs[0].file.format && is_folder(job->inputs[0].file.name)) {
        const int status = folder_run(job, descends, argc, argv);
        return status == STATUS_OK ? VERB_HAS_RUN : status;
    }
    if (descends && !job->in_folder)
        warning("--recursive has no effect, since %s is not a folder", job->inputs[0].file.name);
    job_look_for_folder(job);
    return STATUS_OK;
}

int verb_parse(const VerbSyntax *syntax, int argc, char **argv)
{
    const char *verb = argv[0];
    Words words = words_of(argc, argv);
    for (int i = 0; i < MAX_OPERANDS && syntax->operands[i].name; i++)
        *syntax->operands[i].value = NULL;

    int options_ended = 0, descends = 0;
    while (words.next < words.end) {
        const char *word = *words.next;
        if (options_ended || !is_option(word)) {
            TRY(take_operand(syntax, next_word(&words), verb));
        } else if (!strcmp(word, "--")) {
            options_ended = 1;
            words.next++;
        } else if (is_help(word)) {
            verb_print_help(syntax, verb);
            exit(STATUS_OK);
        } else if (syntax->job && !strcmp(word, "--recursive")) {
            descends = 1;
            words.next++;
        } else if (syntax->job && !strcmp(word, "--live")) {
            syntax->job->live = 1;
            words.next++;
        } else if (word[1] == '-') {
            TRY(take_long_option(syntax, &words, verb));
        } else {
            TRY(take_short_option(syntax, &words, verb));
        }
    }
    const int missing = missing_operand(syntax);
    if (missing >= 0)
        return USAGE("%s is missing; the form is: vinfer %s %s", syntax->operands[missing].name,
                     verb, syntax->usage);
    return syntax->job ? settle_input(syntax->job, descends, argc, argv) : STATUS_OK;
}
