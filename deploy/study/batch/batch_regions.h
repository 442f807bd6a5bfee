#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>
#include "deploy/core/thread_pool.h"
#include "deploy/diagnostics/log.h"
#include "deploy/io/output_file.h"

// What the results of a folder share: one table of their regions, and one scale of colours.

namespace annflim {

constexpr const char* kBatchRegions = "regions.csv";

struct RegionSource {
  std::string file;
  std::string result;                        ///< Its name in the folder.
  std::map<std::string, std::string> cells;  ///< The sheet's, by their headings.
  bool is_unchanged = false;                 ///< Since the earlier table was written.
  std::string earlier_result;                ///< Of a file that was renamed.
};

struct RegionTableInputs {
  std::vector<RegionSource> sources;
  std::vector<std::string> carried, earlier_carried;  ///< The sheets' headings in their order, now and before.
};

/// Whether annflim has written a file of this name.
bool is_table_of_regions(const std::filesystem::path& path);

/// From the tables that the results hold, one at a time, with what a user has added to the earlier one. Without any
/// region it removes that, and returns null.
std::unique_ptr<OutputFile> draft_batch_regions(const std::filesystem::path& folder, const RegionTableInputs& inputs,
                                                bool replace, Log& log);

/// Draws the maps in a folder of results again, so that all pictures of one kind have one colour range. A range that
/// was given stays. Returns the common ones, as in "tau_mean=1:2".
std::vector<std::string> share_colour_ranges(const std::filesystem::path& folder, ThreadPool& threads);

}  // namespace annflim
