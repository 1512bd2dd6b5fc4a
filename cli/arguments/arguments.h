/* The FFmpeg form of the command line. */
#pragma once

#include "pipeline/job.h"

/* What is left of a command line. */
typedef struct Words {
    char **next, **end;
    int before_input; /* -i is still to come, so options belong to the input */
} Words;

/* The words after argv[0]. */
Words words_of(int argc, char **argv);

/* NULL at the end. */
const char *next_word(Words *words);

int is_option(const char *word);

/* Takes the next word, which is an option, with its value if it has one. */
int arguments_take_option(Job *job, Words *words);

/* Call it after the last option. A simple job gets its chain. */
int arguments_finish(Job *job);

/* The whole FFmpeg form. */
int arguments_parse(Job *job, int argc, char **argv);

/* Lists the options on standard output. */
void arguments_print_help(void);
