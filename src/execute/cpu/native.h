/* The native engine, as an executor: it runs picture networks on the CPU, with no runtime.
 *
 * It reads the model itself, and makes a program (program.h) for each size that it is asked to run.
 * Every call on an open model is safe from any thread. docs/engine.md tells how it works. */
#pragma once

#include "execute/executor.h"

extern const VinferBackend native_backend;
extern const Executor cpu_executor;
