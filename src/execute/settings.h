/* The dnn_base option group, which every filter and backend shares. */
#pragma once

#include <vinfer/vinfer.h>

typedef enum Precision { PRECISION_AUTO, PRECISION_EXACT, PRECISION_AUTO_8_BIT } Precision;
typedef enum ChannelOrder { CHANNEL_ORDER_AUTO, CHANNEL_ORDER_RGB, CHANNEL_ORDER_BGR } ChannelOrder;

typedef struct BaseSettings {
    char *model, *input, *output;
    char *backend_configs;
    int nireq, async, batch_size;
    char *device;
    int device_id;
    int input_resizable;
    int layout; /* Layout */
    float scale[3], mean[3];
    int precision;     /* Precision */
    int channel_order; /* ChannelOrder */
    int threads, tile;
    int64_t memory;
} BaseSettings;

extern const VinferOptionGroup base_options;
