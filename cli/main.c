#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "arguments/arguments.h"
#include "base/downloads.h"
#include "base/nearest.h"
#include "verbs/help.h"
#include "verbs/verbs.h"

static int run_ffmpeg_form(int argc, char **argv)
{
    int status;
    if (help_answer(argc, argv, &status))
        return status;
    Job job;
    job_init(&job);
    status = arguments_parse(&job, argc, argv);
    job_look_for_folder(&job);
    if (status == STATUS_OK)
        status = job_run(&job);
    job_free(&job);
    return status;
}

int run_command(int argc, char **argv)
{
    if (argc < 2) {
        help_print_usage();
        return STATUS_USAGE;
    }
    if (is_option(argv[1]))
        return run_ffmpeg_form(argc, argv);
    NearestWord nearest = {.wanted = argv[1]};
    for (const Verb *verb = verbs; verb->name; verb++) {
        if (!strcmp(verb->name, argv[1])) {
            const int status = verb->run(argc - 1, argv + 1);
            return status == VERB_HAS_RUN ? STATUS_OK : status;
        }
        nearest_offer(&nearest, verb->name);
    }
    return USAGE("'%s' is not a verb%s", argv[1], nearest_hint(&nearest, "", "; see vinfer -h"));
}

/* A file that is opened takes the lowest free descriptor. If standard error is closed, that is
 * where messages would go. So each closed one gets a stand-in that fails as a closed one does. */
static int hold_standard_descriptors(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 && open("/", O_PATH) != descriptor)
            return STATUS_FAILED;
    return STATUS_OK;
}

int main(int argc, char **argv)
{
    TRY(hold_standard_descriptors());
    /* A closed pipe and a file size limit are then errors of write, reported like any other. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    message_init();
    vinfer_set_download_callback(show_download, NULL);

    const int status = run_command(argc, argv);
    if (status == STATUS_OK && (fflush(stdout) != 0 || ferror(stdout)))
        return FAIL("cannot write to standard output: %s", strerror(errno));
    return status;
}
