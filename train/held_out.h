#pragma once

#include <vector>

#include "deploy/core/thread_pool.h"
#include "deploy/network/model.h"

namespace annflim {

/// Runs the model, as the runtime does, on fresh histograms at several brightnesses across its range.
std::vector<HeldOutFigure> measure_held_out(const Model& model, ThreadPool& pool);

}  // namespace annflim
