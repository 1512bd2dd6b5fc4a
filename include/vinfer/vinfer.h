/* libvinfer: neural-network filters for video. A program creates a filter, sets its options, opens
 * it, and then sends it frames and receives the results. Frames are plain images (VinferImage) or
 * FFmpeg's AVFrame; this header needs none of FFmpeg's.
 *
 * Errors: a call that can fail returns VINFER_OK or a negative VinferStatus, and describes the
 * failure in its VinferError, which may be NULL. The library never prints and never exits.
 * Threads: calls on one filter must not overlap. Separate filters are independent, and calls that
 * take no filter are safe from any thread.
 * Ownership: arguments are borrowed for the call, and returned strings and tables belong to the
 * library, unless a call says otherwise. */
#ifndef VINFER_VINFER_H
#define VINFER_VINFER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define VINFER_VERSION "0.1.0"
#define VINFER_API __attribute__((visibility("default")))

struct AVFrame;

typedef enum VinferStatus {
    VINFER_OK = 0,
    VINFER_AGAIN = -1,             /* not a failure: make the opposite call, then repeat this one */
    VINFER_EOF = -2,               /* not a failure: the stream has ended */
    VINFER_ERROR_USAGE = -3,       /* a wrong option or call, whatever the files hold */
    VINFER_ERROR_IO = -4,          /* a file cannot be read */
    VINFER_ERROR_INVALID = -5,     /* a file is damaged, or does not fit the options */
    VINFER_ERROR_UNSUPPORTED = -6, /* valid, but beyond this backend, device or a stated limit */
    VINFER_ERROR_MEMORY = -7,
    VINFER_ERROR_RUNTIME = -8, /* the backend failed */
} VinferStatus;

typedef struct VinferError {
    char message[2048]; /* what is at fault, the cause and the fix; no final newline */
} VinferError;

typedef enum VinferLogLevel {
    VINFER_LOG_WARNING, /* probably a mistake */
    VINFER_LOG_NOTICE,  /* vinfer did other than it was asked, for a reason */
    VINFER_LOG_VERBOSE,
} VinferLogLevel;

/* The version of the library that is loaded. */
VINFER_API const char *vinfer_version(void);

/* CPUs that the process may use, by its affinity mask and cgroup quota. */
VINFER_API int vinfer_cpu_count(void);

/* ---- Options ---- */

/* Each comment gives the C type that holds the value in a group's settings. */
typedef enum VinferOptionType {
    VINFER_OPTION_INT,    /* int; may have named values */
    VINFER_OPTION_BOOL,   /* int */
    VINFER_OPTION_FLOAT,  /* float */
    VINFER_OPTION_TRIPLE, /* float[3]: one value, or three joined by '|' */
    VINFER_OPTION_BYTES,  /* int64_t: a size, such as 512Mi */
    VINFER_OPTION_STRING, /* char *, NULL when unset */
    VINFER_OPTION_BINARY, /* VinferBinary; written as hex */
} VinferOptionType;

typedef struct VinferBinary {
    uint8_t *data;
    size_t size;
} VinferBinary;

typedef struct VinferNamedValue {
    const char *name; /* NULL ends a list */
    int value;
    const char *help;
} VinferNamedValue;

typedef struct VinferOption {
    const char *name; /* NULL ends a list */
    VinferOptionType type;
    size_t offset;             /* of the value in the group's settings */
    const char *default_value; /* as a user would write it; NULL for zero or unset */
    double min, max;           /* of numbers */
    const char *help;
    const VinferNamedValue *values; /* when set, the only values allowed */
    int deprecated;
} VinferOption;

typedef struct VinferOptionGroup {
    const char *name;
    const VinferOption *options;
    size_t settings_size;
} VinferOptionGroup;

typedef struct VinferFilterInfo {
    const char *name;
    const char *description;
} VinferFilterInfo;

/* The filters, by index from 0; NULL past the last. */
VINFER_API const VinferFilterInfo *vinfer_filter_info(int index);

/* A filter's option groups: its own, dnn_base, one for each installed backend, and then
 * dnn_picture if it makes pictures. NULL past the last, and for an unknown filter. */
VINFER_API const VinferOptionGroup *vinfer_option_group(const char *filter, int index);

/* ---- Filters ----
 * create, set options, open, then send and receive as with libavcodec. After a failure of open, the
 * filter can only be freed. After one of configure, send, receive or flush, those calls repeat the
 * failure until it is reset. */

typedef struct VinferFilter VinferFilter;

typedef struct VinferStats {
    const char *name, *backend, *device;
    const char *precision; /* the narrowest arithmetic used: "f32", "bf16", "int16", ... */
    const char *isa;       /* NULL for a backend that does not tell */
    int64_t frames_in, frames_out;
    int64_t requests; /* batches given to the backend, trial runs aside */
    double reused;    /* share of the picture area that was copied from the frame before */
} VinferStats;

/* Callbacks may come from any thread, and must not call the filter. */
typedef void (*VinferLogCallback)(void *opaque, VinferLogLevel level, const char *message);
typedef void (*VinferReadyCallback)(void *opaque);

/* The caller owns *filter, and frees it with vinfer_filter_free. */
VINFER_API int vinfer_filter_create(VinferFilter **filter, const char *name, VinferError *error);

/* Waits for running requests, drops frames not yet received and sets *filter to NULL. */
VINFER_API void vinfer_filter_free(VinferFilter **filter);

/* These configure a filter that is not yet open. None reads a file. */
VINFER_API void vinfer_filter_set_log(VinferFilter *filter, VinferLogCallback log, void *opaque);
/* `ready` is called when a request ends, so that receive may have a frame: for callers that would
 * otherwise be waiting for live input. */
VINFER_API void vinfer_filter_set_ready(VinferFilter *filter, VinferReadyCallback ready,
                                        void *opaque);
/* `value` is taken as it is, with no unescaping. */
VINFER_API int vinfer_filter_set(VinferFilter *filter, const char *option, const char *value,
                                 VinferError *error);
VINFER_API int vinfer_filter_set_binary(VinferFilter *filter, const char *option, const void *data,
                                        size_t size, VinferError *error);
/* `arguments` is what follows "name=" in FFmpeg's syntax: positional values, then key=value pairs,
 * joined by ':', with one level of quoting. */
VINFER_API int vinfer_filter_parse(VinferFilter *filter, const char *arguments, VinferError *error);
/* Copies a model, to be used instead of the file that `model` names. `weights` is an OpenVINO IR's
 * .bin, and NULL for other formats. */
VINFER_API int vinfer_filter_set_model(VinferFilter *filter, const void *model, size_t model_size,
                                       const void *weights, size_t weights_size,
                                       VinferError *error);

/* The options that were set as text, by index from 0, each under its own name however it was
 * written. Gives the name and sets *value, or gives NULL past the last. */
VINFER_API const char *vinfer_filter_given(const VinferFilter *filter, int index,
                                           const char **value);

/* One of the files that a model is made of: its bytes, or where `data` is NULL, its path. */
typedef void (*VinferPartCallback)(void *opaque, const void *data, size_t size, const char *path);

/* Shows each part of the model that the filter would load, a built-in one included, so that a
 * program can tell whether it has changed. Loads no runtime. */
VINFER_API int vinfer_filter_model_parts(const VinferFilter *filter, VinferPartCallback see,
                                         void *opaque, VinferError *error);

/* Loads the model and chooses the backend. */
VINFER_API int vinfer_filter_open(VinferFilter *filter, VinferError *error);

/* Takes a reference to a video frame of any size and software pixel format; both may change from
 * frame to frame. The reference may outlast the frame's result: call av_frame_make_writable before
 * refilling a frame. NULL ends the stream. VINFER_AGAIN means that the frame was not taken, and
 * that receive will give one.
 *
 * It never waits for other frames' results. But the first frame of each size, format and colour
 * makes it prepare the model on the calling thread, with trial runs that can take seconds, unless
 * vinfer_filter_configure has just done that. */
VINFER_API int vinfer_filter_send(VinferFilter *filter, const struct AVFrame *frame,
                                  VinferError *error);

/* Moves the next frame, in the order sent, into `frame`, which must be empty. Waits for it after a
 * send was refused, a flush or the end of the stream, and while more results are owed than the
 * filter has room for; otherwise gives VINFER_AGAIN until it is
 * ready. Its buffers may be shared, so call av_frame_make_writable before drawing on it. VINFER_EOF
 * follows the last frame. */
VINFER_API int vinfer_filter_receive(VinferFilter *filter, struct AVFrame *frame,
                                     VinferError *error);

/* Whether a frame sent now could only wait for earlier ones. A program with a live source receives
 * what is ready, and while this is true drops or holds its frames; `ready` tells when to ask again.
 */
VINFER_API int vinfer_filter_is_busy(VinferFilter *filter);

/* Starts a batch that is not full, so that every frame sent so far can be received, but for the
 * last VinferTiming.frames_after, which wait for those that follow. */
VINFER_API int vinfer_filter_flush(VinferFilter *filter, VinferError *error);

/* Starts a new stream, as after a seek, the end of the last one or its failure. Frames not yet
 * received are dropped, with the window, the model's state and any tracks. The model stays loaded
 * and prepared, and dnn_interpolate's `fps` keeps the times that its frames fall at. */
VINFER_API int vinfer_filter_reset(VinferFilter *filter, VinferError *error);

/* How a filter's results lie in time. Made only by the library, which may add fields. */
typedef struct VinferTiming {
    /* The frames on either side of its own that a result depends on. The latency is frames_after:
     * a frame's results can be received once so many more have been sent, and a flush has come. */
    int frames_before, frames_after;
    /* If above 0, results also depend on all earlier frames of the shot. Sending this many more
     * before the first frame that counts comes close to an unbroken stream. */
    int warm_up;
    /* Results for each frame; 0 where they come at rate_num / rate_den a second instead. Either
     * way, results that are not one for each frame have a time base of their own. */
    int factor;
    int rate_num, rate_den;
    int counts_frames; /* results depend on the frames' numbers: `enable` has `n` in it */
} VinferTiming;

/* NULL until the filter is open, and constant from then on. */
VINFER_API const VinferTiming *vinfer_filter_timing(const VinferFilter *filter);

/* From the next frame sent, dnn_detect works as on a new stream: it has no tracks, its ids start
 * from 1 and `every` counts from that frame. */
VINFER_API void vinfer_filter_forget(VinferFilter *filter);

/* Sets the `n` that `enable` sees for the next frame sent, as after a seek. Otherwise frames count
 * from 0, and do so again after a reset. */
VINFER_API void vinfer_filter_set_frame_number(VinferFilter *filter, int64_t number);

/* What has run so far, on an open filter. Valid until the next call on the filter. */
VINFER_API const VinferStats *vinfer_filter_stats(VinferFilter *filter);

/* ---- Plain images ---- */

typedef enum VinferRange {
    VINFER_RANGE_UNKNOWN,
    VINFER_RANGE_LIMITED,
    VINFER_RANGE_FULL
} VinferRange;

/* Where subsampled chroma lies among the pixels that share it. */
typedef enum VinferChromaSite {
    VINFER_CHROMA_UNKNOWN,
    VINFER_CHROMA_LEFT,
    VINFER_CHROMA_CENTRE,
    VINFER_CHROMA_TOP_LEFT,
    VINFER_CHROMA_TOP,
    VINFER_CHROMA_BOTTOM_LEFT,
    VINFER_CHROMA_BOTTOM,
} VinferChromaSite;

/* All zero is unknown, which is guessed at as players do. */
typedef struct VinferColour {
    int matrix, primaries, transfer; /* as ITU-T H.273 numbers them: 1 is BT.709 */
    VinferRange range;
    VinferChromaSite chroma_site;
} VinferColour;

/* Zero it, then set the size, the format and the planes; the rest is optional. */
typedef struct VinferImage {
    int width, height;
    const char *format; /* FFmpeg's name for it: "yuv420p", "nv12", "rgb24", "gray16", ... */
    uint8_t *planes[4];
    ptrdiff_t strides[4]; /* bytes from a row to the next; may be negative */
    VinferColour colour;

    int64_t pts, duration; /* in units of time_num / time_den seconds */
    int time_num, time_den;
    void *user; /* comes back in the image's results */

    /* Called once, on any thread, when the planes are no longer needed. */
    void (*release)(void *owner);
    void *owner;

    int aspect_num, aspect_den; /* a pixel's width to its height; 0 where unknown */
    /* What has been found in it, and by how many detectors. Neither is to be read, but only to be
     * taken from one filter's result to the next filter, which copies them. */
    VinferBinary detections;
    int detectors;
} VinferImage;

/* What comes out for images of one kind. Made only by the library, which may add fields. */
typedef struct VinferOutput {
    int width, height;
    const char *format;
    /* What settings such as `memory` decided that can change the pixels, such as the tiles, as text
     * to compare with another run's. Empty where they decided nothing. */
    const char *decisions;
    int aspect_num, aspect_den; /* as in VinferImage */
} VinferOutput;

/* Optional: prepares an open filter for images with the size, format and colour of `like`, whose
 * planes are not read, and tells what they will become. `output` may be NULL; *output is valid
 * until the next call on the filter. */
VINFER_API int vinfer_filter_configure(VinferFilter *filter, const VinferImage *like,
                                       const VinferOutput **output, VinferError *error);

/* As vinfer_filter_send. With no `release`, the planes are copied. With one they are not, and must
 * stay as they are until it is called, which it is only if this call gave VINFER_OK. */
VINFER_API int vinfer_filter_send_image(VinferFilter *filter, const VinferImage *image,
                                        VinferError *error);

/* As vinfer_filter_receive. The planes may be shared, so they are only to be read. The caller ends
 * their use with vinfer_image_release, which may come after the filter is freed. */
VINFER_API int vinfer_filter_receive_image(VinferFilter *filter, VinferImage *image,
                                           VinferError *error);

/* Calls the image's `release`, if it has one, and zeroes it. */
VINFER_API void vinfer_image_release(VinferImage *image);

/* A frame seen as an image, which borrows its planes. */
VINFER_API VinferImage vinfer_image_of_frame(const struct AVFrame *frame);

/* The frame behind an image that was received, for vinfer_detections_read; NULL for any other. */
VINFER_API const struct AVFrame *vinfer_image_frame(const VinferImage *image);

/* ---- Signatures ---- */

typedef struct VinferInputRole {
    const char *name;
    /* "frames", "strength", "time", "constant", "downsample", "state" or "other" */
    const char *role;
    int first_frame, frame_count; /* of the window, where it holds frames */
    const char *extra;  /* channels after them: "strength", "time", "time and grid", or NULL */
    const char *output; /* that comes back to it, for state */
} VinferInputRole;

/* What vinfer has concluded of a filter's model. Made only by the library, which may add fields.
 * Pairs are for across and down. */
typedef struct VinferSignature {
    const VinferInputRole *inputs;
    int input_count;
    const char *layout; /* "nchw" or "nhwc" */
    int channels;       /* of one frame */
    int frames, lookahead;

    /* The rest is NULL or 0 for a detector or a classifier. */
    const char *output;
    int output_channels;
    double input_white, output_white; /* the value of white in the first channel */
    int gives_logits;                 /* a mask does, which is then made a probability */
    double scale[2];
    int border[2];     /* pixels that it shaves off its result, at both ends together */
    int fixed_size[2]; /* 0 where it takes any that is size_remainder more than a size_multiple */
    int size_multiple, size_remainder;
    int reach; /* input pixels over which a pixel's effect spreads; -1 for the whole picture */
} VinferSignature;

/* For a filter that has been configured or sent a frame. Runs trials, to measure the reach.
 * *signature is valid until the next call on the filter. */
VINFER_API int vinfer_filter_signature(VinferFilter *filter, const VinferSignature **signature,
                                       VinferError *error);

/* ---- Backends and models ---- */

typedef struct VinferRuntimeInfo {
    char version[128];
    char devices[256]; /* joined by ", " */
} VinferRuntimeInfo;

/* The values of dnn_backend but auto, installed or not, by index from 0; NULL past the last. */
VINFER_API const char *vinfer_backend_name(int index);

/* Whether a backend reads a format, named as in VinferInspection. Loads no runtime. */
VINFER_API int vinfer_backend_reads(const char *name, const char *format);

/* Loads a backend's runtime and describes it. VINFER_ERROR_UNSUPPORTED says why it is missing, and
 * how to install it. */
VINFER_API int vinfer_backend_probe(const char *name, VinferRuntimeInfo *info, VinferError *error);

#define VINFER_MAX_DEVICES 32

typedef struct VinferDevice {
    char name[256];        /* as the option `device` takes it */
    char description[256]; /* what it is, which may be empty; if it is missing, what to install */
    int is_missing;
} VinferDevice;

/* Lists a backend's devices, and the usual ones that it lacks. Gives their number, or fails as
 * vinfer_backend_probe does. */
VINFER_API int vinfer_backend_devices(const char *name, VinferDevice devices[VINFER_MAX_DEVICES],
                                      VinferError *error);

typedef struct VinferTensorInfo {
    const char *name;
    const char *type; /* "f32", "f16", "u8", ... */
    int rank;         /* -1 where the model leaves it open, as is a dimension */
    const int64_t *shape;
} VinferTensorInfo;

typedef struct VinferOperatorCount {
    const char *name;
    int count;
} VinferOperatorCount;

/* Made only by the library, which may add fields. What cannot be told is NULL or 0. */
typedef struct VinferInspection {
    const char *format; /* "OpenVINO IR", "ONNX", "TensorFlow", "TorchScript" or "other" */
    const VinferTensorInfo *inputs, *outputs;
    int input_count, output_count;
    const VinferOperatorCount *operators; /* sorted by name */
    int operator_count;
    const char *layout;          /* of the input: "nchw" or "nhwc" */
    int channels, width, height; /* of the input */
    double cost;                 /* multiply-adds for each pixel of the input */
} VinferInspection;

/* Describes a model, by its file or its name. Loads no runtime, but for TorchScript, which is run
 * to find its input. The caller frees the result with vinfer_inspection_free. */
VINFER_API int vinfer_inspect(VinferInspection **inspection, const char *path, VinferError *error);
VINFER_API void vinfer_inspection_free(VinferInspection **inspection);

/* ---- Models by name ----
 * A name works wherever a model's path does, unless a file has that name. A model that is not built
 * in is downloaded into the user's cache by the first call that needs it, and checked at each use.
 */

/* Made only by the library, which may add fields. What a model lacks is NULL. */
typedef struct VinferNamedModel {
    const char *name;
    const char *filter; /* that it is meant for */
    const char *description;
    const char *licence; /* as SPDX names it */
    const char *source;  /* its makers' page */
    const char *options; /* that it gets unless they are set, as for vinfer_filter_parse */
    const char *labels;  /* of its classes, as a Python list */
    int64_t size;        /* in bytes */

    /* The rest is NULL or 0 for a built-in model. */
    const char *url; /* on VINFER_MODEL_MIRROR, if that is set */
    const char *sha256;
    const char *path; /* where the cache keeps it */
    int is_cached;
} VinferNamedModel;

typedef struct VinferModelList {
    VinferNamedModel **models;
    int count;
} VinferModelList;

/* Downloads nothing. The caller frees the list with vinfer_model_list_free. */
VINFER_API int vinfer_model_list(VinferModelList **list, VinferError *error);
VINFER_API void vinfer_model_list_free(VinferModelList **list);

/* Puts a model into the cache ahead of need, unless it is there or built in. `log` may be NULL. */
VINFER_API int vinfer_model_fetch(const char *name, VinferLogCallback log, void *opaque,
                                  VinferError *error);

#define VINFER_DOWNLOAD_OVER (-1)

/* Called on the thread that waits for a model, about once a second or more often, with the bytes
 * received so far, and last with VINFER_DOWNLOAD_OVER. Any result but 0 makes the download fail. */
typedef int (*VinferDownloadCallback)(void *opaque, const VinferNamedModel *model,
                                      int64_t received);

/* One callback serves the whole process, as the cache does. NULL sets none. */
VINFER_API void vinfer_set_download_callback(VinferDownloadCallback callback, void *opaque);

/* ---- Detections ----
 * They travel in a frame's AV_FRAME_DATA_DETECTION_BBOXES, which FFmpeg's filters read. What that
 * has no room for follows the boxes in the same buffer, and so is copied wherever they are. */

#define VINFER_MAX_ATTRIBUTES 4

/* What one classifier made of an object. */
typedef struct VinferAttribute {
    const char *label;
    int class_id;
    float score;
} VinferAttribute;

typedef struct VinferObject {
    const char *label; /* uncut */
    int class_id;      /* -1 for a box that vinfer did not make */
    float score;
    int x, y, width, height; /* in pixels of the frame */
    int64_t track;           /* from 1; 0 when not tracked */
    int attribute_count;
    VinferAttribute attributes[VINFER_MAX_ATTRIBUTES];
} VinferObject;

typedef struct VinferDetections {
    const char *source; /* the paths of the models, joined by ", " */
    VinferObject *objects;
    int count;
} VinferDetections;

/* Copies a frame's detections; the count is 0 when it has none. The caller may edit the copy, and
 * frees it, strings included, with vinfer_detections_free. */
VINFER_API int vinfer_detections_read(VinferDetections **detections, const struct AVFrame *frame,
                                      VinferError *error);
VINFER_API void vinfer_detections_free(VinferDetections **detections);

/* Replaces a frame's detections with a copy of these, which need not come from a read. Read, move
 * and write carries boxes past a filter that would drop them or leave them in the wrong place. */
VINFER_API int vinfer_detections_write(struct AVFrame *frame, const VinferDetections *detections,
                                       VinferError *error);

/* In pixels of the frame, from its top left corner. Key points and corners may lie outside it. */
typedef struct VinferPoint {
    float x, y;
    float score; /* of a key point; 1 where the model gives none */
} VinferPoint;

/* Later versions may add kinds. */
typedef enum VinferShapeKind {
    VINFER_SHAPE_KEYPOINTS, /* in the model's order */
    VINFER_SHAPE_OUTLINE,   /* a polygon around one part of a mask */
    VINFER_SHAPE_CORNERS,   /* of a rotated box; the object's box is the upright one around it */
} VinferShapeKind;

typedef struct VinferShape {
    VinferShapeKind kind;
    int count;
    VinferPoint *points;
} VinferShape;

/* All that one object has. */
typedef struct VinferShapes {
    VinferShape *items;
    int count;
} VinferShapes;

/* An array with the shapes of each object, in the order read. `detections` must be the very pointer
 * that vinfer_detections_read gave. The array is part of that copy, and may be edited too. */
VINFER_API VinferShapes *vinfer_detections_shapes(const VinferDetections *detections);

/* As vinfer_detections_write, which writes no shapes, with an array of each object's, or NULL. */
VINFER_API int vinfer_detections_write_shapes(struct AVFrame *frame,
                                              const VinferDetections *detections,
                                              const VinferShapes *shapes, VinferError *error);

#ifdef __cplusplus
}
#endif

#endif
