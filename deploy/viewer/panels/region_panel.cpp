#include "deploy/viewer/panels/panels.h"

#include <algorithm>

#include "deploy/core/text.h"
#include "deploy/render/map_picture.h"
#include "deploy/report/result_plots.h"

namespace annflim {
namespace {

std::shared_ptr<const SceneRegions> measure(Analysis& analysis, const Result& fit) {
  auto regions = std::make_shared<SceneRegions>();
  Source& source = analysis.source();
  regions->sums.add_plane(source, 0, source.frames(), fit.maps);
  regions->table.add_channel(0, analysis, fit, regions->sums);
  return regions;
}

std::vector<std::vector<std::string>> cells_of(const Table& table) {
  using enum Quantity;
  std::vector<std::vector<std::string>> rows{{"name", "pixels", "photons"}};
  for (size_t row = 0; row < table.rows(); ++row)
    rows.push_back(
        {table.text(row, "name"), with_commas(table.number(row, "pixels")), with_commas(table.number(row, "photons"))});
  for (const Quantity quantity : {kTauMean, kShare1, kShare2, kShare3, kFretEfficiency, kG, kS, kTau1, kTau2, kTau3,
                                  kFraction1, kPattern1, kPattern2, kPattern3, kPattern4, kPattern5}) {
    const std::string heading = fmt::format("pooled_{}", name_of(quantity));
    if (!table.has(heading)) continue;
    rows[0].push_back(name_with_units(quantity));
    for (size_t row = 0; row < table.rows(); ++row) {
      const double total = table.number(row, heading + "_total_sigma");
      rows[row + 1].push_back(
          with_spread(table.number(row, heading), std::isnan(total) ? table.number(row, heading + "_sigma") : total));
    }
  }
  return rows;
}

Plot plot_together(const RegionSums& sums, const Instrument& instrument) {
  Plot plot{.x = {"time (ns)", false, Interval{0, instrument.axis.span_ns()}},
            .y = {"share of the peak", true, Interval{0.003, 1.3}},
            .shaded_x = instrument.window_ns(),
            .has_legend = true};
  for (const auto& [label, region] : sums.by_label) {
    if (plot.series.size() == kMostPhasorClasses) {
      plot.title = fmt::format("The first {} of {} regions", kMostPhasorClasses, sums.by_label.size());
      break;
    }
    Series& series = plot.series.emplace_back(Series{region.name, {}, {class_colour(label), 1.4}});
    const double peak = std::ranges::max(region.decay);
    for (size_t bin = 0; bin < region.decay.size(); ++bin)
      series.points.push_back({instrument.axis.place_ns(bin), region.decay[bin] / peak});
  }
  return plot;
}

}  // namespace

RegionPanel region_panel(Scene& scene, const std::string& chosen) {
  if (!scene.analysis || scene.analysis->source().labels().regions() == nullptr) return {};
  if (!scene.regions) scene.regions = measure(*scene.analysis, *scene.fit);
  const Plan& plan = scene.analysis->plan();
  const RegionSums& sums = scene.regions->sums;
  RegionPanel panel{cells_of(scene.regions->table.table())};
  const auto one = std::ranges::find(sums.by_label, chosen, [](const auto& item) { return item.second.name; });
  if (one == sums.by_label.end()) {
    if (!sums.by_label.empty()) panel.decay = plot_together(sums, plan.instrument);
    return panel;
  }
  const RegionSums::Region& region = one->second;
  const Blank blank = plan.blank.times(static_cast<double>(region.x.count()));
  const PooledFit fit =
      plan.pooled.for_parts_of(scene.fit->pooled, scene.fit->evidence).fit(plan.instrument, region.decay, blank).fit;
  DecayPlots plots = decay_plots(plan.instrument, region.decay, fit.expected);
  plots.decay.title = region.name;
  plots.decay.has_legend = true;
  plots.decay.x.label = plots.residuals.title = "";
  plots.residuals.y.label = "residual (σ)";
  panel.decay = plots.decay;
  panel.residuals = plots.residuals;
  return panel;
}

}  // namespace annflim
