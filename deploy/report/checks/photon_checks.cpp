#include "deploy/report/checks/checks.h"

#include <fmt/ranges.h>

#include <cmath>

#include "deploy/core/statistics.h"
#include "deploy/diagnostics/thresholds.h"

namespace annflim {
namespace {

const char* more_photons(const PixelSettings& pixels) {
  return pixels.bins_adaptively ? "record more photons" : "sum neighbours with --bin auto";
}

}  // namespace

void check_pile_up(const CubeInfo& data, const Request& request, const Result& fit, Log& log) {
  if (!data.pulses_per_pixel || fit.pooled_pixels == 0) return;
  const auto side = [&](size_t size) { return static_cast<double>(std::min(2 * request.pixels.bin_radius + 1, size)); };
  const double summed = request.pixels.pool ? static_cast<double>(fit.pooled_pixels) /
                                                  static_cast<double>(fit.stack ? fit.stack->planes : 1)
                                            : side(data.height) * side(data.width);
  const double per_pulse = quantile(fit.maps.value(counted_in(fit.maps)), 0.995) / (summed * *data.pulses_per_pixel);
  if (per_pulse >= threshold::kPhotonsPerPulse && !(request.data.dead_time_ns > 0)) log.diagnose("pile_up", per_pulse);
}

void check_threshold(const Maps& maps, const PixelSettings& pixels, Log& log) {
  if (pixels.min_photons > PixelSettings::kUsualMinPhotons || pixels.bins_adaptively) return;
  const std::span<const float> photons = maps.value(Quantity::kPhotons);
  const std::span<const Status> flags = maps.status();
  double skipped_photons = 0;
  double kept_photons = 0;
  double kept_pixels = 0;
  for (size_t pixel = 0; pixel < photons.size(); ++pixel) {
    if ((flags[pixel] & status::kMasked) != 0) continue;
    if ((flags[pixel] & status::kTooDim) != 0) {
      skipped_photons += photons[pixel];
    } else {
      kept_photons += photons[pixel];
      ++kept_pixels;
    }
  }
  if (skipped_photons <= kept_photons || kept_photons >= threshold::kSpeckBrightness * pixels.min_photons * kept_pixels)
    return;
  log.diagnose("bright_specks", std::floor(100 * skipped_photons / (skipped_photons + kept_photons)),
               pixels.min_photons, more_photons(pixels));
}

void check_photons(const Plan& plan, const Summary& summary, Log& log) {
  const PixelSettings& pixels = plan.pixels;
  if (summary.pooled_pixels == 0) {
    log.diagnose("no_pixels", more_photons(pixels), pixels.min_photons);
    return;
  }
  if (plan.method->network != Method::Network::kGivesEstimates || !plan.model) return;
  std::vector<std::string> starved;
  for (const Summary::Row& row : summary.rows) {
    const double needed = plan.model->photons_needed(row.quantity).value_or(0);
    if (summary.median_photons >= needed) continue;
    if (std::isfinite(needed)) {
      starved.push_back(fmt::format("{} ({:.0f})", name_of(row.quantity), needed));
    } else {
      log.note("at no trained brightness does a pixel's {} show 80% of a true difference; compare it by the pooled fit",
               name_of(row.quantity));
    }
  }
  if (!starved.empty()) {
    // Nearly every image is too dim for some output, and a warning that is always there goes unread.
    const bool starves_mean = summary.sample_photons < plan.model->photons_needed(Quantity::kTauMean).value_or(0);
    log.diagnose_if(starves_mean, "too_dim_for_model", summary.median_photons, fmt::to_string(fmt::join(starved, ", ")),
                    more_photons(pixels));
  }
}

}  // namespace annflim
