/* The verbs, and the reading of their command lines. To add one, write verbs/NAME.c, declare its
 * function here and list it in verbs.c. */
#pragma once

#include "base/message.h"
#include "base/values.h"
#include "segments/run_job.h"

/* argv[0] is the verb's name. Each returns the exit status. */
int verb_restore(int argc, char **argv);
int verb_upscale(int argc, char **argv);
int verb_interpolate(int argc, char **argv);
int verb_matte(int argc, char **argv);
int verb_detect(int argc, char **argv);
int verb_inspect(int argc, char **argv);
int verb_models(int argc, char **argv);
int verb_backends(int argc, char **argv);
int verb_bench(int argc, char **argv);
int verb_plan(int argc, char **argv);
int verb_segment(int argc, char **argv);
int verb_join(int argc, char **argv);

/* In main.c: runs the verb or the FFmpeg form that follows argv[0]. */
int run_command(int argc, char **argv);

typedef struct Verb {
    const char *name; /* NULL ends the list */
    const char *summary;
    int (*run)(int argc, char **argv);
} Verb;

extern const Verb verbs[];

/* --name, --name VALUE or --name=VALUE. Set one of `flag`, `value` and `take`. */
typedef struct VerbOption {
    const char *name;       /* without dashes; NULL ends a list */
    const char *value_name; /* such as "FILE"; NULL for a flag */
    const char *help;
    int *flag;
    const char **value;
    int (*take)(void *opaque, const char *value); /* where order or repeats matter */
} VerbOption;

enum { MAX_OPERANDS = 2 };

typedef struct VerbSyntax {
    const char *usage;       /* what follows "vinfer NAME " */
    const char *description; /* lines, each ended by a newline, as are the examples */
    const char *examples;
    const VerbOption *options;
    void *opaque;
    struct {
        const char *name; /* such as "INPUT"; NULL past the last */
        const char **value;
    } operands[MAX_OPERANDS];
    /* If set, takes the options of the FFmpeg form; the first operand must be its input.name. */
    Job *job;
} VerbSyntax;

/* Not a failure, but a verb returns it like one: there is nothing left to do. */
enum { VERB_HAS_RUN = -1 };

/* Reads a verb's command line; every operand is required. --help prints the help and ends the
 * process. If the job's input is a folder, this runs the verb for each file in it, on several
 * threads, and returns VERB_HAS_RUN or a failure; the reading must have set any output's name. */
int verb_parse(const VerbSyntax *syntax, int argc, char **argv);

int is_help(const char *word);
void verb_print_help(const VerbSyntax *syntax, const char *verb);

/* The option --resume, for a verb's list. */
#define RESUME_OPTION(job)                                                    \
    {                                                                         \
        "resume", NULL, "Work in segments, and go on after any interruption", \
            .flag = &(job)->resume                                            \
    }
