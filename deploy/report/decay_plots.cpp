#include "deploy/report/result_plots.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "deploy/decay/decay_model.h"

namespace annflim {

Curves decay_curves(const Instrument& instrument, std::span<const double> counts, std::span<const double> expected) {
  const DecayModel model(instrument);
  const std::vector<double> coverage = instrument.response().coverage();
  std::vector<double> time_ns(counts.size());
  for (size_t bin = 0; bin < counts.size(); ++bin) time_ns[bin] = instrument.start_ns + instrument.axis.place_ns(bin);
  std::vector<double> fitted(counts.size(), kNoValue);
  std::vector<double> residuals = fitted;
  std::vector<double> irf = fitted;
  for (size_t index = 0; index < expected.size(); ++index) {
    const size_t bin = instrument.window.begin + index;
    fitted[bin] = expected[index];
    irf[bin] = model.scatter()[index];
    if (coverage[index] > 0)
      residuals[bin] = (counts[bin] - expected[index]) / std::sqrt(std::max(expected[index], 1e-3));
  }
  Curves curves{
      {"time_ns", time_ns}, {"counts", {counts.begin(), counts.end()}}, {"fitted", fitted}, {"residuals", residuals}};
  if (instrument.irf) curves["irf"] = irf;
  return curves;
}

bool has_decay(const Curves& curves) {
  return std::ranges::all_of(std::array{"time_ns", "counts", "fitted", "residuals"}, [&](const char* name) {
    return curves.contains(name) && curves.at(name).size() > 1 && curves.at(name).size() == curves.at("time_ns").size();
  });
}

DecayPlots decay_plots(const Curves& curves) {
  const std::vector<double>& time_ns = curves.at("time_ns");
  const auto points_of = [&](const char* name) {
    std::vector<Point> points;
    for (size_t bin = 0; curves.contains(name) && bin < std::min(time_ns.size(), curves.at(name).size()); ++bin)
      points.push_back({time_ns[bin], curves.at(name)[bin]});
    return points;
  };
  const Series data{"data", points_of("counts"), {kSeriesColours[2]}, false, 1.4};
  const Series fit{"fit", points_of("fitted"), {kSeriesColours[0], 1.6}};
  Series irf{curves.contains("irf") ? "IRF" : "", points_of("irf"), {{130, 130, 130}, 1.2}};
  Series residuals{"", points_of("residuals"), {kSeriesColours[2], 1}};

  const double peak = std::max(std::ranges::max(curves.at("counts")), 2.0);
  double irf_peak = 1e-30;
  for (const Point& point : irf.points) irf_peak = std::fmax(irf_peak, point.y);
  for (Point& point : irf.points) point.y *= peak / irf_peak;
  const double half_bin_ns = (time_ns[1] - time_ns[0]) / 2;
  std::optional<Interval> window;
  double least = kNoValue;
  for (size_t bin = 0; bin < time_ns.size(); ++bin) {
    const double expected = fit.points[bin].y;
    if (std::isnan(expected)) continue;
    window = {window ? window->low : time_ns[bin] - half_bin_ns, time_ns[bin] + half_bin_ns};
    least = std::fmin(least, expected);
    // One photon where hardly any is expected would set the scale.
    residuals.points[bin].y *= std::sqrt(std::min(expected, 1.0));
  }
  const Axis time{"time (ns)", false, Interval{time_ns.front() - half_bin_ns, time_ns.back() + half_bin_ns}};
  const double lowest = window ? std::max(least / 4, std::min(peak / 300, 0.5)) : 0.5;
  return {{"Pooled decay", time, {"photons a bin", true, Interval{lowest, 1.5 * peak}}, {fit, data, irf}, window},
          {"Residuals", time, {"weighted residuals"}, {residuals}, window}};
}

Picture draw_decay(const Curves& curves, const std::string& title, double tau_mean_ns) {
  DecayPlots plots = decay_plots(curves);
  plots.decay.title = std::isfinite(tau_mean_ns)
                          ? fmt::format("{}: tau_mean {:.4g} ns by maximum likelihood", title, tau_mean_ns)
                          : title;
  plots.decay.has_legend = true;
  plots.decay.x.label = plots.residuals.title = "";
  return {1200, 900, [plots = std::move(plots)](Surface& surface) {
            draw_plot(plots.decay, {10, 10, 1180, 620}, 20, surface);
            draw_plot(plots.residuals, {10, 600, 1180, 290}, 20, surface);
          }};
}

}  // namespace annflim
