/* libvinfer: neural-network filters for FFmpeg's AVFrame.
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

/* A filter's option groups: its own, dnn_base, then one for each installed backend. NULL past the
 * last, and for an unknown filter. */
VINFER_API const VinferOptionGroup *vinfer_option_group(const char *filter, int index);

/* ---- Filters ----
 * create, set options, open, then send and receive as with libavcodec. After a failure of open,
 * send, receive or flush, those calls repeat the failure, and the filter can only be freed. */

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
 * refilling a frame. NULL ends the stream. Never waits for the network: VINFER_AGAIN means that the
 * frame was not taken, and that receive will give one. */
VINFER_API int vinfer_filter_send(VinferFilter *filter, const struct AVFrame *frame,
                                  VinferError *error);

/* Moves the next frame, in the order sent, into `frame`, which must be empty. Waits for it after a
 * send was refused, a flush or the end of the stream; otherwise gives VINFER_AGAIN until it is
 * ready. Its buffers may be shared, so call av_frame_make_writable before drawing on it. VINFER_EOF
 * follows the last frame. */
VINFER_API int vinfer_filter_receive(VinferFilter *filter, struct AVFrame *frame,
                                     VinferError *error);

/* Starts a batch that is not full, so that every frame sent so far can be received. */
VINFER_API int vinfer_filter_flush(VinferFilter *filter, VinferError *error);

/* From the next frame sent, dnn_detect works as on a new stream: it has no tracks, its ids start
 * from 1 and `every` counts from that frame. */
VINFER_API void vinfer_filter_forget(VinferFilter *filter);

/* What has run so far, on an open filter. Valid until the next call on the filter. */
VINFER_API const VinferStats *vinfer_filter_stats(VinferFilter *filter);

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

/* Describes a model's file. Loads no runtime, but for TorchScript, which is run to find its input.
 * The caller frees the result, and all that it points to, with vinfer_inspection_free. */
VINFER_API int vinfer_inspect(VinferInspection **inspection, const char *path, VinferError *error);
VINFER_API void vinfer_inspection_free(VinferInspection **inspection);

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
