#include "detect/letter_case.h"

#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <wctype.h>

#include "detect/unicode.h"

/* Made once and kept. Where the system has none, only ASCII letters are folded. */
static locale_t unicode_locale;

static void load_locale(void)
{
    unicode_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static int32_t next_folded(const uint8_t **at, const uint8_t *end)
{
    const uint8_t *start = *at;
    int32_t code;
    if (!utf8_read(at, end, &code)) {
        *at = start + 1;
        return -*start;
    }
    if (code < 0x80)
        return av_tolower(code);
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, load_locale);
    /* Upper case first, as a capital sigma has two small forms. */
    return unicode_locale ? (int32_t)towlower_l(towupper_l(code, unicode_locale), unicode_locale)
                          : code;
}

bool same_in_any_case(const char *a, const char *b)
{
    const uint8_t *first = (const uint8_t *)a, *first_end = first + strlen(a);
    const uint8_t *second = (const uint8_t *)b, *second_end = second + strlen(b);
    while (first < first_end && second < second_end)
        if (next_folded(&first, first_end) != next_folded(&second, second_end))
            return false;
    return first == first_end && second == second_end;
}
