#pragma once

#include <functional>
#include <memory>

#include "deploy/engine/adaptive/binner.h"
#include "deploy/engine/gpu/gpu_estimator.h"
#include "deploy/options/request.h"

namespace annflim {

/// Calls its argument for each band of an image, with the band's first pixel.
using BandWalk = std::function<void(const std::function<void(size_t first_pixel, CountsView counts)>&)>;

/// One image's fit.
struct ImageJob {
  const PixelSettings& pixels;
  PixelLabels labels;
  ThreadPool& pool;
  PixelFitter fitter;
  double uses_of_a_photon = 1;  ///< In so many pixels' histograms does binning count it.
  Buffer prepared;              ///< For CountPreparation.

  PixelSelection selection_from(size_t first_pixel) const {
    return {pixels.min_photons, labels.mask() != nullptr ? labels.mask() + first_pixel : nullptr};
  }
};

/// The one way to every method, on every device. By itself it fits each pixel alone; a method that needs the whole
/// image overrides its two steps.
class ImageEstimator {
 public:
  /// Without `kernels` it runs only on the CPU.
  ImageEstimator(std::unique_ptr<const Estimator> per_pixel, std::optional<GpuKernels> kernels)
      : per_pixel_(std::move(per_pixel)), kernels_(std::move(kernels)) {}
  virtual ~ImageEstimator() = default;

  const Estimator& per_pixel() const { return *per_pixel_; }
  std::vector<Output> outputs() const { return per_pixel_->outputs(); }
  /// Not by the number of threads, which must not change a result.
  size_t band_pixels() const { return gpu_ ? size_t{1} << 18U : 32 * per_pixel_->tile_pixels(); }

  /// `model` is that of an estimator that has a network.
  virtual void choose_device(Device device, const Instrument& instrument, const Ranges& bounds, const Model* model,
                             Log& log);
  bool is_on_gpu() const { return gpu_ != nullptr; }
  /// Null on the CPU.
  GpuEstimator* gpu() const { return gpu_.get(); }
  const std::optional<GpuKernels>& kernels() const { return kernels_; }
  std::string device() const { return gpu_ ? gpu_->description() : "cpu"; }
  /// It computes where the estimator does.
  const Binner& binner() const { return binner_; }
  /// Says so if the CPU had to take over.
  void report_device(Log& log) const;

  /// Then it need not be given the bands.
  virtual bool fits_pixels_alone() const { return true; }
  /// Of one that fits pixels alone but for its few brightest: the photons from which on it must see their histograms.
  virtual std::optional<double> bright_photons() const { return std::nullopt; }
  /// Fits those again. `counts` are of these `pixels` of the maps.
  virtual void refit_bright(ImageJob& /*job*/, CountsView /*counts*/, std::span<const size_t> /*pixels*/,
                            const MapsView& /*maps*/) const {}
  /// Is given each band once, with the maps of the whole image.
  virtual void fit_band(ImageJob& job, size_t first_pixel, CountsView counts, const MapsView& maps,
                        Pooling pooling) const;
  /// After the last band. It may walk through them again.
  virtual void finish(ImageJob& /*job*/, const BandWalk& /*walk*/, const Maps& /*maps*/) const {}

  std::optional<double> phasor_omega_per_ns;      ///< Of one that gives g and s.
  std::optional<size_t> multiply_adds_per_pixel;  ///< Of one that always takes as many.

 protected:
  /// Adds the band's pixels that have an estimate, or will have one.
  static void pool_band(ImageJob& job, const Status* status, Pooling pooling);

 private:
  std::unique_ptr<const Estimator> per_pixel_;
  std::optional<GpuKernels> kernels_;
  std::unique_ptr<GpuEstimator> gpu_;
  Binner binner_;
};

}  // namespace annflim
