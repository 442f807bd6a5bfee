#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "deploy/io/output_file.h"
#include "deploy/pipeline/batch_list.h"

namespace annflim {

struct BatchOutcome {
  std::string summary_json;  ///< Empty for a file that failed.
  std::string error;
};

/// The stored summary of a result that these very settings made from this input, if neither has changed since.
std::optional<std::string> summary_if_done(const BatchItem& item, const std::filesystem::path& result);

/// The table of a folder of results. A rerun completes it, but never replaces a file that is not one.
std::unique_ptr<OutputFile> open_batch_table(const std::filesystem::path& folder,
                                             std::span<const std::filesystem::path> inputs, bool replace);

/// CSV, with a row for each file.
std::string batch_table(std::span<const BatchItem> items, std::span<const BatchOutcome> outcomes);

}  // namespace annflim
