#include "trial/report.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <libavutil/avstring.h>

#include "base/message.h"
#include "graph/chain.h"

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    AVBPrint clean;
    av_bprint_init(&clean, 0, AV_BPRINT_SIZE_UNLIMITED);
    for (const uint8_t *at = (const uint8_t *)text, *end = at + strlen(text); at < end;) {
        const uint8_t *start = at;
        int32_t code;
        if (av_utf8_decode(&code, &at, end, 0) >= 0)
            av_bprint_append_data(&clean, (const char *)start, at - start);
        else
            av_bprintf(&clean, "\xef\xbf\xbd");
    }
    json_t *string = av_bprint_is_complete(&clean) ? json_string(clean.str) : NULL;
    av_bprint_finalize(&clean, NULL);
    return string;
}

json_t *appended(json_t *array, json_t *value)
{
    if (!json_array_append_new(array, value))
        return array;
    json_decref(array);
    return NULL;
}

int print_json(json_t *value)
{
    if (!value)
        return OUT_OF_MEMORY();
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(8));
    json_decref(value);
    putchar('\n');
    return finish_printing();
}

void print_plain(const char *text)
{
    for (; *text; text++)
        putchar((unsigned char)*text < ' ' || *text == 0x7f ? '?' : *text);
}

int finish_printing(void)
{
    return fflush(stdout) || ferror(stdout)
               ? FAIL("cannot write to standard output: %s", strerror(errno))
               : STATUS_OK;
}

static int build_chain(Chain *chain, const Trial *trial)
{
    TRY(chain_add(chain, trial->filter));
    TRY(chain_set(chain, "model", trial->model));
    if (trial->backend)
        TRY(chain_set(chain, "dnn_backend", trial->backend));
    TRY(filter_options_set(&trial->options, NULL, chain));
    const struct {
        const char *key;
        int value;
    } numbers[] = {
        {"async", trial->async}, {"nireq", trial->nireq}, {"batch_size", trial->batch_size}};
    for (int i = 0; trial->batch_size && i < COUNT(numbers); i++) {
        char value[16];
        snprintf(value, sizeof value, "%d", numbers[i].value);
        TRY(chain_set(chain, numbers[i].key, value));
    }
    return STATUS_OK;
}

static void append_shell_word(AVBPrint *text, const char *word)
{
    const char *at = word;
    while (av_isdigit(*at) || (av_tolower(*at) >= 'a' && av_tolower(*at) <= 'z') ||
           (*at && strchr("_=:/.-+", *at)))
        at++;
    av_bprint_escape(text, word, NULL, *at ? AV_ESCAPE_MODE_QUOTE : AV_ESCAPE_MODE_BACKSLASH, 0);
}

int describe_command(AVBPrint *text, const Trial *trial)
{
    Chain chain = {0};
    AVBPrint filter;
    av_bprint_init(&filter, 0, AV_BPRINT_SIZE_UNLIMITED);
    int status = build_chain(&chain, trial);
    chain_print(&filter, chain.entries, chain.count);
    av_bprintf(text, "vinfer -i in.mp4 -vf ");
    append_shell_word(text, filter.str);
    av_bprintf(text, av_match_name(trial->filter, "dnn_detect,dnn_classify")
                         ? " -detections - -f null -"
                     : strcmp(trial->filter, "dnn_matte") ? " out.mp4"
                                                          : " -c:v ffv1 out.mkv");
    if (status == STATUS_OK && (!av_bprint_is_complete(&filter) || !av_bprint_is_complete(text)))
        status = OUT_OF_MEMORY();
    av_bprint_finalize(&filter, NULL);
    chain_free(&chain);
    return status;
}
