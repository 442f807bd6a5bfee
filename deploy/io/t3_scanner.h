#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace annflim {

enum class T3Layout : uint8_t {
  kPicoHarp,    ///< 16 bits of sync, 12 of delay, 4 of channel.
  kHydraHarp1,  ///< 10, 15, 6 and a flag; an overflow record is one overflow.
  kGeneric,     ///< The same; an overflow record counts them.
};

/// How a stream of T3 records becomes an image.
struct ScanSetup {
  T3Layout layout = T3Layout::kGeneric;
  size_t width = 1;
  size_t height = 1;
  /// Masks. Without line markers, all photons are one pixel's; without a frame marker, `height` lines are a frame.
  unsigned line_start = 0, line_stop = 0, frame = 0;
  bool is_bidirectional = false;
  double sine_share = 0;  ///< Of the mirror's swing that a line covers; 0 for a linear scan.

  size_t delay_bins() const { return layout == T3Layout::kPicoHarp ? 4096 : 32768; }
};

struct Photon {
  uint64_t tick;
  uint16_t delay;
  uint8_t detector;  ///< From 0.
};

struct ScanLine {
  size_t frame = 0;
  size_t y = 0;               ///< May lie past the image's height.
  uint64_t first_record = 0;  ///< Of the marker that started it.
  uint64_t start_tick = 0, stop_tick = 0;
  std::vector<Photon> photons;

  /// The vendor's rule, in integers, since photons can lie exactly on a pixel's edge. `width` for one outside.
  size_t x_of(const Photon& photon, const ScanSetup& setup) const;
};

/// Turns T3 records into lines. It keeps its state between calls, so records may come in pieces of any size.
class T3Scanner {
 public:
  T3Scanner(const ScanSetup& setup, std::function<void(const ScanLine&)> on_line);

  void push(std::span<const uint32_t> records);

 private:
  template <T3Layout Layout>
  void decode(std::span<const uint32_t> records);
  void on_marker(unsigned mask, uint64_t tick, uint64_t record);

  ScanSetup setup_;
  std::function<void(const ScanLine&)> on_line_;
  ScanLine line_;
  uint64_t records_ = 0;
  uint64_t wrapped_ticks_ = 0;
  size_t frame_ = 0;
  size_t next_y_ = 0;
  bool is_in_line_;
};

}  // namespace annflim
