#pragma once

#include <string>
#include <vector>

#include "deploy/io/cube.h"

namespace annflim {

/// The header of a PTU image scan. Its length does not depend on `records`, which is 0 while the scan goes on.
std::string ptu_header(const CubeInfo& image, uint64_t pulses_per_pixel, uint64_t records);

/// Makes the records that follow that header. Events come in the order of their laser pulses.
class PtuEncoder {
 public:
  enum class Marker : uint8_t { kLineStart = 1, kLineStop = 2, kFrame = 4 };
  static constexpr size_t kDelayBins = 32768;

  void photon(uint64_t pulse, uint32_t delay) { add(pulse, delay << 10U); }
  void marker(uint64_t pulse, Marker marker) { add(pulse, (64U + static_cast<uint32_t>(marker)) << 25U); }
  /// The caller writes and clears them.
  std::vector<uint32_t>& records() { return records_; }

 private:
  void add(uint64_t pulse, uint32_t bits);

  std::vector<uint32_t> records_;
  uint64_t overflows_ = 0;
};

}  // namespace annflim
