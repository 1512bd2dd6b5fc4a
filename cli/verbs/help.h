/* -h, -filters and -version. */
#pragma once

/* If the command line asks for one of them, answers it, sets *status and returns 1. */
int help_answer(int argc, char **argv, int *status);

void help_print_usage(void);
