#include "deploy/decay/instrument.h"

#include "deploy/core/thread_pool.h"

namespace annflim {

namespace {

Response without_excluded(IndexRange window, std::span<const IndexRange> excluded) {
  if (excluded.empty()) return Response(window.size());
  std::vector<IndexRange> kept;
  for (size_t bin = window.begin; bin < window.end; ++bin) {
    if (std::ranges::none_of(excluded, [&](IndexRange range) { return bin >= range.begin && bin < range.end; }))
      kept.push_back({bin - window.begin, bin - window.begin + 1});
  }
  return {window.size(), kept};
}

}  // namespace

Response Instrument::response() const {
  // Aligning by a shift map spreads a count over three bins, whose squared fractions average this.
  constexpr double kVarianceOfAligned = 0.55;
  Response map = without_excluded(window, excluded);
  if (shift_map) map.variance_over_mean = kVarianceOfAligned;
  return map;
}

size_t Instrument::peak_bin() const {
  const double peak_ns = irf ? irf->peak_ns() + shift_ns + irf->fwhm_ns() / 2 : 0;
  return std::clamp(axis.bins_in({0, peak_ns}).end, window.begin, window.end - 1);
}

void Instrument::start_tail_at(size_t peak, size_t rise_bins) {
  const bool is_late = period_ns && peak > window.begin + rise_bins && window_ns().span() > 0.75 * *period_ns &&
                       axis.time_ns({peak, window.end}).span() < *period_ns / 2 &&
                       window_ns().span() < 1.1 * *period_ns;
  if (!is_late) {
    window.begin = std::max(window.begin, peak);
    return;
  }
  tail_start_bin = peak;
  excluded.insert(excluded.begin(), {peak - rise_bins, peak});
}

Response Instrument::coarsen_to_pulse() {
  constexpr double kBinsInPulse = 3.5;
  constexpr size_t kFewestRows = 200;
  if (axis.gates) return Response::rebinning(axis.bins, 1);
  const auto in_pulse = static_cast<size_t>(irf ? irf->fwhm_ns() / axis.bin_width_ns / kBinsInPulse : 0);
  const size_t factor = std::max<size_t>(std::min(in_pulse, response().rows() / kFewestRows), 1);
  Response rebinning = Response::rebinning(axis.bins, factor);
  axis = {rebinning.rows(), axis.bin_width_ns * static_cast<double>(factor)};
  window = {divide_up(window.begin, factor), window.end / factor};
  for (IndexRange& range : excluded) range = {range.begin / factor, divide_up(range.end, factor)};
  return rebinning;
}

}  // namespace annflim
