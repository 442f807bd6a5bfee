#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "deploy/pipeline/batch_list.h"

namespace annflim {

struct BatchOutcome {
  std::string summary_json;  ///< Empty for a file that failed.
  std::string error;
};

/// The stored summary of a result that these very settings made from this input, if neither has changed since.
std::optional<std::string> summary_if_done(const BatchItem& item, const std::filesystem::path& result);

/// CSV, with a row for each file.
std::string batch_table(std::span<const BatchItem> items, std::span<const BatchOutcome> outcomes);

}  // namespace annflim
