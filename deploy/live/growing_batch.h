#pragma once

#include "deploy/study/batch/batch.h"

namespace annflim {

/// Hands `fit` the samples of a folder and its subfolders, as batches into `results`, whenever some have become whole.
/// It ends after `--idle`, or when it is asked to. Returns how many files came.
size_t watch_samples(const std::filesystem::path& folder, const std::filesystem::path& results, const Options& options,
                     const std::function<void(Batch&)>& fit, const std::function<bool()>& should_stop, Log& log);

}  // namespace annflim
