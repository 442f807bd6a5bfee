#include "deploy/report/checks/checks.h"

#include <cmath>
#include <numeric>

#include "deploy/core/text.h"
#include "deploy/diagnostics/thresholds.h"

namespace annflim {
namespace {

/// The variance of the counts over Poisson's, in the bins whose level is within `levels`; NaN for too few of them. It
/// is the median of the squared fourth differences, which a smooth decay does not enter.
double dispersion_of(std::span<const double> counts, Interval levels) {
  constexpr size_t kFewestBins = 40;
  constexpr double kMedianChiSquare = 0.455;
  std::vector<double> squares;
  for (size_t bin = 2; bin + 2 < counts.size(); ++bin) {
    const auto at = [&](ptrdiff_t offset) { return counts[bin + offset]; };
    const double variance = at(-2) + 16 * at(-1) + 36 * at(0) + 16 * at(1) + at(2);
    if (variance > 0 && levels.contains(variance / 70))
      squares.push_back(std::pow(at(-2) - 4 * at(-1) + 6 * at(0) - 4 * at(1) + at(2), 2) / variance);
  }
  return squares.size() >= kFewestBins ? quantile(squares, 0.5) / kMedianChiSquare : kNoValue;
}

void check_scale(std::span<const double> counts, Log& log) {
  // In brighter bins, the uneven widths that real electronics give them also add to the noise.
  constexpr double kBrightBin = 2000;
  constexpr double kAny = 1e300;
  const bool are_whole = are_whole_numbers(counts);
  int64_t factor = 0;
  for (const double count : counts)
    factor = are_whole && count < 1e15 ? std::gcd(factor, static_cast<int64_t>(count)) : 1;
  const double overall = dispersion_of(counts, {are_whole ? 10.0 : 0.0, kAny});
  const double of_dim = are_whole && factor == 1 ? dispersion_of(counts, {10, kBrightBin}) : overall;
  // The median of 40 squares is itself that uncertain.
  const double margin = are_whole && factor == 1 ? 2 : 1;
  if (!(overall * margin < 1 / threshold::kDispersion) && !(of_dim > margin * threshold::kDispersion)) return;
  const double dispersion = overall < 1 ? overall : of_dim;
  log.diagnose("scaled_counts", dispersion < 1 ? "less noisy" : "noisier",
               std::sqrt(std::max(dispersion, 1 / std::max(dispersion, 1e-12))), dispersion < 1 ? "large" : "small");
}

}  // namespace

void check_counts(const Instrument& instrument, const Request& request, std::span<const double> decay,
                  const Summary& summary, Log& log) {
  if (const size_t clipped = summary.flagged_as(status::kClipped); clipped > 0)
    log.diagnose("clipped_counts", with_commas(static_cast<double>(clipped)), clipped == 1 ? "" : "s");
  // These two scale and smooth the counts themselves.
  if (!decay.empty() && !(request.data.dead_time_ns > 0) && !instrument.shift_map)
    check_scale(in_window(decay, instrument), log);
}

}  // namespace annflim
