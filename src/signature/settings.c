#include "signature/settings.h"

#include <limits.h>

#include "stream/cuts.h"

#define AT(field) offsetof(PictureSettings, field)

static const VinferNamedValue borders[] = {
    {"shave", BORDER_SHAVE, "the result is smaller, as in FFmpeg"},
    {"keep", BORDER_KEEP, "the frame is padded to make up for it"},
    {0},
};

static const VinferNamedValue planes[] = {
    {"pixels", PLANES_PIXELS, "luma, or red, green and blue"},
    {"yuv420", PLANES_YUV420, "six planes of half the size: luma's four phases, U and V"},
    {0},
};

static const VinferNamedValue aligns[] = {
    {"none", ALIGN_NONE, "as they are"},
    {"motion", ALIGN_MOTION, "moved, block by block, onto the frame that is made"},
    {0},
};

static const VinferOption options[] = {
    {"frames", VINFER_OPTION_INT, AT(frames), "0", 0, MAX_WINDOW,
     .help = "frames that the model sees at once; 0 reads that from the model"},
    {"lookahead", VINFER_OPTION_INT, AT(lookahead), "-1", -1, MAX_WINDOW - 1,
     .help = "how many of them come after the frame that is made; -1 makes the middle one"},
    {"scene", VINFER_OPTION_FLOAT, AT(scene), DEFAULT_CUT_THRESHOLD, 0, 1,
     .help = "how much of a picture must change to count as a cut; 0 sees none"},
    {"strength", VINFER_OPTION_FLOAT, AT(strength), "5", 0, 255,
     .help = "an extra channel or input gets this, divided by 255"},
    {"feed", VINFER_OPTION_STRING, AT(feed),
     .help = "constants for other inputs, as NAME=VALUE joined by '|'"},
    {"state", VINFER_OPTION_STRING, AT(state),
     .help = "outputs that the next frame gets back, as INPUT=OUTPUT joined by '|'"},
    {"warm_up", VINFER_OPTION_INT, AT(warm_up), "24", 0, 10000,
     .help = "frames that build up a model's state before a resumed run goes on"},
    {"output_scale", VINFER_OPTION_TRIPLE, AT(output_scale), "0", INT_MIN, INT_MAX,
     .help = "as scale, for the output alone; 0 is automatic"},
    {"output_mean", VINFER_OPTION_TRIPLE, AT(output_mean), NULL, INT_MIN, INT_MAX,
     .help = "as mean, for the output alone; mean when unset"},
    {"guess_range", VINFER_OPTION_BOOL, AT(guess_range), "true", 0, 1,
     .help = "with scale unset, find by trial whether the model works in 0-255"},
    {"border", VINFER_OPTION_INT, AT(border), "shave", 0, 1, "for a model that shaves a border",
     .values = borders},
    {"amount", VINFER_OPTION_FLOAT, AT(amount), "1", 0, 1,
     .help = "share of the model's result; the rest is the plain input"},
    {"planes", VINFER_OPTION_INT, AT(planes), "pixels", 0, 1, "what a frame's channels hold",
     .values = planes},
    {"align", VINFER_OPTION_INT, AT(align), "none", 0, 1,
     "with planes=yuv420, how the model sees the other frames", .values = aligns},
    {0},
};

const VinferOptionGroup picture_options = {"dnn_picture", options, sizeof(PictureSettings)};
