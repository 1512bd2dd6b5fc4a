#include "base/options/options.h"

#include <libavutil/avstring.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/nearest.h"
#include "base/numbers.h"
#include "base/options/number.h"

static void *value_of(const VinferOption *option, void *settings)
{
    return (char *)settings + option->offset;
}

/* Starts a message that the caller ends with what the option takes. */
static int refuse(const VinferOption *option, const char *text, const char *reason,
                  VinferError *error)
{
    return VINFER_FAIL(error, VINFER_ERROR_USAGE, "option '%s' cannot be '%.200s': %s",
                       option->name, text, reason);
}

static int parse_in_range(double *number, const VinferOption *option, const char *text,
                          size_t length, VinferError *error)
{
    const int status = number_parse(number, text, length);
    if (status == VINFER_ERROR_MEMORY)
        return OUT_OF_MEMORY(error);
    if (status >= 0 && *number >= option->min && *number <= option->max)
        return VINFER_OK;
    (void)refuse(option, text, status < 0 ? "it is not a number" : "it is out of range", error);
    error_append(error, "; give one from %.10g to %.10g", option->min, option->max);
    return VINFER_ERROR_USAGE;
}

static int parse_named(int *value, const VinferOption *option, const char *text, VinferError *error)
{
    double number = 0;
    const int status = number_parse(&number, text, strlen(text));
    if (status == VINFER_ERROR_MEMORY)
        return OUT_OF_MEMORY(error);
    Nearest nearest = {.wanted = text};
    for (const VinferNamedValue *named = option->values; named->name; named++) {
        if (!av_strcasecmp(named->name, text) || (status >= 0 && number == named->value)) {
            *value = named->value;
            return VINFER_OK;
        }
        nearest_offer(&nearest, named->name);
    }
    (void)refuse(option, text, "it takes ", error);
    for (const VinferNamedValue *named = option->values; named->name; named++)
        error_append(error, "%s%s", named == option->values ? "" : ", ", named->name);
    nearest_suggest(&nearest, error);
    return VINFER_ERROR_USAGE;
}

static int parse_int(int *value, const VinferOption *option, const char *text, VinferError *error)
{
    if (option->values)
        return parse_named(value, option, text, error);
    double number;
    TRY(parse_in_range(&number, option, text, strlen(text), error));
    if (number != floor(number) || number < INT32_MIN || number > INT32_MAX)
        return refuse(option, text, "it takes a whole number", error);
    *value = (int)number;
    return VINFER_OK;
}

static int parse_bool(int *value, const VinferOption *option, const char *text, VinferError *error)
{
    static const char *const words[][2] = {
        {"0", "1"},    {"false", "true"},     {"n", "y"},
        {"no", "yes"}, {"disable", "enable"}, {"disabled", "enabled"},
        {"off", "on"},
    };
    for (int i = 0; i < COUNT_OF(words); i++) {
        for (int truth = 0; truth < 2; truth++) {
            if (!av_strcasecmp(text, words[i][truth])) {
                *value = truth;
                return VINFER_OK;
            }
        }
    }
    return refuse(option, text, "it takes 0 or 1, false or true", error);
}

static int parse_float(float *value, const VinferOption *option, const char *text, size_t length,
                       VinferError *error)
{
    double number;
    TRY(parse_in_range(&number, option, text, length, error));
    *value = (float)number;
    return VINFER_OK;
}

static int parse_triple(float *values, const VinferOption *option, const char *text,
                        VinferError *error)
{
    int count = 1;
    for (const char *at = text; *at; at++)
        count += *at == '|';
    if (count != 1 && count != 3)
        return refuse(option, text, "it takes one number, or three joined by '|'", error);
    float parsed[3];
    for (int i = 0; i < 3; i++) {
        const size_t length = strcspn(text, "|");
        TRY(parse_float(&parsed[i], option, text, length, error));
        if (text[length])
            text += length + 1;
    }
    memcpy(values, parsed, sizeof parsed);
    return VINFER_OK;
}

static int parse_bytes(int64_t *value, const VinferOption *option, const char *text,
                       VinferError *error)
{
    /* To FFmpeg a final B means "times 8", which nobody who writes 512MiB intends. */
    size_t length = strlen(text);
    if (length && text[length - 1] == 'B' && av_strncasecmp(text, "0x", 2))
        length--;
    double number;
    TRY(parse_in_range(&number, option, text, length, error));
    *value = (int64_t)fmax(fmin(number, 0x1p62), -0x1p62);
    return VINFER_OK;
}

static int parse_string(char **value, const char *text, VinferError *error)
{
    char *copy = NULL;
    if (*text && !(copy = strdup(text)))
        return OUT_OF_MEMORY(error);
    free(*value);
    *value = copy;
    return VINFER_OK;
}

static int parse_hex(VinferBinary *value, const VinferOption *option, const char *text,
                     VinferError *error)
{
    const char *digits = av_strncasecmp(text, "0x", 2) ? text : text + 2;
    const size_t length = strlen(digits);
    if (length % 2 || strspn(digits, "0123456789abcdefABCDEF") != length)
        return refuse(option, text, "it takes two hex digits for each byte", error);
    VinferBinary parsed = {.size = length / 2};
    if (parsed.size && !(parsed.data = malloc(parsed.size)))
        return OUT_OF_MEMORY(error);
    for (size_t i = 0; i < parsed.size; i++) {
        const char pair[] = {digits[2 * i], digits[2 * i + 1], '\0'};
        parsed.data[i] = (uint8_t)strtoul(pair, NULL, 16);
    }
    binary_free(value);
    *value = parsed;
    return VINFER_OK;
}

int option_set(const VinferOption *option, void *settings, const char *text, VinferError *error)
{
    void *value = value_of(option, settings);
    switch (option->type) {
    case VINFER_OPTION_INT:
        return parse_int(value, option, text, error);
    case VINFER_OPTION_BOOL:
        return parse_bool(value, option, text, error);
    case VINFER_OPTION_FLOAT:
        return parse_float(value, option, text, strlen(text), error);
    case VINFER_OPTION_TRIPLE:
        return parse_triple(value, option, text, error);
    case VINFER_OPTION_BYTES:
        return parse_bytes(value, option, text, error);
    case VINFER_OPTION_STRING:
        return parse_string(value, text, error);
    case VINFER_OPTION_BINARY:
        return parse_hex(value, option, text, error);
    }
    return VINFER_FAIL(error, VINFER_ERROR_UNSUPPORTED,
                       "option '%s' has a type that this version of vinfer does not know",
                       option->name);
}

int option_set_binary(const VinferOption *option, void *settings, const void *data, size_t size,
                      VinferError *error)
{
    if (option->type != VINFER_OPTION_BINARY)
        return VINFER_FAIL(error, VINFER_ERROR_USAGE, "option '%s' is not binary: set it as text",
                           option->name);
    return binary_copy(value_of(option, settings), data, size, error);
}

const VinferOption *option_find(const VinferOptionGroup *group, const char *name)
{
    for (const VinferOption *option = group ? group->options : NULL; option && option->name;
         option++)
        if (!strcmp(option->name, name))
            return option;
    return NULL;
}

int settings_create(void **settings, const VinferOptionGroup *group, VinferError *error)
{
    *settings = NULL;
    if (!group)
        return VINFER_OK;
    if (!(*settings = calloc(1, group->settings_size + 1)))
        return OUT_OF_MEMORY(error);
    for (const VinferOption *option = group->options; option && option->name; option++) {
        if (!option->default_value)
            continue;
        const int status = option_set(option, *settings, option->default_value, error);
        if (status < 0) {
            settings_free(settings, group);
            return status;
        }
    }
    return VINFER_OK;
}

void settings_free(void **settings, const VinferOptionGroup *group)
{
    if (!*settings)
        return;
    /* Values are cleared as well as freed, since an alias shares its value with another option. */
    for (const VinferOption *option = group->options; option && option->name; option++) {
        if (option->type == VINFER_OPTION_STRING)
            (void)parse_string(value_of(option, *settings), "", NULL);
        else if (option->type == VINFER_OPTION_BINARY)
            binary_free(value_of(option, *settings));
    }
    free(*settings);
    *settings = NULL;
}

int binary_copy(VinferBinary *binary, const void *data, size_t size, VinferError *error)
{
    uint8_t *copy = NULL;
    if (size) {
        if (!(copy = malloc(size)))
            return OUT_OF_MEMORY(error);
        memcpy(copy, data, size);
    }
    binary_free(binary);
    *binary = (VinferBinary){copy, size};
    return VINFER_OK;
}

void binary_free(VinferBinary *binary)
{
    free(binary->data);
    *binary = (VinferBinary){0};
}
