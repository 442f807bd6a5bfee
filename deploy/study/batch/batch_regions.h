#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

// What the results of a folder share: one table of their regions, and one scale of colours.

namespace annflim {

constexpr const char* kBatchRegions = "regions.csv";

struct RegionSource {
  std::string file;
  std::string result;                        ///< Its name in the folder.
  std::map<std::string, std::string> cells;  ///< The sheet's, by their headings.
};

/// Whether annflim has written a file of this name.
bool is_table_of_regions(const std::filesystem::path& path);

/// From the tables that the results hold, one at a time. `carried` are the sheet's headings in their order. Without any
/// region it removes an earlier table, and returns false.
bool write_batch_regions(const std::filesystem::path& folder, std::span<const RegionSource> sources,
                         const std::vector<std::string>& carried, bool replace);

/// Draws the maps in a folder of results again, so that all pictures of one kind have one colour range. A range that
/// was given stays. Returns the common ones, as in "tau_mean=1:2".
std::vector<std::string> share_colour_ranges(const std::filesystem::path& folder);

}  // namespace annflim
