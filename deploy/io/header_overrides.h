#pragma once

#include <cstddef>
#include <optional>

namespace annflim {

struct ImageSize {
  size_t height = 1;
  size_t width = 1;

  bool operator==(const ImageSize&) const = default;
};

/// What the user says of a file whose header is wrong or silent.
struct HeaderOverrides {
  std::optional<ImageSize> size;
  std::optional<size_t> skipped_lines;  ///< At the top of each frame.
  std::optional<size_t> line_repeats;
  std::optional<bool> backward_frames;
  std::optional<double> pixel_size_um;
  bool has_phase_steps = false;
  /// For streams, whose bins cannot be counted without them.
  std::optional<double> bin_width_ns, period_ns;
};

}  // namespace annflim
