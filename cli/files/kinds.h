/* What a file is meant to be, going by its name alone. */
#pragma once

typedef enum FileKind { FILE_OTHER, FILE_PICTURE, FILE_VIDEO } FileKind;

/* Only formats that can be both read and written count as pictures and videos. */
FileKind kind_of_file(const char *name);
