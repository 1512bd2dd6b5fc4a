/* Tells what a model file is by its content, whatever its name. */
#pragma once

#include <vinfer/module.h>

/* With VINFER_FORMAT_OTHER, `advice` says what the file is and what to do, as in "FILE is ...";
 * NULL if it is nothing that vinfer knows of. */
VinferFormat format_detect(VinferBinary file, const char **advice);

const char *format_name(VinferFormat format);
