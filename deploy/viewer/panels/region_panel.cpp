#include "deploy/viewer/panels/panels.h"

#include <algorithm>

#include "deploy/core/text.h"
#include "deploy/render/map_picture.h"
#include "deploy/report/result_plots.h"

namespace annflim {
namespace {

/// A track's photons are those of all images, wherever it lay in each.
RegionSums sums_of(Analysis& analysis, std::optional<IndexRange> frames, const Maps& maps) {
  Source& source = analysis.source();
  const Tracks* tracks = source.all_labels()->sources().tracks.get();
  RegionSums sums;
  if (frames || tracks == nullptr) sums.add_plane(source, 0, frames.value_or(source.frames()), maps);
  for (size_t image = 0; !frames && tracks != nullptr && image < tracks->images.size(); ++image) {
    const size_t step = analysis.request().data.frames_per_image;
    const size_t first = source.frames().begin + image * step;
    sums.add_image(sums_of(analysis, IndexRange{first, first + step}, maps), image);
  }
  return sums;
}

std::shared_ptr<const SceneRegions> measure(const Scene& scene) {
  auto regions = std::make_shared<SceneRegions>();
  const SceneChannels& channels = *scene.channels;
  for (size_t place = 0; place < channels.analyses.size(); ++place) {
    Analysis& analysis = *channels.analyses[place];
    const RegionSums sums = sums_of(analysis, channels.frames, channels.fits[place]->maps);
    regions->table.add_channel(place, analysis, *channels.fits[place], sums);
    if (&analysis == scene.analysis.get()) regions->sums = sums;
  }
  for (size_t index = 0; index < channels.derived.size(); ++index) {
    std::map<uint32_t, Moments> pixels;
    add_by_region(*channels.labels().regions_image, channels.derived[index].values, pixels);
    regions->table.add_derived(channels.derivations[index], pixels);
  }
  return regions;
}

/// The pooled tau_mean of one region in each image.
std::optional<Plot> plot_trace(const Scene& scene, uint32_t label) {
  Analysis& analysis = *scene.analysis;
  const size_t step = analysis.request().data.frames_per_image;
  const IndexRange frames = analysis.source().frames();
  if (step == 0 || frames.size() < 2 * step) return std::nullopt;
  const Plan& plan = analysis.plan_of(step);
  const PooledModel model = plan.pooled.for_parts_of(scene.fit->pooled, scene.fit->evidence);
  const bool has_times = std::isfinite(analysis.source().time_of_frame_s(frames.begin));
  Plot plot{.x = {has_times ? "time (s)" : "image"},
            .y = {axis_label(Quantity::kTauMean)},
            .series = {{"", {}, {kSeriesColours[0], 1.6}, true, 2}}};
  if (const auto stimulus_s = analysis.request().stimulus_s; stimulus_s && has_times)
    plot.shaded_x = {*stimulus_s, INFINITY};
  for (size_t image = 0; image < frames.size() / step; ++image) {
    const size_t first = frames.begin + image * step;
    const RegionSums sums = sums_of(analysis, IndexRange{first, first + step}, *scene.maps);
    if (const auto own = sums.by_label.find(label); own != sums.by_label.end()) {
      plot.series[0].points.push_back(
          {has_times ? analysis.source().time_of_frame_s(first) : static_cast<double>(image),
           Result::of(plan, Maps({}, 1, 1), own->second.decay, own->second.x.count(), &model)
               .pooled.value(Quantity::kTauMean)});
    }
  }
  return plot;
}

/// Of the channel that is shown, and of all that is derived.
std::vector<std::vector<std::string>> cells_of(const Table& table, const Scene& scene) {
  const std::string start = scene.controls.shown_channel.empty() ? "" : scene.controls.shown_channel + ".";
  using enum Quantity;
  std::vector<std::vector<std::string>> rows{{"name", "pixels", "photons"}};
  for (size_t row = 0; row < table.rows(); ++row)
    rows.push_back({table.text(row, "name"), with_commas(table.number(row, "pixels")),
                    with_commas(table.number(row, start + "photons"))});
  std::vector<std::pair<std::string, std::string>> headings_and_labels;
  for (const Derivation& derivation : scene.channels->derivations)
    headings_and_labels.emplace_back("pooled_" + derivation.setting().name, derivation.setting().name);
  for (const Quantity quantity : {kTauMean, kShare1, kShare2, kShare3, kFretEfficiency, kG, kS, kTau1, kTau2, kTau3,
                                  kFraction1, kPattern1, kPattern2, kPattern3, kPattern4, kPattern5})
    headings_and_labels.emplace_back(fmt::format("{}pooled_{}", start, name_of(quantity)), name_with_units(quantity));
  for (const char* part : {"nucleus", "cytoplasm"})
    headings_and_labels.emplace_back(fmt::format("{}{}.pooled_tau_mean", start, part), fmt::format("{} (ns)", part));
  for (const auto& [heading, label] : headings_and_labels) {
    if (!table.has(heading)) continue;
    rows[0].push_back(label);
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
  if (!scene.regions) scene.regions = measure(scene);
  const RegionSums& sums = scene.regions->sums;

  if (sums.by_label.empty()) return {};
  const Plan& plan = scene.analysis->plan_of(sums.frames);
  RegionPanel panel{cells_of(scene.regions->table.table(), scene)};
  const auto one = std::ranges::find(sums.by_label, chosen, [](const auto& item) { return item.second.name; });
  if (one == sums.by_label.end()) {
    panel.decay = plot_together(sums, plan.instrument);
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
  panel.trace = plot_trace(scene, one->first);
  return panel;
}

}  // namespace annflim
