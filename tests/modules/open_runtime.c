/* open_runtime STEM: loads a library as a module loads its runtime, and prints which it took. */
#include "common/runtime.h"

int main(int argc, char **argv)
{
    static const Symbol none[] = {{0}};
    VinferError error;
    if (argc != 2)
        return 2;
    const bool found = runtime_load(&(Runtime){"It", "it", argv[1], "", none}, &error);
    puts(found ? loaded_library(argv[1]) : error.message);
    return !found;
}
