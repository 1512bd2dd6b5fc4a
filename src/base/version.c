#include <vinfer/vinfer.h>

const char *vinfer_version(void)
{
    return VINFER_VERSION;
}
