#include "deploy/engine/sums_fitter.h"

#include "deploy/spatial/photon_sums.h"

namespace annflim {
namespace {

/// An estimator that is handed its first sums, as the bins of a histogram.
class OnSums : public Estimator {
 public:
  explicit OnSums(const Estimator& estimator)
      : estimator_(estimator), handing_on_(Projection::of_sums(estimator.first_sums()->columns())) {}

  std::vector<Output> outputs() const override { return estimator_.outputs(); }
  size_t tile_pixels() const override { return estimator_.tile_pixels(); }
  size_t scratch_bytes() const override { return estimator_.scratch_bytes() + handing_on_.scratch_bytes(); }
  void fit(CountsView tile, const MapsView& maps, Scratch scratch) const override {
    estimator_.fit_through(handing_on_, tile, maps, scratch);
  }

 private:
  const Estimator& estimator_;
  Projection handing_on_;
};

}  // namespace

const Projection* sums_for(const Plan& plan) {
  const Projection* sums = plan.estimator->per_pixel().first_sums();
  return sums != nullptr && sums->columns() <= Projection::kPhotonColumn && plan.preparation.is_empty() &&
                 (plan.estimator->fits_pixels_alone() ||
                  (plan.estimator->bright_photons() && !plan.pixels.bins_adaptively))
             ? sums
             : nullptr;
}

SumsFitter::SumsFitter(const ImageEstimator& estimator, const ImageJob& job)
    : job_(job),
      gpu_(estimator.gpu()),
      on_sums_(std::make_unique<OnSums>(estimator.per_pixel())),
      fitter_(*on_sums_, kPhotonsOfSums, job.pool) {}

void SumsFitter::fit(size_t first_pixel, CountsView sums, const MapsView& maps) {
  const PixelSelection selection = job_.selection_from(first_pixel);
  if (gpu_ == nullptr || !gpu_->fit_sums(sums, selection, maps.from(first_pixel), job_.pool))
    fitter_.fit(sums, selection, maps.from(first_pixel));
}

}  // namespace annflim
