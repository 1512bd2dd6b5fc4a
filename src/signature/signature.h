/* A model's signature: what each input and output means, and what the model does to a picture.
 *
 * It is found in two steps. signature_read explains the ports when the model opens: which hold
 * frames and how many, which are state, and which get a constant. signature_complete adds the sizes
 * and the range of values, before the first frame. Each fact is read from the options and the
 * model's graph where they tell it, and is otherwise found by small trial runs, all of which are in
 * this folder. A complete signature is constant, so threads may share it. */
#pragma once

#include "execute/network.h"
#include "picture/encoding.h"
#include "picture/scaling.h"
#include "signature/settings.h"

/* What the filter wants of the model, which settles what its inputs and outputs can be. */
typedef enum Purpose {
    PURPOSE_ANALYSIS, /* one picture in, and any tensors out */
    PURPOSE_PICTURE,
    PURPOSE_INTERPOLATION, /* a picture for a time between two frames */
    PURPOSE_MATTE,         /* a mask */
} Purpose;

typedef enum InputRole {
    INPUT_UNEXPLAINED, /* only a model for analysis may have these; they are the filter's to fill */
    INPUT_FRAMES,
    INPUT_STRENGTH,
    INPUT_TIME,       /* how far from the frame before to the one after, from 0 to 1 */
    INPUT_CONSTANT,   /* from the option `feed` */
    INPUT_DOWNSAMPLE, /* the factor that brings the frame's longer side down to 512 pixels */
    INPUT_STATE,
} InputRole;

/* Channels that follow the frames in the same tensor. */
typedef enum ExtraChannels {
    EXTRA_NONE,
    EXTRA_STRENGTH,
    EXTRA_TIME,
    EXTRA_TIME_AND_GRID, /* then 2x / (W - 1) - 1, 2y / (H - 1) - 1, 2 / (W - 1) and 2 / (H - 1) */
} ExtraChannels;

typedef struct ModelInput {
    VinferTensor declared;
    InputRole role;
    int channels; /* all that it has; 0 while that is open */

    int first_frame, frame_count; /* INPUT_FRAMES: its part of the window */
    float value;                  /* INPUT_CONSTANT */
    int output;                   /* INPUT_STATE: the one that comes back */
    /* INPUT_STATE: its open sides against the picture's. With `num` at 0 they start at 1, and the
     * model spreads that over any size. */
    Scaling size;
} ModelInput;

/* The picture that a model gives for one input. */
typedef struct OutputForm {
    PictureShape shape; /* of one frame */
    int frames;         /* 1, or as many as the window has */
    VinferType type;
    Layout layout;
} OutputForm;

/* The sizes that a model takes and gives. */
typedef struct Geometry {
    Scaling scaling[AXES];
    int proven[AXES]; /* a size that it took */
    bool fixed[AXES]; /* and the only one */
    int multiple;     /* other sizes differ from it by multiples of this */
    int minimum;      /* of either side, where the model's metadata gives one */
    OutputForm form;  /* for the proven size */
} Geometry;

/* Everything here outlives the signature. */
typedef struct SignatureConfig {
    Purpose purpose;
    const BaseSettings *base;
    const PictureSettings *picture; /* the defaults, for analysis */
    const Log *log;
} SignatureConfig;

typedef struct Signature {
    SignatureConfig config;
    Network *network;
    const char *path; /* of the model, for messages */

    ModelInput inputs[MAX_PORTS];
    int input_count;
    int picture_input; /* the first that holds frames */
    int picture_output;

    /* Of the picture input. What it does not declare is inferred, so only the size can be open. */
    VinferType type;
    Layout layout;
    int channels;      /* of one frame */
    int width, height; /* as declared, or VINFER_DYNAMIC */

    int frames, lookahead; /* the window */
    ExtraChannels extra;
    bool frames_within_colours; /* the axis of time comes after that of colour */
    bool has_state, has_time;

    /* Set by signature_complete, but not for analysis. */
    bool is_complete;
    int factor; /* as in the Runner that measured the geometry */
    Geometry geometry;
    Encoding input_encoding, output_encoding;
    bool mask_is_logits;
} Signature;

/* For NetworkConfig.accept. An input that cannot be explained is VINFER_ERROR_INVALID, with the
 * option that would settle it. */
int signature_read(Signature *signature, const SignatureConfig *config, Network *network,
                   VinferError *error);

/* The error for the first input that is INPUT_UNEXPLAINED, if there is one. */
int signature_check_explained(const Signature *signature, VinferError *error);

typedef struct Runner Runner;

/* `frame` is the last size tried, for a model whose size is fixed but not declared. A model whose
 * output is what to remove, not a picture, shows nothing of its range. */
int signature_complete(Signature *signature, Runner *runner, const int frame[AXES],
                       bool is_residual, VinferError *error);

/* Shapes the inputs for a picture of this size. Unexplained inputs are constant at 1. */
void signature_ports(const Signature *signature, int width, int height, Ports *ports);

/* What INPUT_DOWNSAMPLE gets for a frame of this size. */
float downsample_ratio(int width, int height);

/* How many of the window's frames come before the one that is made, and so that frame's index. */
static inline int frames_before(const Signature *signature)
{
    return signature->frames - 1 - signature->lookahead;
}

static inline int output_length(const OutputForm *form, int axis)
{
    return axis == AXIS_X ? form->shape.width : form->shape.height;
}
