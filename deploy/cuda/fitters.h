#pragma once

#include "deploy/cuda/backend.h"
#include "deploy/cuda/tile.h"

// The classical estimators' kernels. Each thread takes one pixel, whose counts or sums lie in a column.

namespace annflim::cuda {

/// The same task, with its tables on the card.
FitTask upload(FitTask task, DeviceTables& tables);

struct FitJob {
  Tile tile;
  FitTask task;
  const float* counts;
  MapsView start;  ///< Without a tau1, the fit starts from its table.
};

void fit_pixels(const FitJob& job, const Stream& stream);
void fit_shared_lifetimes(const FitJob& job, const SharedLifetimes& shared, const Stream& stream);

void finish_closed_form(const Tile& tile, const ClosedFormTask& task, const float* sums, const Stream& stream);

}  // namespace annflim::cuda
