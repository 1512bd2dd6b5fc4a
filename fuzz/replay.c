/* Stands in for libFuzzer: gives each named file to the target once. */
#include "fuzz.h"

static void replay(const char *path)
{
    (void)fprintf(stderr, "%s\n", path);
    FILE *file = fopen(path, "rb");
    REQUIRE(file && fseek(file, 0, SEEK_END) == 0);
    const long size = ftell(file);
    REQUIRE(size >= 0 && fseek(file, 0, SEEK_SET) == 0);
    uint8_t *data = malloc(size ? size : 1); /* no larger, so that a sanitizer sees over-reads */
    REQUIRE(data && fread(data, 1, size, file) == (size_t)size);
    (void)fclose(file);
    LLVMFuzzerTestOneInput(data, size);
    free(data);
}

int main(int count, char **arguments)
{
    for (int i = 1; i < count; i++)
        replay(arguments[i]);
    return 0;
}
