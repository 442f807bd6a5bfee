#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace annflim {

/// Draws the maps in a folder of results again, so that all pictures of one kind have one colour range. A range that
/// was given stays. Returns the common ones, as in "tau_mean=1:2".
std::vector<std::string> share_colour_ranges(const std::filesystem::path& folder);

}  // namespace annflim
