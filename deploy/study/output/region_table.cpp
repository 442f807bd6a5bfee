#include "deploy/study/output/region_table.h"
#include "deploy/report/responses.h"

#include <cmath>

namespace annflim {
namespace {

struct RegionFit {
  PooledValues pooled;
  double photons, status, supported_components;
  std::array<PooledValues, 2> parts;  ///< Its nucleus, and its cytoplasm.
};

using SetCell = std::function<void(const std::string& heading, double value)>;

void set_pooled(std::string_view name, const ValueAndSigma& pooled, const SetCell& set) {
  set(fmt::format("pooled_{}", name), pooled.value);
  set(fmt::format("pooled_{}_sigma", name), pooled.sigma);
  set(fmt::format("pooled_{}_total_sigma", name), pooled.total_sigma);
}

void set_pixels(std::string_view name, const Moments& moments, const SetCell& set) {
  set(fmt::format("mean_{}", name), moments.mean());
  set(fmt::format("sd_{}", name), moments.deviation());
}

void add_fit(const Plan& plan, const RegionFit& fit, const RegionSums::Region& region, const SetCell& set) {
  set("photons", fit.photons);
  set("pooled_status", fit.status);
  if (!plan.pooled.patterns) set("supported_components", fit.supported_components);
  for (const Quantity quantity : pooled_quantities(plan))
    set_pooled(name_of(quantity), fit.pooled.values[quantity], set);
  set("fitted_pixels", static_cast<double>(region.maps[0].count()) / static_cast<double>(region.images));
  for (size_t k = 0; k < plan.outputs.size(); ++k) set_pixels(name_of(plan.outputs[k].quantity), region.maps[k], set);
}

/// `nucleus` is null for a region that shows none.
void add_parts(const Plan& plan, const RegionFit& fit, const RegionSums::Region* nucleus, const SetCell& set) {
  set("nucleus.pixels",
      nucleus != nullptr ? static_cast<double>(nucleus->x.count()) / static_cast<double>(nucleus->images) : 0);
  for (size_t part = 0; part < fit.parts.size(); ++part) {
    for (const Quantity quantity : pooled_quantities(plan)) {
      set_pooled(name_of(quantity),
                 nucleus != nullptr ? fit.parts[part].values[quantity] : ValueAndSigma{kNoValue, kNoValue, kNoValue},
                 [&](const std::string& heading, double value) {
                   set((part == 0 ? "nucleus." : "cytoplasm.") + heading, value);
                 });
    }
  }
}

}  // namespace

void RegionTable::add_responses(const Table& traces, double stimulus_s) {
  for (const TracedColumn& column : traced_columns(traces)) {
    std::map<uint32_t, std::vector<Point>> by_region = traces_by_region(traces, column.heading);
    const size_t start = column.name.rfind('.') + 1;
    for (const auto& [key, row] : rows_) {
      const auto features = response_of(by_region[key.second], stimulus_s);
      for (size_t k = 0; k < features.size(); ++k)
        table_.set(
            row, fmt::format("{}{}_{}", column.name.substr(0, start), kResponseFeatures[k], column.name.substr(start)),
            features[k]);
    }
  }
}

void RegionTable::add_place(size_t row, uint32_t label, const RegionSums::Region& region, const Analysis& analysis,
                            std::optional<SeriesImage> image) {
  const Source& source = analysis.source();
  if (image) {
    table_.set(row, "image", static_cast<double>(image->index));
    table_.set(row, "time_s", source.time_of_frame_s(image->first_frame));
  }
  table_.set(row, "region", label);
  table_.set(row, "name", region.name);
  if (const auto& tracks = source.all_labels()->sources().tracks; tracks && !image) {
    table_.set(row, "first_image", static_cast<double>(region.first_image));
    table_.set(row, "images", static_cast<double>(region.images));
    table_.set(row, "parent", tracks->parents.contains(label) ? tracks->parents.at(label) : double{kNoValue});
  }
  const double pixels = static_cast<double>(region.x.count()) / static_cast<double>(region.images);
  table_.set(row, "pixels", pixels);
  if (const auto size_um = source.info().pixel_size_um; size_um && !source.is_stack())
    table_.set(row, "area_um2", pixels * *size_um * *size_um);
  table_.set(row, "x", region.x.mean());
  table_.set(row, "y", region.y.mean());
  if (source.is_stack()) table_.set(row, "z", region.z.mean());
}

void RegionTable::add_channel(size_t place, const Analysis& analysis, const Result& whole, const RegionSums& sums,
                              std::optional<SeriesImage> image) {
  if (sums.by_label.empty()) return;
  const Plan& plan = analysis.plan_of(sums.frames);
  const std::vector<DerivedSetting>& derived = analysis.request().derived;
  const PooledModel model = plan.pooled.for_parts_of(whole.pooled, whole.evidence);
  const std::vector<std::reference_wrapper<const decltype(sums.by_label)::value_type>> regions(sums.by_label.begin(),
                                                                                               sums.by_label.end());
  std::vector<RegionFit> fits(regions.size());
  analysis.threads().parallel_for(fits.size(), [&](size_t index, size_t /*worker*/) {
    const RegionSums::Region& region = regions[index].get().second;
    const Result fit = Result::of(plan, Maps({}, 1, 1), region.decay, region.x.count(), &model);
    fits[index] = {pooled_values(plan, fit, derived), fit.pooled.photons(),
                   static_cast<double>(fit.pooled.maps.status()[0]), static_cast<double>(fit.supported_components)};
    const auto nucleus = sums.nuclei.find(regions[index].get().first);
    if (nucleus == sums.nuclei.end()) return;
    const RegionSums::Region& inner = nucleus->second;
    std::vector<double> outer = region.decay;
    std::ranges::transform(outer, inner.decay, outer.begin(),
                           [](double all, double own) { return std::max(all - own, 0.0); });
    fits[index].parts = {
        pooled_values(plan, Result::of(plan, Maps({}, 1, 1), inner.decay, inner.x.count(), &model), {}),
        pooled_values(plan, Result::of(plan, Maps({}, 1, 1), outer, region.x.count() - inner.x.count(), &model), {})};
  });

  const std::string& channel = analysis.calibration().name;
  for (size_t index = 0; index < fits.size(); ++index) {
    const auto& [label, region] = regions[index].get();
    const auto [known, is_new] = rows_.try_emplace({image ? image->index : 0, label}, rows_.size());
    const size_t row = known->second;
    if (is_new) add_place(row, label, region, analysis, image);
    const SetCell set = [&](const std::string& heading, double value) {
      table_.set(row, channel.empty() ? heading : fmt::format("{}.{}", channel, heading), value);
    };
    add_fit(plan, fits[index], region, set);
    if (sums.has_nuclei)
      add_parts(plan, fits[index], sums.nuclei.contains(label) ? &sums.nuclei.at(label) : nullptr, set);
    if (derived.empty()) continue;
    pooled_[row].resize(place + 1);
    pooled_[row][place] = std::move(fits[index].pooled);
  }
}

void RegionTable::add_derived(const Derivation& derivation, const std::map<uint32_t, Moments>& pixels, size_t image) {
  const std::string& name = derivation.setting().name;
  for (const auto& [label, moments] : pixels) {
    const auto row = rows_.find({image, label});
    if (row == rows_.end()) continue;
    const SetCell set = [&](const std::string& heading, double value) { table_.set(row->second, heading, value); };
    set_pooled(name, derivation.of_pooled(pooled_.at(row->second)), set);
    set_pixels(name, moments, set);
  }
}

}  // namespace annflim
