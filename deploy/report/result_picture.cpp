#include "deploy/report/result_picture.h"

#include <algorithm>

#include "deploy/core/error.h"
#include "deploy/core/statistics.h"
#include "deploy/core/text.h"
#include "deploy/render/distribution_pictures.h"
#include "deploy/render/map_picture.h"
#include "deploy/render/ticks.h"
#include "deploy/report/decay_plots.h"

namespace annflim {
namespace {

Canvas draw_decay(const std::string& file, const Instrument& instrument, const Result& fit) {
  auto [decay, residuals] = decay_plots(instrument, fit.decay, fit.pooled.expected);
  decay.title = fmt::format("{}: tau_mean {:.4g} ns by maximum likelihood", file, fit.pooled.value(Quantity::kTauMean));
  decay.has_legend = true;
  decay.x.label = residuals.title = "";
  Canvas canvas(1200, 900);
  draw_plot(decay, {10, 10, 1180, 620}, 20, canvas);
  draw_plot(residuals, {10, 600, 1180, 290}, 20, canvas);
  return canvas;
}

}  // namespace

void require_pictures(const Plan& plan, const PictureSettings& pictures) {
  for (const std::string& name : pictures.names) {
    if (name == "phasor" && !plan.estimator->phasor_omega_per_ns) bad_call("a phasor plot needs --method phasor");
    const auto quantity = find_quantity(name);
    if (quantity && quantity != Quantity::kPhotons &&
        std::ranges::count(plan.outputs, *quantity, &Output::quantity) == 0) {
      bad_call("--pictures names {}, which this fit does not make", name);
    }
  }
}

Canvas draw_result(const std::string& name, const PictureSubject& subject, const Result& fit) {
  const Plan& plan = subject.plan;
  const std::string& file = subject.title;
  if (name == "decay" || (name.empty() && (fit.maps.pixels() == 1 || plan.pixels.pool) && fit.pooled.succeeded()))
    return draw_decay(file, plan.instrument, fit);
  if (name == "phasor") return draw_phasor(fit.maps, plan.estimator->phasor_omega_per_ns.value_or(0), file);

  const PictureSettings& pictures = subject.settings;
  const Quantity first = fit.maps.outputs().front().quantity;
  const Quantity quantity = find_quantity(name).value_or(first);
  const Interval range = pictures.ranges[quantity].value_or(display_range(fit.maps, quantity));
  if (name == "histogram") {
    // Dim pixels count here as much as bright ones.
    const Interval of_all =
        round_outward({quantile(fit.maps.value(quantity), 0.005), quantile(fit.maps.value(quantity), 0.995)});
    return draw_histogram(fit.maps, quantity, pictures.ranges[quantity].value_or(of_all), file);
  }
  std::string caption = fmt::format("{}, by {}", file, plan.title);
  if (plan.pixels.bins_adaptively) caption += ", with adaptive binning";
  if (plan.pixels.bin_radius > 0)
    caption += fmt::format(", on sums of {0} × {0} pixels", 2 * plan.pixels.bin_radius + 1);
  if (plan.estimator->phasor_omega_per_ns && describe(quantity).units == "ns") caption += ", apparent";
  if (plan.instrument.irf_is_estimated) caption += ", with an estimated IRF";
  // A scale that rises in lightness cannot show the photons by brightness too.
  const std::string_view colours =
      pictures.colours.empty() ? is_count(quantity) ? "grey" : "spectrum" : std::string_view(pictures.colours);
  MapStyle style{quantity, range, std::string(colours), colours == "spectrum", caption, subject.pixel_size_um};
  if (fit.stack && style.pixel_size_um) *style.pixel_size_um *= static_cast<double>(fit.stack->pixel_step);
  if (subject.shade.empty() || !style.shaded || is_count(quantity)) return draw_map(fit.maps, style);

  const Maps shaded({{quantity}}, fit.maps.height(), fit.maps.width());
  std::ranges::copy(fit.maps.value(quantity), shaded.view().value[quantity]);
  std::ranges::copy(subject.shade, shaded.view().value[Quantity::kPhotons]);
  style.caption += ", shaded by " + to_utf8(pictures.shade.value_or("").filename());
  return draw_map(shaded, style);
}

}  // namespace annflim
