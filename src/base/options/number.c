#include "base/options/number.h"

#include <libavutil/error.h>
#include <libavutil/eval.h>
#include <libavutil/log.h>
#include <locale.h>
#include <math.h>
#include <string.h>
#include <vinfer/vinfer.h>

int number_parse(double *number, const char *text, size_t length)
{
    char expression[128];
    if (length >= sizeof expression)
        return VINFER_ERROR_USAGE;
    memcpy(expression, text, length);
    expression[length] = '\0';
    /* An expression cannot loop without a comma. */
    if (strpbrk(expression, ",;"))
        return VINFER_ERROR_USAGE;

    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return VINFER_ERROR_MEMORY;
    const locale_t previous = uselocale(plain);
    const int silence = AV_LOG_MAX_OFFSET;
    const int status = av_expr_parse_and_eval(number, expression, NULL, NULL, NULL, NULL, NULL,
                                              NULL, NULL, silence, NULL);
    uselocale(previous);
    freelocale(plain);

    if (status == AVERROR(ENOMEM))
        return VINFER_ERROR_MEMORY;
    return status >= 0 && isfinite(*number) ? VINFER_OK : VINFER_ERROR_USAGE;
}
