#include "files/names.h"

#include <fnmatch.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"
#include "files/listing.h"

const char *local_path(const char *name)
{
    const char *rest;
    if (!strcmp(name, "-"))
        return NULL;
    if (access(name, F_OK) == 0)
        return name;
    if (av_strstart(name, "file:", &rest))
        return rest;
    const char *protocol = avio_find_protocol_name(name);
    const int is_protocol = protocol ? strcmp(protocol, "file") != 0 : strstr(name, "://") != NULL;
    return is_protocol ? NULL : name;
}

char *url_of(const char *name, int standard)
{
    const char *path = local_path(name);
    if (path)
        return av_asprintf("%s%s", strchr(path, ':') ? "file:" : "", path);
    return strcmp(name, "-") ? av_strdup(name) : av_asprintf("pipe:%d", standard);
}

static int is_standard(const char *name, int descriptor)
{
    return !strcmp(name, "-") || !strcmp(name, "pipe:") ||
           !strcmp(name, descriptor == STDIN_FILENO ? "pipe:0" : "pipe:1");
}

int resembles_url(const char *name)
{
    return name && !local_path(name) && strcmp(name, "-") != 0 &&
           !av_strstart(name, "pipe:", NULL) && !strstr(name, "://");
}

static int find_regular_file(const char *name, int standard, struct stat *file)
{
    const char *path = local_path(name);
    if (path ? stat(path, file) : !is_standard(name, standard) || fstat(standard, file))
        return 0;
    return S_ISREG(file->st_mode);
}

/* Also for names that are no file yet, and for patterns. */
static int same_file(const char *name, int standard, const char *written)
{
    struct stat a, b;
    if (find_regular_file(name, standard, &a) && find_regular_file(written, STDOUT_FILENO, &b))
        return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
    return local_path(name) && !strcmp(name, written) && access(local_path(name), F_OK) != 0;
}

static int same_folder(const char *first, const char *second)
{
    char a[PATH_MAX], b[PATH_MAX];
    struct stat facts[2];
    av_strlcpy(a, first, sizeof a);
    av_strlcpy(b, second, sizeof b);
    return !stat(av_dirname(a), &facts[0]) && !stat(av_dirname(b), &facts[1]) &&
           facts[0].st_dev == facts[1].st_dev && facts[0].st_ino == facts[1].st_ino;
}

/* Whether a file is one of the pictures that a pattern, numbered or glob, stands for. */
static int is_in_sequence(const char *pattern, const char *path)
{
    if (!pattern || !path || access(pattern, F_OK) == 0 || access(path, F_OK) != 0)
        return 0;
    const char *last = av_basename(pattern), *name = av_basename(path);
    return !fnmatch(pattern, path, FNM_PATHNAME) ||
           (same_folder(pattern, path) &&
            (!fnmatch(last, name, 0) || number_in_name(last, name) >= 0));
}

int check_is_not_input(const WriteRules *rules, const char *name)
{
    for (int i = 0; name && i < rules->input_count; i++)
        if (same_file(rules->inputs[i], STDIN_FILENO, name) ||
            is_in_sequence(local_path(rules->inputs[i]), local_path(name)))
            return FAIL("%s is the same file as the input; give the output another name", name);
    return STATUS_OK;
}

int check_is_not_read(const char *name, const char *read, const char *role)
{
    if (name && read && access(read, F_OK) == 0 && same_file(read, STDIN_FILENO, name))
        return FAIL("%s is the same file as the %s; give the output another name", name, role);
    return STATUS_OK;
}

static int is_same_new_file(const char *first, const char *second)
{
    return access(first, F_OK) != 0 && !strcmp(av_basename(first), av_basename(second)) &&
           same_folder(first, second);
}

int check_distinct(const char *name, const char *other)
{
    if (!name || !other)
        return STATUS_OK;
    if (is_standard(name, STDOUT_FILENO) && is_standard(other, STDOUT_FILENO))
        return USAGE("two outputs would share standard output; name a file for one of them");
    if (local_path(name) && local_path(other) &&
        (same_file(name, STDOUT_FILENO, other) ||
         is_same_new_file(local_path(name), local_path(other))))
        return USAGE("%s is named for two outputs; give each its own name", name);
    return STATUS_OK;
}

static int can_ask(const WriteRules *rules)
{
    for (int i = 0; i < rules->input_count; i++)
        if (is_standard(rules->inputs[i], STDIN_FILENO))
            return 0;
    return !rules->no_stdin && isatty(STDIN_FILENO);
}

int check_overwrite(const WriteRules *rules, const char *name)
{
    struct stat file;
    if (rules->overwrite == OVERWRITE_ALWAYS || !local_path(name) ||
        !find_regular_file(name, STDOUT_FILENO, &file))
        return STATUS_OK;
    if (rules->overwrite == OVERWRITE_ASK && can_ask(rules)) {
        char answer[16];
        fprintf(stderr, "%s already exists. Overwrite it? [y/N] ", name);
        if (fgets(answer, sizeof answer, stdin) && av_tolower(answer[0]) == 'y')
            return STATUS_OK;
    }
    return FAIL("%s already exists; add -y to overwrite it", name);
}
