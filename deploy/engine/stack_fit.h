#pragma once

#include "deploy/engine/adaptive/neighbour_images.h"
#include "deploy/engine/image_fit.h"
#include "deploy/engine/source.h"

namespace annflim {

/// Is given each plane's fit, which then is let go.
using PlaneSink = std::function<void(size_t plane, const Result& fit)>;

/// Fits the chosen planes of a source one after another, each with `frames` summed. `neighbours` is null unless the
/// plan maps by adaptive binning.
Result fit_planes(Source& source, IndexRange frames, const Plan& plan, NeighbourImages* neighbours, ThreadPool& pool,
                  const PlaneSink& sink = {}, const Progress& progress = {});

}  // namespace annflim
