/* What the targets for model files share. */
#pragma once

#include "fuzz.h"
#include "model/model.h"

/* An IR's weights follow its XML, after a zero byte. */
VinferModelConfig fuzz_config(VinferFormat format, const uint8_t *data, size_t size);

/* Lowers the first output and checks the graph against graph.h. NULL if the model is refused. */
Graph *fuzz_lower(const Model *model, int height, int width);

/* Reads, describes and lowers. */
void fuzz_reader(VinferFormat format, const uint8_t *data, size_t size);
