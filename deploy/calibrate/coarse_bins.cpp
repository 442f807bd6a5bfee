#include "deploy/calibrate/coarse_bins.h"

#include <utility>

#include "deploy/core/thread_pool.h"

namespace annflim {

CoarseBins::CoarseBins(Instrument fine) : instrument(std::move(fine)) {
  constexpr double kBinsInPulse = 3.5;
  constexpr size_t kFewestCoarseBins = 200;
  if (!instrument.irf || instrument.has_extras()) return;
  const auto in_pulse = static_cast<size_t>(instrument.irf->fwhm_ns() / instrument.axis.bin_width_ns / kBinsInPulse);
  factor = std::max<size_t>(std::min(in_pulse, instrument.window.size() / kFewestCoarseBins), 1);
  instrument.axis = {instrument.axis.bins / factor, instrument.axis.bin_width_ns * static_cast<double>(factor)};
  instrument.window = {divide_up(instrument.window.begin, factor), instrument.window.end / factor};
}

std::vector<double> CoarseBins::of(std::span<const double> fine_counts) const {
  std::vector<double> counts(fine_counts.size() / factor);
  for (size_t bin = 0; bin < counts.size() * factor; ++bin) counts[bin / factor] += fine_counts[bin];
  return counts;
}

}  // namespace annflim
