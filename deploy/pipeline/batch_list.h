#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "deploy/pipeline/options.h"

namespace annflim {

struct BatchItem {
  std::filesystem::path input;
  std::string condition;
  Options options;  ///< The batch's, with what a sample sheet gives this file.
};

/// Those directly in the folder, by name, but not the IRF.
std::vector<std::filesystem::path> data_files_in(const std::filesystem::path& folder, const Options& options);

bool is_sample_sheet(const std::filesystem::path& path);

/// Files stand for themselves, a folder for the data files directly in it, and a sample sheet for its rows.
std::vector<BatchItem> list_batch(std::span<const std::filesystem::path> inputs, const Options& options);

}  // namespace annflim
