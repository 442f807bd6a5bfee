#pragma once

#include <span>

#include "deploy/options/sample_sheet.h"
#include "deploy/study/batch/file_job.h"

namespace annflim {

struct BatchItem {
  FileJob job;
  std::optional<CarriedCells> cells;  ///< Of its row, if it comes from a sample sheet.
};

/// Those directly in the folder, in natural order, but none that a setting names, such as the IRF.
std::vector<std::filesystem::path> samples_in(const std::filesystem::path& folder, const Options& options);

/// Files stand for themselves, a folder for its samples, and a sample sheet for its rows. Throws on settings that are
/// wrong for any of them. The jobs have no result's name yet.
std::vector<BatchItem> list_batch(std::span<const std::filesystem::path> inputs, const Options& flags, Log& log);

}  // namespace annflim
