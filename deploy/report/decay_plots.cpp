#include "deploy/report/result_plots.h"

#include <algorithm>
#include <cmath>

#include "deploy/decay/decay_model.h"

namespace annflim {

DecayPlots decay_plots(const Instrument& instrument, std::span<const double> counts, std::span<const double> expected) {
  const DecayModel model(instrument);
  const std::vector<double> coverage = instrument.response().coverage();
  const double peak = std::max(std::ranges::max(counts), 2.0);
  const double irf_scale = peak / std::max(std::ranges::max(model.scatter()), 1e-30);
  Series data{"data", {}, {kSeriesColours[2]}, false, 1.4};
  Series fit{"fit", {}, {kSeriesColours[0], 1.6}};
  Series irf{instrument.irf ? "IRF" : "", {}, {{130, 130, 130}, 1.2}};
  Series residuals{"", {}, {kSeriesColours[2], 1}};
  const auto time_ns = [&](size_t bin) {
    return instrument.start_ns + (static_cast<double>(bin) + 0.5) * instrument.axis.bin_width_ns;
  };
  for (size_t bin = 0; bin < counts.size(); ++bin) data.points.push_back({time_ns(bin), counts[bin]});
  for (size_t index = 0; index < expected.size(); ++index) {
    const size_t bin = instrument.window.begin + index;
    fit.points.push_back({time_ns(bin), expected[index]});
    irf.points.push_back({time_ns(bin), irf_scale * model.scatter()[index]});
    if (coverage[index] == 0) continue;
    residuals.points.push_back(
        {time_ns(bin), (counts[bin] - expected[index]) / std::sqrt(std::max(expected[index], 1.0))});
  }
  const Axis time{"time (ns)", false, Interval{instrument.start_ns, instrument.start_ns + instrument.axis.span_ns()}};
  const double lowest = expected.empty() ? 0.5 : std::max(std::ranges::min(expected) / 4, std::min(peak / 300, 0.5));
  return {{"Pooled decay",
           time,
           {"photons a bin", true, Interval{lowest, 1.5 * peak}},
           {fit, data, irf},
           instrument.window_in_file_ns()},
          {"Residuals", time, {"weighted residuals"}, {residuals}, instrument.window_in_file_ns()}};
}

}  // namespace annflim
