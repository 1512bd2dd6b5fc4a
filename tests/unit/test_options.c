#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/options/options.h"
#include "base/options/pairs.h"
#include "filters/api/choices.h"

typedef struct Sample {
    int count, kind, flag;
    float ratio, colour[3];
    int64_t size;
    char *text;
    VinferBinary blob;
} Sample;

static const VinferNamedValue kinds[] = {{"round", 1, ""}, {"square", 4, ""}, {0}};
static const VinferOption sample_options[] = {
    {"count", VINFER_OPTION_INT, offsetof(Sample, count), "3", -5, 5000, .help = ""},
    {"kind", VINFER_OPTION_INT, offsetof(Sample, kind), "square", 1, 4, .values = kinds},
    {"flag", VINFER_OPTION_BOOL, offsetof(Sample, flag), "true", .help = ""},
    {"ratio", VINFER_OPTION_FLOAT, offsetof(Sample, ratio), "0.5", 0, 1, .help = ""},
    {"colour", VINFER_OPTION_TRIPLE, offsetof(Sample, colour), "2", 0, 255, .help = ""},
    {"size", VINFER_OPTION_BYTES, offsetof(Sample, size), "1Gi", 1, 0x1p50, .help = ""},
    {"text", VINFER_OPTION_STRING, offsetof(Sample, text), .help = ""},
    {"blob", VINFER_OPTION_BINARY, offsetof(Sample, blob), .help = ""},
    {0},
};
static const VinferOptionGroup sample_group = {"sample", sample_options, sizeof(Sample)};

static const FilterClass sample_class = {
    .info = {"sr", ""},
    .options = &sample_group,
    .positional = (const char *const[]){"dnn_backend", "ratio", "text", NULL},
    .older_positional = (const char *const[]){"dnn_backend", "model", "input", NULL},
};

static Choices choices;
static const Sample *sample;
static VinferError error;

static int set_up(void **state)
{
    (void)state;
    const int status = choices_init(&choices, &sample_class, NULL);
    sample = choices.own;
    return status;
}

static int tear_down(void **state)
{
    (void)state;
    choices_free(&choices);
    return 0;
}

static void accept(const char *arguments)
{
    if (choices_parse(&choices, arguments, &error) < 0)
        fail_msg("%s: %s", arguments, error.message);
}

static void refuse(const char *arguments, const char *words)
{
    assert_int_equal(choices_parse(&choices, arguments, &error), VINFER_ERROR_USAGE);
    if (!strstr(error.message, words))
        fail_msg("%s: no \"%s\" in: %s", arguments, words, error.message);
}

static void defaults_come_from_the_table(void **state)
{
    (void)state;
    assert_true(sample->count == 3 && sample->kind == 4 && sample->flag && sample->ratio == 0.5f);
    assert_true(sample->colour[2] == 2 && sample->size == 1 << 30 && !sample->text);
    assert_true(choices.base->async && choices.base->batch_size == 1 && !choices.backend);
}

static void values_are_read_as_ffmpeg_reads_them(void **state)
{
    (void)state;
    accept("count=4Ki:kind=1:flag=OFF:ratio=1/4:colour=1|2.5|0x10:size=512MiB:blob=0x00fF");
    assert_true(sample->count == 4096 && sample->kind == 1 && !sample->flag);
    assert_true(sample->ratio == 0.25f && sample->size == 512 << 20);
    assert_memory_equal(sample->colour, ((float[]){1, 2.5f, 16}), sizeof sample->colour);
    assert_int_equal(sample->blob.size, 2);
    assert_memory_equal(sample->blob.data, "\x00\xff", 2);
    accept("count=-5:blob=10:size=2G");
    assert_true(sample->count == -5 && sample->blob.data[0] == 16 && sample->size == 2000000000);

    assert_int_equal(choices_set_binary(&choices, "blob", "a\0b", 3, NULL), VINFER_OK);
    assert_memory_equal(sample->blob.data, "a\0b", 3);
    assert_int_equal(choices_set_binary(&choices, "text", "a", 1, NULL), VINFER_ERROR_USAGE);
}

static void wrong_values_are_explained_and_change_nothing(void **state)
{
    (void)state;
    refuse("count=5001", "from -5 to 5000");
    refuse("count=1.5", "whole");
    refuse("count=", "not a number");
    refuse("count=while(1,1)", "not a number");
    refuse("ratio=0,5", "not a number");
    refuse("ratio=nan", "not a number");
    refuse("ratio=1/0", "not a number");
    refuse("kind=2", "round, square");
    refuse("kind=sqaure", "did you mean 'square'");
    refuse("flag=2", "0 or 1");
    refuse("colour=1|2", "three");
    refuse("colour=1|2|256", "out of range");
    refuse("blob=abc", "hex");
    refuse("blob=0xzz", "hex");
    refuse("batch_size=1001", "from 1 to 1000");
    defaults_come_from_the_table(state);
}

static void misspelt_names_get_the_nearest(void **state)
{
    (void)state;
    refuse("batchsize=2", "did you mean 'batch_size'");
    refuse("modle=a", "did you mean 'model'");
    refuse("backend=onnx", "did you mean 'dnn_backend'");
    refuse("dnn_backend=opnvino", "did you mean 'openvino'");
    refuse("zzzzzz=1", "-h filter=sr");
    refuse("enable=1", "timeline");
}

static void quoting_is_removed_once(void **state)
{
    (void)state;
    accept(" text = ' a:b '\\:c\\\\d\\' :count=1:");
    assert_string_equal(sample->text, " a:b :c\\d'");
    assert_int_equal(choices_set(&choices, "text", "'a:b\\", NULL), VINFER_OK);
    assert_string_equal(sample->text, "'a:b\\");
    accept("text=");
    assert_null(sample->text);
}

static void positional_values_come_first(void **state)
{
    (void)state;
    accept("2:0.75:my labels=1.txt:count=1");
    assert_string_equal(choices.backend, "openvino");
    assert_true(sample->ratio == 0.75f);
    assert_string_equal(sample->text, "my labels=1.txt");
    accept("auto:2x.xml:data");
    assert_null(choices.backend);
    assert_string_equal(choices.base->model, "2x.xml");
    assert_string_equal(choices.base->input, "data");
    refuse("count=1:onnx", "needs an option name");
    refuse("onnx:1:a:b", "'b' needs an option name");
}

static void backends_have_ffmpegs_numbers(void **state)
{
    (void)state;
    static const char *const pairs[][2] = {
        {"0", "native"}, {"1", "tensorflow"}, {"2", "openvino"},
        {"3", "torch"},  {"4", "torch"},      {"8", "onnx"},
    };
    for (int i = 0; i < COUNT_OF(pairs); i++) {
        accept(pairs[i][0]);
        assert_string_equal(choices.backend, pairs[i][1]);
    }
    accept("-1");
    assert_null(choices.backend);
    refuse("dnn_backend=5", "openvino");
}

static void backend_configs_holds_other_options(void **state)
{
    (void)state;
    accept("options=device=CPU&batch_size=2&output=a&b&async=0&:batch_size=9");
    assert_string_equal(choices.base->device, "CPU");
    assert_string_equal(choices.base->output, "a&b");
    assert_true(choices.base->batch_size == 2 && !choices.base->async);
    assert_non_null(choices.base->backend_configs);
    refuse("backend_configs=nirq=2", "in 'backend_configs': ");
    refuse("backend_configs=CPU", "key=value");
    refuse("options=options=a=1", "again");
}

static void keep_warning(void *opaque, VinferLogLevel level, const char *message)
{
    assert_int_equal(level, VINFER_LOG_WARNING);
    (void)snprintf(opaque, sizeof error.message, "%s", message);
}

static void another_backends_option_draws_a_warning(void **state)
{
    (void)state;
    VinferError warning = {""};
    accept("reuse=0");
    choices_warn_unused(&choices, "native", &(Log){keep_warning, warning.message});
    assert_string_equal(warning.message, "");
    choices_warn_unused(&choices, "onnx", &(Log){keep_warning, warning.message});
    assert_non_null(strstr(warning.message, "'reuse' is ignored"));
}

static void any_text_survives_escaping(void **state)
{
    (void)state;
    static const char alphabet[] = "a=:&'\\ \n,;[]%\xc3\xa9";
    uint64_t seed = 5;
    for (int round = 0; round < 500; round++) {
        char plain[16] = "", escaped[48] = "text=";
        for (int i = 0, length = random_int(&seed, 1, 15); i < length; i++) {
            plain[i] = alphabet[random_int(&seed, 0, sizeof alphabet - 2)];
            escaped[5 + 2 * i] = '\\';
            escaped[6 + 2 * i] = plain[i];
        }
        accept(escaped);
        assert_string_equal(sample->text, plain);
    }
}

static void too_many_options_are_refused(void **state)
{
    (void)state;
    char text[MAX_PAIRS + 3] = "";
    memset(text, ':', MAX_PAIRS + 2);
    refuse(text, "more than");
}

static void every_declared_option_is_sound(void **state)
{
    (void)state;
    const VinferFilterInfo *filter;
    for (int i = 0; (filter = vinfer_filter_info(i)); i++) {
        const VinferOptionGroup *group;
        assert_non_null(option_find(vinfer_option_group(filter->name, 0), "dnn_backend"));
        assert_string_equal(vinfer_option_group(filter->name, 1)->name, "dnn_base");
        VinferFilter *instance;
        assert_int_equal(vinfer_filter_create(&instance, filter->name, NULL), VINFER_OK);
        for (int at = 0; (group = vinfer_option_group(filter->name, at)); at++) {
            for (const VinferOption *option = group->options; option->name; option++) {
                assert_non_null(option->help);
                if (option->default_value &&
                    vinfer_filter_set(instance, option->name, option->default_value, &error) < 0)
                    fail_msg("%s", error.message);
            }
        }
        vinfer_filter_free(&instance);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(defaults_come_from_the_table),
        TEST(values_are_read_as_ffmpeg_reads_them),
        TEST(wrong_values_are_explained_and_change_nothing),
        TEST(misspelt_names_get_the_nearest),
        TEST(quoting_is_removed_once),
        TEST(positional_values_come_first),
        TEST(backends_have_ffmpegs_numbers),
        TEST(backend_configs_holds_other_options),
        TEST(another_backends_option_draws_a_warning),
        TEST(any_text_survives_escaping),
        TEST(too_many_options_are_refused),
        TEST(every_declared_option_is_sound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
