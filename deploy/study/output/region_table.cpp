#include "deploy/study/output/region_table.h"

#include <cmath>

namespace annflim {
namespace {

struct RegionFit {
  PooledValues pooled;
  double photons, status, supported_components;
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
  set("fitted_pixels", static_cast<double>(region.maps[0].count()));
  for (size_t k = 0; k < plan.outputs.size(); ++k) set_pixels(name_of(plan.outputs[k].quantity), region.maps[k], set);
}

}  // namespace

void RegionTable::add_place(size_t row, uint32_t label, const RegionSums::Region& region, const Analysis& analysis,
                            std::optional<SeriesImage> image) {
  const Source& source = analysis.source();
  if (image) {
    table_.set(row, "image", static_cast<double>(image->index));
    table_.set(row, "time_s", source.time_of_frame_s(image->first_frame));
  }
  table_.set(row, "region", label);
  table_.set(row, "name", region.name);
  table_.set(row, "pixels", static_cast<double>(region.x.count()));
  if (const auto size_um = source.info().pixel_size_um; size_um && !source.is_stack())
    table_.set(row, "area_um2", static_cast<double>(region.x.count()) * *size_um * *size_um);
  table_.set(row, "x", region.x.mean());
  table_.set(row, "y", region.y.mean());
  if (source.is_stack()) table_.set(row, "z", region.z.mean());
}

void RegionTable::add_channel(size_t place, const Analysis& analysis, const Result& whole, const RegionSums& sums,
                              std::optional<SeriesImage> image) {
  const Plan& plan = analysis.plan();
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
  });

  const std::string& channel = analysis.calibration().name;
  for (size_t index = 0; index < fits.size(); ++index) {
    const auto& [label, region] = regions[index].get();
    const auto [known, is_new] = rows_.try_emplace({image ? image->index : 0, label}, rows_.size());
    const size_t row = known->second;
    if (is_new) add_place(row, label, region, analysis, image);
    add_fit(plan, fits[index], region, [&](const std::string& heading, double value) {
      table_.set(row, channel.empty() ? heading : fmt::format("{}.{}", channel, heading), value);
    });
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
