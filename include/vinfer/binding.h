/* What every program needs that brings libvinfer into another one, such as a player, a frame server
 * or an interpreter. Such a binding has plain images (see vinfer.h) and none of FFmpeg's headers,
 * so these calls tell how a format's samples lie, give detections as text, and turn a filter's
 * stream into a clip whose frames can be asked for in any order.
 *
 * The rules of vinfer.h for errors, threads and ownership hold here too. */
#ifndef VINFER_BINDING_H
#define VINFER_BINDING_H

#include <vinfer/vinfer.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As vinfer_filter_create, for a filter that is only ever given images. No AVFrame passes between
 * the program and the library then, so the program may use any FFmpeg of its own. */
VINFER_API int vinfer_filter_create_for_images(VinferFilter **filter, const char *name,
                                               VinferError *error);

/* The most frames that a result waits for besides VinferTiming.frames_after, its own included,
 * unless the filter is flushed. */
VINFER_API int vinfer_filter_batch_size(const VinferFilter *filter);

/* Whether nothing else refers to the planes of an image that was received, so that the caller may
 * draw on them. */
VINFER_API int vinfer_image_is_writable(const VinferImage *image);

/* The objects of an image that was received, as vinfer_detections_json gives them. */
VINFER_API int vinfer_image_json(char **json, const VinferImage *image, VinferError *error);

/* A JSON array in UTF-8, with an object for each: the `objects` of the command's JSON Lines.
 * `detections` must come from vinfer_detections_read. The caller frees *json with free. */
VINFER_API int vinfer_detections_json(char **json, const VinferDetections *detections,
                                      VinferError *error);

/* ---- Pixel formats ---- */

typedef enum VinferFamily { VINFER_FAMILY_GRAY, VINFER_FAMILY_YUV, VINFER_FAMILY_RGB } VinferFamily;

/* Sample x of a row starts `offset` + x * `step` bytes into that row of its plane. */
typedef struct VinferComponent {
    int plane, offset, step;
} VinferComponent;

/* A format whose samples are each a float, or a number in the low bits of a byte or a 16-bit word,
 * in the machine's own byte order. */
typedef struct VinferLayout {
    VinferFamily family;
    int has_alpha;
    int depth;                     /* 8 to 16 bits, or 32 for floats */
    int chroma_shift[2];           /* U and V have 1 / 2^shift of the samples, across and down */
    VinferComponent components[4]; /* Y, U, V or R, G, B or gray alone; then alpha */
} VinferLayout;

/* VINFER_ERROR_UNSUPPORTED for a format that a layout cannot describe. */
VINFER_API int vinfer_format_layout(VinferLayout *layout, const char *format, VinferError *error);

/* The shallowest format that holds samples of this family, alpha, depth and subsampling, with a
 * plane for each component where there is such a format; or NULL. `components` is not read. */
VINFER_API const char *vinfer_format_for(const VinferLayout *like);

/* The format that an open filter makes of another, or NULL if it takes no such images. Unlike
 * vinfer_filter_configure it runs nothing, so it suits negotiation; but it cannot know that a model
 * will give colour to gray. */
VINFER_API const char *vinfer_filter_output_format(const VinferFilter *filter, const char *format);

/* ---- Clips ----
 * A clip gives the results of a filter by their numbers, in any order, and each is what one pass
 * from the first frame to the last would have given. It fetches the frames that a result depends
 * on, and while results are asked for in order, it keeps the filter busy with those that follow.
 *
 * With a model that has state, a jump goes back to the start of the shot; with tracks, to the start
 * of the clip. The results on the way are kept, in up to a quarter of the filter's `memory`. */

typedef struct VinferClip VinferClip;

typedef struct VinferClipConfig {
    int64_t frames;
    int rate_num, rate_den; /* frames a second; 0 where that varies or is unknown */
    /* If above 0, a jump goes back over no more frames than this to build up state or tracks.
     * Results then come only close to those of one pass. */
    int history;
} VinferClipConfig;

/* Frames of the input, by their numbers from 0. */
typedef struct VinferSpan {
    int64_t first, last;
    int64_t source; /* the one that a result stands for, or follows */
} VinferSpan;

/* Fills a zeroed image with a frame, as for vinfer_filter_send_image, or gives a negative status.
 * The clip sets its times. `error` is never NULL. */
typedef int (*VinferFetchCallback)(void *opaque, int64_t frame, VinferImage *image,
                                   VinferError *error);

/* `filter` is open and must outlive the clip, which alone sends to it from now on. */
VINFER_API int vinfer_clip_create(VinferClip **clip, VinferFilter *filter,
                                  const VinferClipConfig *config, VinferError *error);
VINFER_API void vinfer_clip_free(VinferClip **clip);

/* The number of results. */
VINFER_API int64_t vinfer_clip_length(const VinferClip *clip);

/* Announces that a result will be asked for, and gives the frames to have at hand by then. Unlike
 * other calls, it may come from any thread at any time. */
VINFER_API VinferSpan vinfer_clip_announce(VinferClip *clip, int64_t result);

/* Waits for a result, given the span that was announced for it. Frames before the span are fetched
 * too where state must be built up or a small gap filled. In a clip that claims over 2^26 frames,
 * as a player's does, so are a few after it, which may fail without harm. The caller releases the
 * image. A failure does not outlast the call. */
VINFER_API int vinfer_clip_get(VinferClip *clip, int64_t result, VinferSpan span,
                               VinferFetchCallback fetch, void *opaque, VinferImage *image,
                               VinferError *error);

#ifdef __cplusplus
}
#endif

#endif
