#include "deploy/io/photons/marker_survey.h"

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

namespace annflim {

MarkerSurvey::MarkerSurvey(InputFile& file, const T3Header& header, size_t most_markers) {
  // After so many photons without a marker, none is waited for.
  constexpr uint64_t kMostPhotonsBetween = uint64_t{1} << 24U;
  uint64_t overflow_ticks = 0;
  uint64_t photons = 0;
  uint64_t pixel_clocks = 0;
  header.read_records(file, 0, [&](std::span<const uint32_t> records) {
    with_record_type(header.scan.layout, [&]<class Record>(Record) {
      for (const uint32_t bits : records) {
        const Record record{bits};
        overflow_ticks += record.overflows() * Record::kTicksPerOverflow;
        photons += record.is_photon() ? 1 : 0;
        if (record.is_marker())
          markers_.push_back({record.markers(), overflow_ticks + record.sync(), photons, pixel_clocks});
        if (Record::kIsSpc) pixel_clocks += record.markers() & kPixelClock;
      }
    });
    return markers_.size() < most_markers &&
           photons - (markers_.empty() ? 0 : markers_.back().photons) < kMostPhotonsBetween;
  });
}

size_t MarkerSurvey::count(unsigned marker) const {
  return std::ranges::count_if(markers_, [&](const Marker& seen) { return (seen.mask & marker) != 0; });
}

uint64_t MarkerSurvey::photons_after(unsigned marker) const {
  uint64_t photons = 0;
  for (size_t index = 1; index < markers_.size(); ++index) {
    if ((markers_[index - 1].mask & marker) != 0) photons += markers_[index].photons - markers_[index - 1].photons;
  }
  return photons;
}

MarkerSurvey::LineMarkers MarkerSurvey::likeliest_markers() const {
  std::array<unsigned, 4> masks{1, 2, 4, 8};
  std::ranges::stable_sort(masks, std::greater(), [&](unsigned mask) { return count(mask); });
  const auto come_equally = [&](size_t index) {
    return count(masks[index + 1]) > 0 && count(masks[index]) <= count(masks[index + 1]) * 21 / 20 + 1;
  };
  // The most frequent of all may be a pixel clock.
  const size_t first = !come_equally(0) && come_equally(1) ? 1 : 0;
  LineMarkers found{count(masks[first]) > 0 ? masks[first] : 0};
  if (come_equally(first)) {
    std::tie(found.start, found.stop) = std::minmax(masks[first], masks[first + 1]);
    if (photons_after(found.stop) > 4 * photons_after(found.start)) std::swap(found.start, found.stop);
  }
  const unsigned next = masks[first + (found.stop != 0 ? 2 : 1)];
  if (count(next) > 0) found.frame = next;
  return found;
}

size_t MarkerSurvey::most_lines(LineMarkers markers) const {
  size_t most = 0;
  size_t lines = 0;
  for (const Marker& seen : markers_) {
    if ((seen.mask & markers.frame) != 0) lines = 0;
    if ((seen.mask & markers.start) != 0) most = std::max(most, ++lines);
  }
  return most;
}

uint64_t MarkerSurvey::median_step(unsigned marker, uint64_t Marker::* total) const {
  std::vector<uint64_t> steps;
  const Marker* last = nullptr;
  for (const Marker& seen : markers_) {
    if ((seen.mask & marker) == 0) continue;
    if (last != nullptr) steps.push_back(seen.*total - last->*total);
    last = &seen;
  }
  if (steps.empty()) return 0;
  // The lower of two, since the step into the next frame is the longer.
  const auto middle = steps.begin() + (std::ssize(steps) - 1) / 2;
  std::ranges::nth_element(steps, middle);
  return *middle;
}

uint64_t MarkerSurvey::ticks_between(unsigned marker) const { return median_step(marker, &Marker::tick); }
uint64_t MarkerSurvey::pixel_clocks_between(unsigned marker) const {
  return median_step(marker, &Marker::pixel_clocks);
}

}  // namespace annflim
