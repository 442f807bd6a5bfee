#include "deploy/engine/pixels/image_phasors.h"

#include <algorithm>

namespace annflim {
namespace {

using LabelsByPlane = std::map<size_t, std::shared_ptr<const LabelImage>>;

void tell_of(const PhasorClasses& classes, const LabelsByPlane& planes, std::string_view flag, Log& log) {
  const std::vector<std::string> names = classes.names();
  for (size_t index = 0; index < names.size(); ++index) {
    const auto has_it = [&](const auto& plane) { return std::ranges::count(plane.second->labels, index + 1) > 0; };
    if (std::ranges::none_of(planes, has_it)) log.diagnose("empty_cursor", names[index], flag);
    if (index >= classes.clusters().size()) continue;
    const PhasorCluster& cluster = classes.clusters()[index];
    log.note("{} lies at g {:.3f}, s {:.3f}, with {:.0f}% of the photons ({})", names[index], cluster.centre.g,
             cluster.centre.s, 100 * cluster.weight, flag);
  }
  if (!names.empty())
    log.note(
        "pixels that are chosen by their noisy phasors fit as those say; compare their numbers, not their "
        "lifetimes ({})",
        flag);
}

}  // namespace

ImagePhasors measure_phasors(Source& source, const Plan& plan, std::span<const double> decay, ThreadPool& pool,
                             Log& log) {
  const auto neighbours =
      plan.pixels.bins_adaptively && !plan.pixels.pool ? std::make_unique<NeighbourImages>(decay) : nullptr;
  const auto fit = [&](const PlaneSink& sink) {
    return fit_planes(source, source.frames(), plan, neighbours.get(), pool, sink).maps;
  };
  ImagePhasors phasors{std::make_shared<Maps>(fit({})), plan.estimator->phasor_omega_per_ns.value_or(0)};
  LabelSources labels = source.all_labels()->sources();
  if (!labels.uses_phasor()) return phasors;
  if (labels.mask_of_plane.empty()) phasors.of_mask = {labels.mask_by_phasor, *phasors.maps};
  if (labels.regions_of_plane.empty()) phasors.of_regions = {labels.regions_by_phasor, *phasors.maps};

  const bool finds_mask = !labels.mask_by_phasor.is_empty() && labels.mask_of_plane.empty();
  const bool finds_regions = !labels.regions_by_phasor.is_empty() && labels.regions_of_plane.empty();
  const auto label = [&](size_t plane, const Maps& maps) {
    const auto image_of = [&](const PhasorClasses& classes) {
      return std::make_shared<LabelImage>(
          LabelImage{maps.height(), maps.width(), classes.labels(maps), classes.names()});
    };
    if (finds_mask) labels.mask_of_plane[source.planes()[plane]] = image_of(phasors.of_mask);
    if (finds_regions) labels.regions_of_plane[source.planes()[plane]] = image_of(phasors.of_regions);
  };
  // Clusters are those of all planes, so a stack is gone through again.
  source.is_stack() ? void(fit([&](size_t plane, const Result& own) { label(plane, own.maps); }))
                    : label(0, *phasors.maps);
  tell_of(phasors.of_mask, labels.mask_of_plane, "--mask", log);
  tell_of(phasors.of_regions, labels.regions_of_plane, "--regions", log);
  source.relabel(std::move(labels));
  return phasors;
}

}  // namespace annflim
