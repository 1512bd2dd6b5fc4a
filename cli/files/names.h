/* What a name on the command line stands for. */
#pragma once

enum { MAX_INPUTS = 256 };

typedef enum Overwrite { OVERWRITE_ASK, OVERWRITE_ALWAYS, OVERWRITE_NEVER } Overwrite;

/* What decides whether a file may be written. */
typedef struct WriteRules {
    Overwrite overwrite;
    int no_stdin;                   /* never ask a question */
    const char *inputs[MAX_INPUTS]; /* the names of those that are being read */
    int input_count;
} WriteRules;

/* The path of the local file that `name` is, or NULL for "-", a pipe: or another protocol. A file
 * that exists wins over a protocol, and "a:b.mp4" is a file since there is no protocol "a". */
const char *local_path(const char *name);

/* Whether a name such as "data:1.mp4", with no "://", would be taken for a protocol's. */
int resembles_url(const char *name);

/* The address that FFmpeg opens `name` by; "-" is descriptor `standard`. Free with av_free. */
char *url_of(const char *name, int standard);

/* Refuses to write `name`, which may be NULL, if it is an input or one of its pictures. */
int check_is_not_input(const WriteRules *rules, const char *name);

/* Likewise for another file that the job reads, such as its "model". Either name may be NULL. */
int check_is_not_read(const char *name, const char *read, const char *role);

/* Refuses to write one file twice. Either may be NULL. */
int check_distinct(const char *name, const char *other);

/* Refuses to replace a regular file, unless -y or the user says so. */
int check_overwrite(const WriteRules *rules, const char *name);
