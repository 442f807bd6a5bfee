#pragma once

#include <vector>

#include "deploy/io/photons/t3_header.h"

namespace annflim {

/// The first markers of a stream, and what they show of its scan. All markers are masks.
class MarkerSurvey {
 public:
  struct LineMarkers {
    unsigned start = 0, stop = 0, frame = 0;
  };

  MarkerSurvey(InputFile& file, const T3Header& header, size_t most_markers);

  size_t count(unsigned marker) const;
  /// A line's two markers come equally often, and a frame's less often. The stop is 0 where there is no such pair.
  LineMarkers likeliest_markers() const;
  /// Without a frame marker, all of them.
  size_t most_lines(LineMarkers markers) const;

  /// Medians from one such marker to the next; 0 if there are not two.
  uint64_t ticks_between(unsigned marker) const;
  uint64_t pixel_clocks_between(unsigned marker) const;

 private:
  struct Marker {
    unsigned mask;
    uint64_t tick;
    uint64_t photons, pixel_clocks;  ///< Before it.
  };

  uint64_t median_step(unsigned marker, uint64_t Marker::* total) const;
  uint64_t photons_after(unsigned marker) const;

  std::vector<Marker> markers_;
};

}  // namespace annflim
