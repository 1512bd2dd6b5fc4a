/* Tells shaders/read.comp and shaders/write.comp how to convert a tile's frames, from the mappings
 * that the host would use. */
#pragma once

#include "execute/direct.h"
#include "execute/vulkan/script.h"
#include "picture/tile_planes.h"

/* How many of a frame's components go to the device. */
int frame_components(const TilePlanes *tile);

/* Sets all of the parameters that concerns the frames, but for the feeds. Gives the shader's kind.
 */
int frames_describe_reading(Script *script, const TilePlanes *tile, ReadParameters *parameters,
                            VinferError *error);

/* Where the tile's share of the result lies on the device, and where it goes on the host. */
typedef struct ResultLayout {
    Picture target; /* each plane is just the part that comes back */
    DevicePlane planes[3];
    size_t size;

    /* Chroma is made from the frame's own, or from a network's at the full size. That lies in a
     * buffer of its own, which stays on the device. */
    bool makes_chroma;
    DevicePlane full_chroma[3];
    size_t full_chroma_size;
} ResultLayout;

void frames_lay_out_result(ResultLayout *layout, const TilePlanes *tile);

typedef struct ResultAddresses {
    Address planes, full_chroma, alarms;
    Address original; /* the middle frame */
} ResultAddresses;

/* Adds the dispatches that make the result from the network's output. */
int frames_add_writing(Script *script, const DirectJob *job, Quads output,
                       const ResultLayout *layout, const ResultAddresses *addresses,
                       VinferError *error);

/* Copies the downloaded planes into the result. */
void frames_deliver(const TilePlanes *tile, const ResultLayout *layout, uint8_t *planes);
