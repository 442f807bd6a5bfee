#pragma once

#include <map>
#include <string>
#include <vector>

#include "deploy/io/photons/t3_scanner.h"
#include "tests/support/harness.h"

// Small files of each format, built from the formats' descriptions and not by the product's writers where it can be.
namespace annflim::testing {

/// Two rows of three pixels of four bins, lit in the top right corner only.
inline const std::vector<double> kCorner{0, 0, 0, 0, 0, 0, 0, 0, 1, 5, 3, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};

using Tags = std::map<std::string, double>;

/// Scans frames of 2 x 3 x 4 counts, slowly enough for the sync counter to overflow within each pixel.
std::vector<uint32_t> scan(const std::vector<std::vector<double>>& frames, T3Layout layout, bool bidirectional = false);
/// `tags` replace those of an image of 2 x 3 x 4.
std::string ptu(const std::vector<uint32_t>& records, Tags tags = {});
/// One curve, with bins of 16 ps.
std::string phu(const std::vector<double>& counts);
/// The bytes of the corner in each format, by file name. Files that belong beside them are written to `folder`.
std::map<std::string, std::string> corner_files(const Folder& folder);

}  // namespace annflim::testing
