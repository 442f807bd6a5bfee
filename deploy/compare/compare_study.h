#pragma once

#include <filesystem>
#include <string>

#include "deploy/diagnostics/log.h"
#include "deploy/options/options.h"

namespace annflim {

struct StudyOutcome {
  std::string text, json;
};

/// All of `annflim compare`, for a folder of results or its table. With an output, it writes the page and its JSON.
StudyOutcome compare_study(const std::filesystem::path& input, const Options& options, Log& log);

}  // namespace annflim
