// Lifetimes that pixels share, as an estimator of whole images.
#include <map>

#include "deploy/engine/methods/global_fit.h"
#include "deploy/engine/methods/registry.h"

namespace annflim {
namespace {

/// Numbers the groups from 1, and clears the pixels that are in none.
std::vector<uint32_t> group_pixels(const Maps& maps, const uint32_t* regions) {
  std::vector<uint32_t> groups(maps.pixels());
  std::map<size_t, uint32_t> numbers;
  for (size_t pixel = 0; pixel < maps.pixels(); ++pixel) {
    if (const Status reason = maps.status()[pixel]; reason != 0) {
      maps.view().clear(pixel, reason);
      continue;
    }
    groups[pixel] = numbers.try_emplace(regions != nullptr ? regions[pixel] : 0, numbers.size() + 1).first->second;
  }
  return groups;
}

class GlobalEstimator : public ImageEstimator {
 public:
  /// `fitter` is what `owned` points to.
  GlobalEstimator(const DecayFitter& fitter, std::unique_ptr<DecayFitter> owned, const MethodSettings& settings)
      : ImageEstimator(std::move(owned), kernels_of(fitter)), fitter_(fitter), known_(settings.joint) {}

  bool fits_pixels_alone() const override { return false; }
  void fit_band(ImageJob& job, size_t first_pixel, CountsView counts, const MapsView& maps,
                Pooling pooling) const override {
    select_pixels(counts, fitter_.plan().window, job.selection_from(first_pixel), maps.from(first_pixel));
    const uint32_t* regions = job.labels.regions();
    for (size_t pixel = first_pixel; regions != nullptr && pixel < first_pixel + counts.pixels; ++pixel) {
      if (regions[pixel] == 0) maps.status[pixel] = status::kMasked;
    }
    pool_band(job, maps.status + first_pixel, pooling);
  }

  void finish(ImageJob& job, const BandWalk& walk, const Maps& maps) const override {
    const SharedPass on_gpu = [&](const SharedLifetimes& shared, CountsView counts, const MapsView& packed) {
      return gpu()->fit_shared(shared, counts, packed, job.pool);
    };
    fit_globally(fitter_, walk, group_pixels(maps, job.labels.regions()), job.uses_of_a_photon, known_, maps.view(),
                 job.pool, is_on_gpu() ? on_gpu : SharedPass());
  }

 private:
  const DecayFitter& fitter_;
  std::optional<JointLifetimes> known_;
};

}  // namespace

std::unique_ptr<ImageEstimator> make_global(const MethodInputs& inputs) {
  auto owned =
      std::make_unique<DecayFitter>(inputs.instrument, FitOptions{.bounds = inputs.bounds, .blank = inputs.blank});
  const DecayFitter& fitter = *owned;
  return std::make_unique<GlobalEstimator>(fitter, std::move(owned), inputs.request.method);
}

}  // namespace annflim
