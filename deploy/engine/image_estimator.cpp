#include "deploy/engine/image_estimator.h"

#include "deploy/spatial/band_reader.h"

namespace annflim {

void ImageEstimator::choose_device(Device device, const Instrument& instrument, const Ranges& bounds,
                                   const Model* model, Log& log) {
  gpu_ = GpuEstimator::make({*per_pixel_, kernels_, instrument, bounds, model}, device, log);
  if (gpu_) binner_.use_gpu(device);
}

void ImageEstimator::report_device(Log& log) const {
  if (gpu_) gpu_->report(log);
  binner_.report(log);
}

void ImageEstimator::fit_band(ImageJob& job, size_t first_pixel, CountsView counts, const MapsView& maps,
                              Pooling pooling) const {
  const PixelSelection selection = job.selection_from(first_pixel);
  if (gpu_ && gpu_->fit(counts, selection, maps.from(first_pixel), &job.pool)) {
    pool_band(job, maps.status + first_pixel, pooling);
  } else {
    job.fitter.fit(counts, selection, maps.from(first_pixel), pooling);
  }
}

void ImageEstimator::pool_band(ImageJob& job, const Status* status, Pooling pooling) {
  if (pooling.decay != nullptr) add_pixels(pooling.unbinned, status, status::kNoEstimate, job.pool, *pooling.decay);
}

}  // namespace annflim
