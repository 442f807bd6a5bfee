#include "deploy/viewer/panels/panels.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/engine/pixels/pixel_decays.h"
#include "deploy/fit/error_budget.h"
#include "deploy/report/result_plots.h"

namespace annflim {
namespace {

/// Those that have an estimate.
std::vector<size_t> pixels_of(const Maps& maps, const Selection& selection) {
  std::vector<size_t> pixels;
  for (size_t pixel = 0; pixel < maps.pixels(); ++pixel) {
    if ((selection.is_chosen.empty() || selection.is_chosen[pixel] != 0) &&
        (maps.status()[pixel] & status::kNoEstimate) == 0)
      pixels.push_back(pixel);
  }
  return pixels;
}

std::vector<size_t> neighbourhood(size_t pixel, size_t radius, const CubeInfo& info) {
  const Region region{within_reach(pixel % info.width, radius, info.width),
                      within_reach(pixel / info.width, radius, info.height)};
  std::vector<size_t> pixels;
  for (size_t y = region.y.begin; y < region.y.end; ++y) {
    for (size_t x = region.x.begin; x < region.x.end; ++x) pixels.push_back(y * info.width + x);
  }
  return pixels;
}

/// What the selection's fit is of, and how many pixels that sums.
std::pair<std::vector<double>, double> decay_of(const SceneCounts& counts, const Selection& selection,
                                                std::vector<size_t> pixels) {
  const PixelSettings& settings = counts.request.pixels;
  if (settings.pool)
    return {counts.decay, counts.cube->info().pixels() - std::ranges::count(counts.labels.outside(), 1)};
  if (selection.is_chosen.empty()) return {counts.decay, pixels.size()};
  if (selection.pixel && settings.bins_adaptively) return counts.binned(*selection.pixel);
  if (selection.pixel) pixels = neighbourhood(*selection.pixel, settings.bin_radius, counts.cube->info());
  return {sum_of_pixels(*counts.cube, pixels), pixels.size()};
}

std::vector<std::vector<std::string>> table_of(const Scene& scene, const Selection& selection,
                                               std::span<const size_t> pixels, const PooledFit* fit) {
  const Maps& maps = *scene.maps;
  std::vector<std::vector<std::string>> rows{{"", selection.pixel ? "map ± σ" : "pixels ± SD"}};
  if (fit != nullptr) rows[0].emplace_back("max. likelihood ± total σ");
  const PerQuantity<ErrorBudget> budget = fit != nullptr && fit->succeeded() && scene.counts
                                              ? error_budget(scene.counts->instrument, *fit)
                                              : PerQuantity<ErrorBudget>();
  for (size_t index = 0; index < static_cast<size_t>(Quantity::kPhotons); ++index) {
    const auto quantity = static_cast<Quantity>(index);
    const bool is_fitted = fit != nullptr && fit->maps.has(quantity);
    if ((!maps.has(quantity) && !is_fitted) || quantity == Quantity::kAmplitude || quantity == Quantity::kGsCorrelation)
      continue;
    // A method's one lifetime is not the first of the fit's several.
    const bool is_mapped = maps.has(quantity) && (quantity != Quantity::kTau1 || maps.has(Quantity::kTau2) ||
                                                  !is_fitted || !fit->maps.has(Quantity::kTau2));
    Moments moments;
    for (const size_t pixel : is_mapped ? pixels : std::span<const size_t>()) moments.add(maps.value(quantity)[pixel]);
    const double sigma =
        selection.pixel && !maps.sigma(quantity).empty() ? maps.sigma(quantity)[*selection.pixel] : kNoValue;
    rows.push_back(
        {name_with_units(quantity), with_spread(moments.mean(), selection.pixel ? sigma : moments.deviation())});
    if (fit != nullptr)
      rows.back().push_back(is_fitted ? with_spread(fit->value(quantity), budget[quantity].total()) : "-");
  }
  return rows;
}

std::string flags_of(Status bits) {
  std::string text;
  for (const status::Bit& bit : status::kBits) text += (bits & bit.value) != 0 ? fmt::format("; {}", bit.meaning) : "";
  return text;
}

}  // namespace

std::string with_spread(double value, double spread) {
  if (!std::isfinite(value)) return "-";
  return std::isfinite(spread) ? fmt::format("{:#.4g} ± {:#.2g}", value, spread) : fmt::format("{:#.4g}", value);
}

std::string name_with_units(Quantity quantity) {
  const QuantityInfo& about = describe(quantity);
  return about.units == "1" ? std::string(about.name) : fmt::format("{} ({})", about.name, about.units);
}

DecayPanel decay_panel(const Scene& scene, const Selection& selection) {
  const Maps& maps = *scene.maps;
  const std::vector<size_t> pixels = pixels_of(maps, selection);
  const std::string flags = selection.pixel ? flags_of(maps.status()[*selection.pixel]) : "";
  DecayPanel panel{selection.pixel ? selection.name
                                   : fmt::format("{}, {} fitted pixels", selection.name,
                                                 with_commas(static_cast<double>(pixels.size())))};
  if (!scene.counts) {
    panel.heading += flags;
    panel.table = table_of(scene, selection, pixels, nullptr);
    return panel;
  }

  const SceneCounts& counts = *scene.counts;
  const Instrument& instrument = counts.instrument;
  const size_t radius = counts.request.pixels.bin_radius;
  const auto [decay, summed] = decay_of(counts, selection, pixels);
  const std::span<const double> fitted = in_window(decay, instrument);
  const double photons = std::reduce(fitted.begin(), fitted.end());
  if (selection.pixel && radius > 0) panel.heading += fmt::format(" in its {0} × {0}", 2 * radius + 1);
  if (selection.pixel && counts.request.pixels.bins_adaptively) panel.heading += " with its like neighbours";
  panel.heading += fmt::format(": {} photons{}", with_commas(photons), flags);

  const PooledFit fit = counts.pooled.fit(instrument, decay, counts.blank.times(summed)).fit;
  panel.table = table_of(scene, selection, pixels, &fit);
  DecayPlots plots = decay_plots(instrument, decay, fit.expected);
  plots.decay.series[0].name = "max. likelihood";
  if (const std::vector<double> curve = curve_of_pixels(maps, instrument, counts.bounds, pixels, photons);
      !curve.empty()) {
    const auto add = [&](Plot& plot, Series series) {
      series.stroke = {kSeriesColours[5], series.stroke.width, &plot == &plots.decay};
      plot.series.insert(plot.series.begin() + (&plot == &plots.decay ? 0 : 1), std::move(series));
    };
    DecayPlots own = decay_plots(instrument, decay, curve);
    own.decay.series[0].name = selection.pixel ? counts.method : counts.method + ", pixels summed";
    add(plots.decay, own.decay.series[0]);
    if (selection.pixel) add(plots.residuals, own.residuals.series[0]);
  }
  plots.decay.has_legend = true;
  plots.decay.title = plots.residuals.title = plots.decay.x.label = "";
  plots.residuals.y.label = "residual (σ)";
  plots.residuals.series[0].stroke.colour = kSeriesColours[0];
  panel.decay = plots.decay;
  panel.residuals = plots.residuals;
  return panel;
}

}  // namespace annflim
