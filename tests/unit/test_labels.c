#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <utf8proc.h>

#include "base/numbers.h"
#include "detect/labels.h"
#include "detect/text.h"

typedef struct Bytes {
    const char *data;
    size_t size;
} Bytes;

#define BYTES(literal) ((Bytes){literal, sizeof(literal) - 1})

static VinferError warning;

static void keep_warning(void *opaque, VinferLogLevel level, const char *message)
{
    (void)opaque, (void)level;
    (void)snprintf(warning.message, sizeof warning.message, "%s", message);
}

static int parse(Labels *labels, Bytes file, VinferError *error)
{
    warning.message[0] = 0;
    const LabelFile read = {(const uint8_t *)file.data, file.size, .path = "names.txt",
                            .log = &(Log){keep_warning, NULL}};
    return labels_parse_file(labels, &read, error);
}

static void assert_labels(Labels *labels, const char *first, const char *second)
{
    assert_int_equal(labels->count, 2);
    assert_string_equal(labels_get(labels, 0), first);
    assert_string_equal(labels_get(labels, 1), second);
    assert_null(labels_get(labels, 2));
    assert_null(labels_get(labels, -1));
    labels_free(labels);
}

static void files_as_people_save_them(void **state)
{
    (void)state;
    const Bytes files[] = {
        BYTES("a \"é\"\n😀\n"),
        BYTES("a \"é\"\n😀"),
        BYTES("\xef\xbb\xbf"
              "a \"é\"\r\n😀\r\n\r\n"),
        BYTES("a \"é\" \t\r😀\xc2\xa0\r\x1a"),
        BYTES("a \"é\"\r\r\n\xef\xbb\xbf😀\r\r\n"),
        BYTES("\xff\xfe"
              "a\0 \0\"\0\xe9\0\"\0\r\0\n\0\x3d\xd8\x00\xde"),
        BYTES("\xfe\xff\0a\0 \0\"\0\xe9\0\"\0\n\xd8\x3d\xde\x00\0\n"),
    };
    for (int i = 0; i < COUNT_OF(files); i++) {
        Labels labels = {0};
        assert_int_equal(parse(&labels, files[i], NULL), VINFER_OK);
        assert_labels(&labels, "a \"é\"", "😀");
        assert_string_equal(warning.message, "");
    }
}

static void doubtful_files_draw_a_warning(void **state)
{
    (void)state;
    Labels labels = {0};
    assert_int_equal(parse(&labels, BYTES("cat\n \ndog\n"), NULL), VINFER_OK);
    assert_labels(&labels, "cat", "dog");
    assert_non_null(strstr(warning.message, "line 2 is blank"));

    assert_int_equal(parse(&labels, BYTES("caf\xe9\n\x80\n"), NULL), VINFER_OK);
    assert_labels(&labels, "café", "€");
    assert_non_null(strstr(warning.message, "Windows-1252"));

    assert_int_equal(parse(&labels, BYTES("é\xe9\n\x81\n"), NULL), VINFER_OK);
    assert_labels(&labels, "éé", "\ufffd");
    assert_int_equal(parse(&labels, BYTES("\xfe\xff\xd8\x3d\0a\0\n\xd8\x3d"), NULL), VINFER_OK);
    assert_labels(&labels,
                  "\ufffd"
                  "a",
                  "\ufffd");
}

static void numbered_files_give_names_without_numbers(void **state)
{
    (void)state;
    const char *const files[] = {
        "0 cat\n1 3 men\n",
        "0\tcat\r\n\r\n1\t3 men",
        " 0: 'cat'\n 1: \"3 men\"\n",
        "0,cat\n1,3 men\n",
        "0. cat\n1. 3 men\n",
        "{0: 'cat',\n 1: '3 men'}\n",
        "[\"cat\", \"3 men\"]",
        "# names: no\npath: [a, names]\nnames:\n  1: 3 men # and a dog\n  0: cat\nnc: 2\n",
        "\xef\xbb\xbfnames: ['cat',\r\n  \"3 men\"]\r\ndownload: |\r\n  names: [a]\r\n",
        "roboflow:\n  names: [a]\nnames:\n- cat\n- 3 men\n",
    };
    Labels labels = {0};
    for (int i = 0; i < COUNT_OF(files); i++) {
        assert_int_equal(parse(&labels, (Bytes){files[i], strlen(files[i])}, NULL), VINFER_OK);
        assert_labels(&labels, "cat", "3 men");
    }

    assert_int_equal(parse(&labels, BYTES("1 cat\n3 dog\n"), NULL), VINFER_OK);
    labels_suit_classes(&labels, 91);
    assert_null(labels_get(&labels, 2));
    assert_string_equal(labels_get(&labels, 3), "dog");
    labels_free(&labels);
    assert_int_equal(parse(&labels, BYTES("1 cat\n2 dog\n"), NULL), VINFER_OK);
    labels_suit_classes(&labels, 2);
    assert_labels(&labels, "cat", "dog");
}

static void labels_may_begin_with_numbers_of_their_own(void **state)
{
    (void)state;
    const char *const pairs[][2] = {{"20 km/h", "30 km/h"},
                                    {"1 euro", "2 euro"},
                                    {"0-2", "4-6"},
                                    {"0 cat", "dog"},
                                    {"0", "1"},
                                    {"0.5 l", "1.5 l"},
                                    {"[none]", "[men's]"},
                                    {"1 cent", "50 pence"}};
    for (int i = 0; i < COUNT_OF(pairs); i++) {
        char text[32];
        const int size = snprintf(text, sizeof text, "%s\n%s\n", pairs[i][0], pairs[i][1]);
        Labels labels = {0};
        assert_int_equal(parse(&labels, (Bytes){text, size}, NULL), VINFER_OK);
        assert_labels(&labels, pairs[i][0], pairs[i][1]);
    }
}

static void other_files_are_refused(void **state)
{
    (void)state;
    char *line = memset(test_malloc(MAX_LABEL_SIZE + 1), 'x', MAX_LABEL_SIZE + 1);
    const Bytes files[] = {BYTES("c\0a\0t\0"),
                           BYTES("\xff\xfe"
                                 "a\0b"),
                           BYTES("names: coco.names\n"),
                           BYTES("names: [a, b\n"),
                           BYTES("names: {cat: 0}\n"),
                           BYTES("names: [[a]]\n"),
                           {line, MAX_LABEL_SIZE + 1}};
    for (int i = 0; i < COUNT_OF(files); i++) {
        Labels labels = {0};
        VinferError error;
        assert_true(parse(&labels, files[i], &error) < 0);
        assert_non_null(strstr(error.message, "names.txt"));
        assert_null(labels.text);
    }
    test_free(line);
}

static void names_metadata(void **state)
{
    (void)state;
    const char *const literals[] = {
        "{0: \"men's, é\", 1: '\\\\ \\'😀\\''}",
        "{1: '\\\\ \\'\\U0001f600\\'',\n 0: 'men\\'s, \\xe9',}",
        " [\"men's, é\", \"\\\\ '😀'\"]",
        "{\"0\": \"men's, \\u00e9\", \"1\": \"\\\\ '\\ud83d\\ude00'\"}",
    };
    Labels labels = {0};
    for (int i = 0; i < COUNT_OF(literals); i++) {
        assert_int_equal(labels_parse_names(&labels, literals[i], NULL), VINFER_OK);
        assert_labels(&labels, "men's, é", "\\ '😀'");
    }
    assert_int_equal(labels_parse_names(&labels, "{90: 'far', 2: 7}", NULL), VINFER_OK);
    assert_null(labels_get(&labels, 89));
    assert_string_equal(labels_get(&labels, 90), "far");
    assert_string_equal(labels_get(&labels, 2), "7");
    labels_free(&labels);

    const char *const wrong[] = {
        "", "cat", "['a'", "['a' 'b']", "['\\", "{'a': 1}", "{99999999999: 'a'}"};
    for (int i = 0; i < COUNT_OF(wrong); i++)
        assert_true(labels_parse_names(&labels, wrong[i], NULL) < 0);
}

static void assert_utf8(Labels *labels)
{
    for (int i = 0; i < labels->count; i++) {
        const char *label = labels_get(labels, i);
        const uint8_t *at = (const uint8_t *)(label ? label : "");
        for (int32_t code; *at;) {
            const ptrdiff_t length = utf8proc_iterate(at, -1, &code);
            assert_true(length > 0);
            at += length;
        }
    }
    labels_free(labels);
}

static void any_bytes_give_utf8(void **state)
{
    (void)state;
    static const char pieces[] = "\xff\xfe\xd8\xdc\xed\xa0\xc0\x80\xf4\x90\xe2\r\n\\ud8a',";
    uint64_t seed = 7;
    for (int round = 0; round < 20000; round++) {
        char text[24] = "['";
        const int size = random_int(&seed, 0, 16);
        for (int i = 0; i < size; i++)
            text[2 + i] = pieces[random_int(&seed, 0, sizeof pieces - 2)];
        memcpy(text + 2 + size, "']", sizeof "']");
        Labels labels = {0};
        (void)parse(&labels, (Bytes){text + 2, size}, NULL);
        assert_utf8(&labels);
        (void)labels_parse_names(&labels, text, NULL);
        assert_utf8(&labels);
    }
}

static void letter_case(void **state)
{
    (void)state;
    assert_true(same_in_any_case("Face", "fACE"));
    assert_true(same_in_any_case("Лицо Ά", "лИЦО ά"));
    assert_false(same_in_any_case("face", "faces"));
    assert_false(same_in_any_case("é", "e"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_as_people_save_them),
        cmocka_unit_test(doubtful_files_draw_a_warning),
        cmocka_unit_test(numbered_files_give_names_without_numbers),
        cmocka_unit_test(labels_may_begin_with_numbers_of_their_own),
        cmocka_unit_test(other_files_are_refused),
        cmocka_unit_test(names_metadata),
        cmocka_unit_test(any_bytes_give_utf8),
        cmocka_unit_test(letter_case),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
