#include "deploy/io/filters/filters.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "deploy/core/error.h"

namespace annflim {
namespace {

CubeInfo as_floats(CubeInfo info) {
  info.type = SampleType::kFloat;
  return info;
}

class CorrectedCube : public Cube {
 public:
  CorrectedCube(std::unique_ptr<Cube> recorded, double dead_bins, double period_bins, double pulses)
      : Cube(as_floats(recorded->info())),
        recorded_(std::move(recorded)),
        dead_bins_(dead_bins),
        period_bins_(period_bins),
        pulses_(pulses),
        sums_(info().bins + 1) {}

  CountsView rows(IndexRange range, Buffer& buffer) override {
    const CountsView counts = recorded_->rows(range, stored_);
    auto* corrected = buffer.reserve<float>(counts.pixels * counts.bins);
    counts.visit([&](const auto* samples) {
      for (size_t pixel = 0; pixel < counts.pixels; ++pixel)
        correct(samples + pixel * counts.bins, corrected + pixel * counts.bins);
    });
    return {corrected, SampleType::kFloat, counts.pixels, counts.bins};
  }

 private:
  /// The photons from time zero up to a time in any period, which is negative before it.
  double photons_until(double bins) const {
    const double periods = std::floor(bins / period_bins_);
    const double within = std::min(bins - periods * period_bins_, static_cast<double>(info().bins) - 1e-9);
    const auto whole = static_cast<size_t>(within);
    return periods * sums_.back() + std::lerp(sums_[whole], sums_[whole + 1], within - static_cast<double>(whole));
  }

  template <class Sample>
  void correct(const Sample* counts, float* corrected) {
    for (size_t bin = 0; bin < info().bins; ++bin) sums_[bin + 1] = sums_[bin] + counts[bin];
    for (size_t bin = 0; bin < info().bins; ++bin) {
      corrected[bin] = 0;
      if (counts[bin] == 0) continue;
      const double centre = static_cast<double>(bin) + 0.5;
      const double live = 1 - (photons_until(centre) - photons_until(centre - dead_bins_)) / pulses_;
      if (live < 0.05)
        bad_data(
            "with this --dead-time, the detector would have been dead over 95% of the time in some pixels; check it "
            "and --pulses-per-pixel");
      corrected[bin] = static_cast<float>(counts[bin] / live);
    }
  }

  std::unique_ptr<Cube> recorded_;
  double dead_bins_, period_bins_, pulses_;
  std::vector<double> sums_;
  Buffer stored_;
};

}  // namespace

std::unique_ptr<Cube> without_pile_up(std::unique_ptr<Cube> cube, double dead_time_ns) {
  const CubeInfo info = cube->info();
  if (!info.bin_width_ns || !info.period_ns)
    bad_call("--dead-time needs the bin width and the period, which this file lacks (--bin-width, --period)");
  if (!info.pulses_per_pixel)
    bad_call("--dead-time needs the laser pulses in each pixel, which this file does not give (--pulses-per-pixel)");
  return std::make_unique<CorrectedCube>(std::move(cube), dead_time_ns / *info.bin_width_ns,
                                         *info.period_ns / *info.bin_width_ns, *info.pulses_per_pixel);
}

}  // namespace annflim
