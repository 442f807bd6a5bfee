#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace annflim::testing {

/// An SDT file with one description of 50 ns at gain 4, and a block for each list of counts.
struct SdtBuilder {
  int revision = 15;
  int16_t mode = 13;
  uint16_t bins = 4;
  int32_t scan_width = 0, scan_height = 0, routing = 0;
  int32_t image_width = 0, image_height = 0;
  float sync_hz = 8e7;
  std::string zip_member;       ///< Empty for plain blocks.
  uint32_t declared_bytes = 0;  ///< 0 for the truth.

  std::string build(const std::vector<std::vector<double>>& blocks) const;
};

}  // namespace annflim::testing
