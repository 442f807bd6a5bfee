#pragma once

#include "deploy/core/thread_pool.h"
#include "deploy/diagnostics/log.h"
#include "deploy/network/experiment_json.h"
#include "deploy/options/options.h"

namespace annflim {

/// The instrument and ranges that the options describe, with what they leave open taken from the `--like` images.
Experiment design_experiment(const Options& options, ThreadPool& pool, Log& log);

uint64_t seed_of(const Options& options);

}  // namespace annflim
