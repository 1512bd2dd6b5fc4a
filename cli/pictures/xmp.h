/* XMP tags are carried as the text that they are. Only what would no longer be true is changed. */
#pragma once

#include "pictures/picture.h"

/* Makes the caption's XMP state its size and orientation, and removes what tells of thumbnails,
 * gain maps, depth maps and movies that were stored with the old picture. */
int xmp_correct(Caption *caption);
