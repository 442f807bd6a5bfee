#pragma once

#include "deploy/engine/adaptive/adaptive_image.h"
#include "deploy/engine/adaptive/neighbour_images.h"
#include "deploy/engine/image_estimator.h"
#include "deploy/engine/plan.h"
#include "deploy/engine/result.h"
#include "deploy/engine/source.h"
#include "deploy/engine/sums_fitter.h"

namespace annflim {

/// The pixels that the settings keep, without fitting them.
struct KeptPixels {
  Maps maps;                  ///< Photons and status.
  std::vector<double> decay;  ///< Their unbinned sum, over all bins.
};

KeptPixels keep_pixels(Cube& cube, IndexRange window, const PixelSettings& pixels, const PixelLabels& labels,
                       ThreadPool& pool);

/// Fits each kept pixel of one plane, or their sum if the plan pools them.
Result fit_image(Cube& cube, const Plan& plan, const PixelLabels& labels, ThreadPool& pool,
                 const Progress& progress = {});

/// Turns counts in memory into the maps of a plan: all that `bench` times.
void fit_counts(CountsView counts, const Plan& plan, ImageJob& job, const Maps& maps, double summed_pixels);
/// Prepares the counts of some pixels, and fits them.
void fit_band(const Plan& plan, ImageJob& job, size_t first_pixel, CountsView counts,
              const CountPreparation::Summed& summed, const MapsView& maps, Pooling pooling = {});
ImageJob job_for(const Plan& plan, PixelLabels labels, ThreadPool& pool);
/// After the last band: the estimator's own end, and the derived maps.
void finish_fit(const Plan& plan, ImageJob& job, const BandWalk& bands, const Maps& maps);
/// The pixels that have an estimate.
size_t count_kept(const Maps& maps);

/// Is given each plane's fit, which then is let go.
using PlaneSink = std::function<void(size_t plane, const Result& fit)>;

/// Fits the chosen planes of a source one after another, each with `frames` summed. `neighbours` is null unless the
/// plan maps by adaptive binning.
Result fit_planes(Source& source, IndexRange frames, const Plan& plan, NeighbourImages* neighbours, ThreadPool& pool,
                  const PlaneSink& sink = {}, const Progress& progress = {});

/// The sum of an image's own counts, in the pixels that have an estimate.
std::vector<double> decay_of_fitted(Cube& cube, const Maps& maps, ThreadPool& pool);

/// Like keep_pixels.
KeptPixels keep_binned_pixels(Cube& cube, IndexRange window, const PixelSettings& pixels, const PixelLabels& labels,
                              ThreadPool& pool);

/// Like fit_image, of inputs that were reduced with `sums_for` the plan.
Result fit_adaptively(BinningInputs inputs, const Plan& plan, ThreadPool& pool, const Progress& progress = {});

/// For a cube that lists its photons. The card makes the histograms, and bins them. False if the CPU is to take over.
bool fit_photons_on_gpu(Cube& cube, const ImageEstimator& estimator, ImageJob& job, const MapsView& maps,
                        const std::function<void(size_t pixels)>& on_done);

}  // namespace annflim
