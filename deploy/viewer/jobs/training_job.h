#pragma once

#include "deploy/options/options.h"
#include "deploy/viewer/jobs/background_job.h"

namespace annflim {

constexpr std::string_view kHowToGetTrainer =
    "this is the runtime alone, which cannot train. Install annflim's conda package on a computer with Linux (see "
    "docs/install.md), run the line below there, and copy the model into this folder";

/// annflim-train, beside this program or else on PATH. The runtime has no LibTorch, so training is another process.
std::optional<std::filesystem::path> find_trainer();

/// Returns what the trainer prints of the model.
std::string run_trainer(const std::filesystem::path& trainer, const Options& flags, BackgroundJob& job);

}  // namespace annflim
