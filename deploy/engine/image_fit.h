#pragma once

#include "deploy/engine/plan.h"
#include "deploy/engine/result.h"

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

}  // namespace annflim
