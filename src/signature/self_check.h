/* Gives an executor that checks itself a small picture to do so with, before the first frame. */
#pragma once

#include "signature/runner.h"

/* The signature is complete, and the runner is set as for real frames. */
int self_check_run(Runner *runner, VinferError *error);
